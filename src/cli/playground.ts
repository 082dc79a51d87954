import { join } from 'node:path';
import { stringify } from 'yaml';
import { demoUsersFor } from '../../adapters/web/demo-users.ts';
import { createWeb } from '../../adapters/web/index.ts';
import type { DemoWorkspace, Inspection, Person } from '../../adapters/web/wire.ts';
import { type App, assemble } from '../app/assemble.ts';
import { loadConfig } from '../app/config.ts';
import type { Place } from '../chat/port.ts';
import { traceLines } from '../chat/trace.ts';
import { mapValues } from '../common/json.ts';
import { approvalsIn, escalationsIn } from '../config/approvals.ts';
import { InputError } from '../config/errors.ts';
import { withVariables } from '../config/file-variables.ts';
import { listedIn } from '../config/groups.ts';
import type { Config } from '../config/load.ts';
import type { AccessLimit } from '../config/rules.ts';
import { effectiveRecipe, type ResolvedRecipe } from '../recipes/index.ts';
import { findThread } from '../store/inbox.ts';
import { abandonThreads, readEvents } from '../store/threads.ts';
import { EXIT, hungUp, signalled } from './exit.ts';

export async function playground(options: { port?: string }): Promise<number> {
  const port = readPort(options.port ?? '0');
  const { config, workspace } = withDemoUsers(loadConfig());
  const web = createWeb({ port, workspace, inspect: (place) => inspect(app, place) });
  // The runtime is not told to serve the platform, so threads of an earlier playground, which no page shows, stay still.
  const app: App = await assemble(config, [web], { logLevel: 'error', onStored: web.traced });
  try {
    const stopped = Promise.race([signalled(), hungUp()]);
    await abandonThreads(app.database, web.platform);
    await web.start(app.inboundHandlerFor(web));
    for (const warning of app.warnings()) console.error(warning);
    console.log(`The people in the playground are pretend. The tools are real. This link works once:\n${web.link()}`);
    await stopped;
    return EXIT.done;
  } finally {
    await app.close(0);
  }
}

function readPort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InputError(`--port: "${text}" is not a port. Use a number from 0 to 65535.`);
}

/** A copy of the configuration in which pretend people and channels count as the real ones, over data of its own. */
function withDemoUsers(real: Config): { config: Config; workspace: DemoWorkspace } {
  const { env, at, fileOf, reread, ids: _, ...settings } = real;
  const config: Config = {
    ...structuredClone(settings),
    at,
    fileOf,
    reread,
    ids: real.ids,
    env: withVariables(env, { DATABASE_URL: undefined }),
  };
  config.dataDir = join(real.dataDir, 'playground');
  const { access, rules } = config;
  const extensions = Object.values(config.extensions);
  const limits: AccessLimit[] = [
    access,
    ...Object.values(access.recipes),
    ...extensions.flatMap((one) => one.access ?? []),
  ];
  const approvals = approvalsIn(config).map(([, approval]) => approval);

  // An id becomes the name of a group that holds its stand-in, so rules read on a card as they are written.
  const ids = [
    ...limits.flatMap(({ allow = [] }) => allow),
    ...rules.flatMap(({ requesters = [] }) => requesters),
    ...Object.values(config.freezes).flatMap(({ by = [] }) => by),
    ...extensions.flatMap(({ answered_by = [] }) => answered_by.filter((name) => name !== 'requester')),
    ...approvals.flatMap((approval) => [...(approval.by ?? []), ...(approval.break_glass ?? [])]),
    ...escalationsIn(config).flatMap(({ step }) => step.to ?? []),
  ].filter((name) => !Object.hasOwn(real.groups, name));
  const { people, groups } = demoUsersFor(mapValues(real.groups, listedIn), ids, real.ids.isPlatformGroup);
  config.groups = groups;

  const channels = new Set([...(access.channels ?? []), 'general']);
  for (const limited of [...limits, ...rules, ...Object.values(config.workspaces)]) {
    for (const id of limited.channels ?? []) channels.add(id);
    limited.channels &&= limited.channels.map((id) => `web:${id}`);
  }

  // The page starts with the first person and channel, so those that `access` admits come first.
  const admitted = ({ id }: Person) => Number(access.allow?.some((name) => groups[name]?.includes(id)) ?? true);
  return {
    config,
    workspace: { people: people.toSorted((a, b) => admitted(b) - admitted(a)), channels: [...channels] },
  };
}

async function inspect({ database: { db }, secrets }: App, place: Place): Promise<Inspection> {
  const id = await findThread(db, { platform: 'web', ...place });
  const events = id ? await readEvents(db, id) : [];
  const recipes = events.flatMap((event) =>
    event.type === 'recipe_requested' ? (event.recipe as ResolvedRecipe) : [],
  );
  for (const { extensions } of recipes) secrets.learn(extensions);
  const latest = recipes.at(-1);
  return {
    trace: traceLines(secrets.maskData(events)),
    recipe: latest && stringify(secrets.maskData(effectiveRecipe(latest)), { lineWidth: 0 }),
  };
}
