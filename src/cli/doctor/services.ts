// What Skein depends on outside itself.
import { maskingModels } from '../../agent/model/masked-request.ts';
import { isSetUp, variablesIn } from '../../app/adapters.ts';
import { PLATFORMS, USUAL_VARIABLES } from '../../app/platforms.ts';
import type { Platform } from '../../chat/port.ts';
import { readHttp } from '../../config/environment.ts';
import { InputError, messageOf } from '../../config/errors.ts';
import { readsAddresses, toolGroupsIn } from '../../config/groups.ts';
import type { Config } from '../../config/load.ts';
import { findBubblewrap } from '../../extensions/builtin/sandbox.ts';
import { createModels, type Models } from '../../models/index.ts';
import { needingEmail } from '../../recipes/index.ts';
import { probe } from '../../store/health.ts';
import { openDatabase } from '../../store/open.ts';
import { checkSocketHost } from './network.ts';
import type { SetUp } from './report.ts';
import { attempt, failure, ok, type Result, warning } from './result.ts';

const MODEL_TIMEOUT_S = 60;

/** Its tokens, and the rights that it has been given. */
export async function checkApp(platform: Platform, { config: { env, groups }, library }: SetUp): Promise<Result[]> {
  const needsEmail = toolGroupsIn(groups).some(([, one]) => readsAddresses(one)) || library.list().some(needingEmail);
  const findings = await platform.doctor.check(variablesIn(env), needsEmail);
  return findings.flatMap(({ subject, problem }) => (problem ? failure(subject, problem) : ok(subject)));
}

export async function checkPlatforms(setUp: SetUp): Promise<Result[]> {
  const { env } = setUp.config;

  async function check(platform: Platform): Promise<Result[]> {
    if (!isSetUp(platform, env)) return [];
    const results = await checkApp(platform, setUp);
    // Where the platform does not name its socket, the results say why.
    const socket = await platform.doctor.socketAddress(variablesIn(env)).catch(() => undefined);
    return [...results, ...(socket ? await checkSocketHost(platform.title, socket) : [])];
  }
  const http = await attempt('HTTP server', () => {
    readHttp(env);
    return [];
  });
  // Each by itself, so that one that is half set up does not hide the other.
  const platforms = await Promise.all(PLATFORMS.map((platform) => attempt(platform.title, () => check(platform))));
  const none = warning('platforms', `none is set up. Set ${USUAL_VARIABLES}, in .env.`);
  return [...http, ...(platforms.flat().length > 0 ? platforms.flat() : none)];
}

export async function checkModels({ config, secrets }: SetUp): Promise<Result[]> {
  const { env, model, fallback_model, limits } = config;
  const models = maskingModels(createModels(env, { attempts: 2, maxWaitMs: 2000 }), secrets);
  if (!model) return warning('model', `${models.missingSetup(model)} Until then, only recipes made of steps run.`);
  const checks = [checkModel(models, 'model', model, limits.context_tokens)];
  if (fallback_model) checks.push(checkModel(models, 'fallback model', fallback_model, limits.context_tokens));
  return (await Promise.all(checks)).flat();
}

/** A real request, since a provider's list of models says neither what this key may use nor what still answers. */
async function checkModel(models: Models, role: string, model: string, contextTokens: number): Promise<Result[]> {
  const subject = `${role} ${model}`;
  const signal = AbortSignal.timeout(MODEL_TIMEOUT_S * 1000);
  try {
    await models.ask(model, {
      system: '',
      messages: [{ role: 'user', content: [{ type: 'text', text: 'Reply with the one word: ok' }] }],
      tools: [],
      signal,
      onRetry() {},
    });
    const problem = await models.windowProblem(model, contextTokens);
    return problem ? warning(subject, problem) : ok(subject);
  } catch (error) {
    const silent = `no answer in ${MODEL_TIMEOUT_S} s. Check the provider's address and status.`;
    return failure(subject, signal.aborted ? silent : error);
  }
}

export async function checkDatabase(config: Config): Promise<Result[]> {
  const [place, fix] = config.env.DATABASE_URL
    ? ['Postgres', 'Check DATABASE_URL, and that its user may write.']
    : [`SQLite in ${config.dataDir}`, 'Check SKEIN_DATA_DIR, its permissions and the free space.'];
  try {
    const database = await openDatabase(config);
    await probe(database).finally(() => database.close());
    return ok('database', place);
  } catch (error) {
    return failure('database', error instanceof InputError ? error : `${place}: ${messageOf(error)}. ${fix}`);
  }
}

/** Only a warning here: an extension or a recipe that needs the sandbox fails on its own line. */
export async function checkSandbox({ env, extensions: { developer } }: Config): Promise<Result[]> {
  if (developer && 'sandbox' in developer && developer.sandbox === 'none') {
    return warning('sandbox', "commands run with all of Skein's rights. Remove `sandbox: none` to confine them.");
  }
  const { problem } = await findBubblewrap(env);
  return problem ? warning('sandbox', `there is no shell: ${problem}.`) : ok('sandbox', 'bubblewrap');
}
