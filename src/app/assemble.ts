import type { DestinationStream } from 'pino';
import { askGroupTool } from '../agent/group-tools.ts';
import { maskingModels } from '../agent/model/masked-request.ts';
import { promptTemplate } from '../agent/model/prompt.ts';
import type { ApiContext } from '../api/context.ts';
import { createRunEndings } from '../api/endings.ts';
import { createChatBridge, createChatContext } from '../chat/bridge.ts';
import type { ChatServices } from '../chat/context.ts';
import { createDirectory } from '../chat/directory.ts';
import { createInboundHandler } from '../chat/ingress/handler.ts';
import type { Input } from '../chat/interpret/input.ts';
import { permittedRecipe } from '../chat/interpret/recipes.ts';
import type { Adapter, InboundHandler } from '../chat/port.ts';
import { withSignInCodes } from '../chat/sign-in-codes.ts';
import { signedIn } from '../chat/signed-in.ts';
import { commandExtension } from '../chat/tool-commands.ts';
import { startTrial } from '../chat/trial.ts';
import { type Clock, systemClock } from '../common/clock.ts';
import { didYouMean, InputError } from '../config/errors.ts';
import { onReading, withLastValues } from '../config/file-variables.ts';
import { SHIPPED_RECIPES } from '../config/files.ts';
import { platformOf } from '../config/ids.ts';
import type { Config, ConfigHolder } from '../config/load.ts';
import { createLog } from '../config/log.ts';
import { createSecrets, type Secrets } from '../config/secrets/index.ts';
import { maskingWarnings } from '../config/secrets/names.ts';
import { createExtensionManager, type ManagerOptions } from '../extensions/index.ts';
import { checkModelName, createModels } from '../models/index.ts';
import {
  type Library,
  openLibrary,
  type Recipe,
  recipesWithin,
  resolveRecipe,
  toolTemplates,
  withEmail,
} from '../recipes/index.ts';
import { createRuntime, type Runtime } from '../runtime/index.ts';
import type { OnStored } from '../runtime/open-session.ts';
import type { AuditRecord } from '../session/audit.ts';
import { localDispatcher } from '../store/dispatcher.ts';
import { atomicKeyValue, keyValue } from '../store/key-value.ts';
import { openDatabase } from '../store/open.ts';
import { secretValueCipher } from '../store/secret-key.ts';
import { createScheduleManager } from '../triggers/manage.ts';
import { createServerLog } from './server-log.ts';

export interface AssembleOptions {
  /** From a command that has loaded the recipes already. */
  loaded?: SecretsAndLibrary;
  logLevel: string;
  logTo?: DestinationStream;
  clock?: Clock;
  route?: InboundHandler['route'];
  onStored?: OnStored;
  standIn?: ManagerOptions['standIn'];
  onDrawFailure?: ChatServices['onDrawFailure'];
  onSetAside?: ChatServices['onSetAside'];
  /** On Postgres, shares the work with other replicas. Otherwise this process works its threads itself. */
  replica?: boolean;
}

export interface App extends ApiContext {
  onStored: OnStored;
  inboundHandlerFor(adapter: Adapter): InboundHandler;
  /** What is wrong and need not stop the rest. This reads every recipe, so each then has a good version to keep. */
  warnings(): string[];
  /** Inputs are stored until `onDrained`. */
  close(graceMs: number, onDrained?: () => void): Promise<void>;
}

/** For a command that only reads stored data. */
export const secretsOf = (config: Config): Secrets => secretsAndLibrary(config).secrets;

/** The secrets include those that each recipe names, from the time when it is loaded. */
export interface SecretsAndLibrary {
  secrets: Secrets;
  library: Library;
}

/** With every recipe loaded. */
export function secretsAndLibrary(config: Config): SecretsAndLibrary {
  const opened = openRecipes({ current: config });
  opened.library.names();
  return opened;
}

