import { checkCallers } from '../../api/callers.ts';
import { isSetUp, isWanted, variablesIn } from '../../app/adapters.ts';
import { platformNamed } from '../../app/platforms.ts';
import type { Platform } from '../../chat/port.ts';
import { platformOf } from '../../config/ids.ts';
import type { Config } from '../../config/load.ts';
import type { Schedule, Webhook } from '../../config/triggers.ts';
import { checkValues, needingEmail, type Recipe } from '../../recipes/index.ts';
import { parameterNamed } from '../../recipes/parameter.ts';
import { validateWebhook } from '../../triggers/webhooks.ts';
import type { SetUp } from './report.ts';
import { attempt, failure, ok, type Result, warning } from './result.ts';

export async function checkTriggers({ config, library }: SetUp): Promise<Result[]> {
  const recipes = library.list();
  const check = (kind: 'schedule' | 'webhook', name: string, trigger: Schedule | Webhook) =>
    attempt(`${kind} ${name}`, async () => {
      const subject = `${kind} ${name}`;
      if ('idle' in trigger) validateWebhook(config, name, trigger);
      // A recipe that is missing or broken has a line of its own.
      const recipe = recipes.find((one) => one.name === trigger.recipe);
      const wrong = (recipe ? parameterProblems(recipe, trigger) : []).flatMap((problem) =>
        failure(subject, config.at([`${kind}s`, name, 'parameters'], problem)),
      );
      const needing = recipe && needingEmail(recipe);
      const noPerson = needing
        ? failure(subject, `${needing} reads requester.email, and no person asks for this run.`)
        : [];
      const results = [...wrong, ...noPerson, ...(await checkChannel(config, subject, trigger.channel))];
      return results.length > 0 ? results : ok(subject);
    });
  const results = await Promise.all([
    ...Object.entries(config.schedules).map(([name, one]) => check('schedule', name, one)),
    ...Object.entries(config.webhooks).map(([name, one]) => check('webhook', name, one)),
    config.api ? attempt('api', () => checkApi(config)) : [],
  ]);
  return results.flat();
}

async function checkApi(config: Config): Promise<Result[]> {
  checkCallers(config);
  const { callers = {}, people = [] } = config.api ?? {};
  const channels = new Set([...Object.values(callers), people].flat().map(({ channel }) => channel));
  const results = (await Promise.all([...channels].map((channel) => checkChannel(config, 'api', channel)))).flat();
  return results.length > 0 ? results : ok('api');
}

/** A webhook's templates have no value until a body comes, and with no `parameters` the body gives them all. */
function parameterProblems(recipe: Recipe, trigger: Schedule | Webhook): string[] {
  const isWebhook = 'idle' in trigger;
  if (isWebhook && Object.keys(trigger.parameters).length === 0) return [];
  const known = recipe.parameters.map(({ key }) => key);
  const isTemplate = (key: string) => isWebhook && known.includes(key) && /\{[{%]/.test(trigger.parameters[key] ?? '');
  const { missing, errors } = checkValues(recipe, trigger.parameters, { trusted: false });
  return [
    ...Object.entries(errors).flatMap(([key, error]) => (isTemplate(key) ? [] : `${key}: ${error}`)),
    ...Object.keys(trigger.parameters)
      .filter((key) => !Object.hasOwn(errors, key) && !parameterNamed(recipe.parameters, key))
      .map((key) => `${recipe.name} has no parameter ${key}. It has ${known.join(', ') || 'none'}.`),
    ...missing.flatMap(({ key }) => (isTemplate(key) ? [] : `${recipe.name} needs ${key}.`)),
  ];
}

/** With no token it is only a warning, because another replica may serve the platform. */
async function checkChannel({ env }: Config, subject: string, channel: string): Promise<Result[]> {
  const platform = platformNamed(platformOf(channel)) as Platform;
  const id = channel.slice(channel.indexOf(':') + 1);
  if (!isWanted(platform, env))
    return warning(subject, `it posts to ${channel}. Set ${platform.variables.usual[0]} to run it here.`);
  const ask = async () => isSetUp(platform, env) && platform.doctor.channelProblem(variablesIn(env), id);
  // A platform that does not answer has failed on its own line.
  return ask().then(
    (problem) => (problem ? failure(subject, `it cannot post to ${channel}: ${problem}`) : []),
    () => warning(subject, `${channel} could not be checked.`),
  );
}