function openRecipes(settings: ConfigHolder): SecretsAndLibrary {
  const secrets = createSecrets(settings.current.env);
  learnConfigured(secrets, settings.current);
  const library = openLibrary(
    () => settings.current.recipes,
    (recipe) => learnRecipe(secrets, recipe),
  );
  return { secrets, library };
}

function learnRecipe(secrets: Secrets, recipe: Recipe): void {
  for (const { extensions } of [recipe, ...recipesWithin(recipe)]) secrets.learn(extensions);
}

export function learnConfigured(secrets: Secrets, config: Config): void {
  secrets.learn(Object.values(config.extensions));
  for (const hook of Object.values(config.webhooks)) secrets.learnToken(hook.token_env ?? hook.hmac_env ?? '');
  for (const { token_env } of Object.values(config.api?.callers ?? {})) secrets.learnToken(token_env);
}

/** Wires the parts of Skein together, for these adapters. Nothing is connected until an adapter is started. */
export async function assemble(config: Config, adapters: Adapter[], options: AssembleOptions): Promise<App> {
  const { env, dataDir } = config;
  checkSettings(config);

  const { clock = systemClock } = options;
  const settings: ConfigHolder = { current: config };
  const { secrets, library } = options.loaded ?? openRecipes(settings);
  const log = createLog(env, secrets, options.logLevel, options.logTo);
  onReading(env, ({ name, problem }) =>
    problem ? log.warn(problem) : log.info({ variable: name }, 'read a new value from a file'),
  );
  const database = await openDatabase(config, clock);
  const directory = createDirectory({
    ...{ settings, adapters, clock, log },
    askGroupTool: (current, group) => askGroupTool({ extensions, secrets }, current, group),
  });
  const oauth = {
    store: keyValue(database, 'oauth'),
    publicUrl: env.SKEIN_PUBLIC_URL,
    onSecret: secrets.addSignIn,
    onSignedIn: (resume: string) => signedIn(database, runtime, config.ids.hostedPlatforms, resume),
  };
  const memory = atomicKeyValue(database, 'memory');
  const { log: serverLog, onSecretValue } = createServerLog(log);
  const extensions = createExtensionManager({
    env,
    cwd: config.dir,
    configFiles: () => settings.current.files,
    dataDir,
    log: serverLog,
    clock,
    memory,
    oauth,
    standIn: options.standIn,
    templates: toolTemplates,
  });
  const { groupsOf } = directory;
  const manageSchedules = createScheduleManager({
    database,
    settings,
    groupsOf,
    async runPrivately(user, name, schedule) {
      const on = [...chatContexts.values()].find(({ adapter }) => adapter.platform === platformOf(user));
      if (on) await startTrial(on, runtime, user, name, schedule);
    },
    async checkRecipe(user, thread, name, values) {
      const { recipe, email } = await permittedRecipe(chat, user, thread, name);
      withEmail(resolveRecipe(recipe, values, { trusted: false }), user, email);
    },
  });
  const auditLog = log.child({}, { level: 'info' });
  const onAudited = (audit: AuditRecord) => void (settings.current.audit_log && auditLog.info({ audit }, 'audit'));
  const chat: ChatServices = {
    onAudited,
    manageSchedules,
    settings,
    clock,
    secrets,
    cipher: secretValueCipher(env, dataDir),
    log,
    library,
    database,
    directory,
    extensions,
    confirmSignIn: extensions.confirmSignIn,
    uploadLimit: (thread) => adapters.find(({ platform }) => platform === thread.platform)?.limits.upload,
    models: maskingModels(createModels(env, {}, clock), secrets),
    onDrawFailure: options.onDrawFailure,
    onSetAside: options.onSetAside,
  };

  const chatContexts = new Map(adapters.map((adapter) => [adapter, createChatContext(chat, adapter)]));
  const chatBridge = createChatBridge([...chatContexts.values()]);
  // Recipes name secrets too. They are read before the first thread is worked on, which keeps them out of the start.
  let hasReadRecipes = false;
  const present: typeof chatBridge.present = (presenterDeps) => {
    if (!hasReadRecipes) library.names();
    hasReadRecipes = true;
    return chatBridge.present(presenterDeps);
  };
  const bridge = { ...chatBridge, present };
  const runEndings = createRunEndings(database, clock);
  const onStored: OnStored = (event, state, audit, origin) => {
    if (audit) onAudited(audit);
    options.onStored?.(event, state, audit, origin);
  };
  const dispatcher =
    options.replica && env.DATABASE_URL
      ? await (await import('../store/bullmq.ts')).bullDispatcher(env.DATABASE_URL, env, database, log)
      : localDispatcher;
  const deps = {
    ...chat,
    platforms: adapters.map(({ platform }) => platform),
    bridge,
    onStored,
    onSecretValue,
    onRunsEnded: runEndings.announce,
  };
  const runtime: Runtime<Input> = createRuntime(deps, chat, dispatcher);

  return {
    ...chat,
    runtime,
    runEndings,
    onStored,
    inboundHandlerFor(adapter) {
      const context = chatContexts.get(adapter) ?? createChatContext(chat, adapter);
      return withSignInCodes(createInboundHandler(context, runtime, options.route ?? (() => {})), context);
    },
    warnings: () => [
      ...maskingWarnings(withLastValues(env)),
      // The shipped ones are tested, so a set-up with no others need not spend time and memory on loading them.
      ...(settings.current.recipes.every((folder) => folder === SHIPPED_RECIPES) ? [] : library.problems()),
      ...unknownRecipes(settings.current, library),
    ],
    async close(graceMs, onDrained) {
      runEndings.close();
      await runtime.stop(graceMs);
      onDrained?.();
      await Promise.allSettled([extensions.close(), ...adapters.map((adapter) => adapter.stop())]);
      await database.close();
    },
  };
}

/** What only the parts that use a setting can judge. Throws an InputError. */
export function checkSettings(config: Config): void {
  const { budgets, schedules, webhooks, prices } = config;
  const usesDollars =
    Object.values(budgets).some((budget) => typeof budget === 'string') ||
    [...Object.values(schedules), ...Object.values(webhooks)].some((one) => one.dollars_per_day);
  for (const key of ['model', 'fallback_model'] as const) {
    const variable = `SKEIN_${key.toUpperCase()}`;
    const problem = config[key] && checkModelName(config[key]);
    if (problem) throw new InputError(config.env[variable] ? `${variable}: ${problem}` : config.at([key], problem));
    if (usesDollars && config[key] && !prices[config[key]])
      throw new InputError(config.at(['prices'], `a budget is in dollars, so ${config[key]} needs a price.`));
  }
  if (config.system_prompt) promptTemplate(config);
}

export function unknownRecipes(config: Config, library: Library): string[] {
  const uses: [PropertyKey[], string][] = [
    ...Object.entries(config.commands)
      .filter(([, target]) => !commandExtension(config, target))
      .map(([name, recipe]): [string[], string] => [['commands', name], recipe]),
    ...(['schedules', 'webhooks'] as const).flatMap((kind) =>
      Object.entries(config[kind]).map(([name, { recipe }]): [string[], string] => [[kind, name, 'recipe'], recipe]),
    ),
    ...Object.entries(config.api?.callers ?? {}).flatMap(([name, { recipes }]) =>
      recipes.map((recipe): [string[], string] => [['api', 'callers', name, 'recipes'], recipe]),
    ),
    ...(config.api?.people?.recipes ?? []).map((recipe): [string[], string] => [['api', 'people', 'recipes'], recipe]),
    ...Object.keys(config.access.recipes).map((recipe): [string[], string] => [['access', 'recipes', recipe], recipe]),
  ];
  const known = uses.length > 0 ? library.names() : [];
  return uses
    .filter(([, recipe]) => !known.includes(recipe))
    .map(([path, recipe]) => config.at(path, `there is no recipe "${recipe}".${didYouMean(recipe, known)}`));
}
