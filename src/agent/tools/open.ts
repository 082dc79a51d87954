import { untilAborted } from '../../common/abort.ts';
import { type Extension, extensionKey, worksInSessionFolder } from '../../config/extension.ts';
import type { ExtensionStatus, SessionScope, ToolTable } from '../../extensions/index.ts';
import type { ModelReply } from '../../models/index.ts';
import type { Agent } from '../../session/agents.ts';
import { type Draft, type DraftOf, OUTSIDE } from '../../session/events.ts';
import { type StageEvent, stageOf, visibleStageKey } from '../../session/fold-calls.ts';
import { channelOf, type Session, sha256 } from '../../session/session.ts';
import { mainAgent } from '../../session/state.ts';
import { type MoveContext, recipeOf } from '../context.ts';
import { recipesOver } from '../runbooks/scope.ts';
import { extensionManager } from '../session-tools/extension-manager.ts';
import { finalOutput } from '../session-tools/final-output.ts';
import { scheduling } from '../session-tools/schedules.ts';
import { copyWorkspaceSkills, skillsOf, skillTools, WORKSPACE_SKILLS } from '../session-tools/skills.ts';
import { storedResults } from '../session-tools/stored-results.ts';
import { type AgentTools, offerTools } from '../session-tools/tool-search.ts';
import { summon } from '../subagents.ts';
import { activeExtensions } from './active-extensions.ts';
import { folderSpecOf, prepareSessionFolder, startInSessionFolder } from './folder.ts';
import { readingTools } from './reading-tools.ts';
import { awaitSignIn } from './sign-in.ts';

const USE_THE_FOLDER = ['developer', 'computercontroller'];

const NEED_NO_SERVER = ['builtin', 'platform', 'frontend', 'custom'];

/** Their tools work with the whole table. */
const USE_THE_TABLE = ['extensionmanager', 'summon'];

/** The extensions that a worker has listed, or nothing if its session was new. */
const listedFor = new WeakMap<Session, Set<string> | undefined>();

/**
 * Connects an agent's extensions and lists their tools, as they are now, and records whatever has changed.
 * With `only` it is those extensions alone, off the record. With a `viewer` it is a look, with that person's credentials.
 * `toCall` names the tools that are about to be called, so that no other server is waited for or asks for a sign-in.
 */
export async function openTools(
  context: MoveContext,
  agent: Agent,
  use: 'run' | { viewer?: string; only?: Extension[] },
  options: { fresh?: boolean; toCall?: string[]; forModel?: boolean } = {},
): Promise<AgentTools> {
  const { config, extensions, session, signal } = context;
  const { state, thread } = session;
  const { viewer, only } = use === 'run' ? {} : use;
  const active = await startInSessionFolder(context, agent, only ?? activeExtensions(config, state, agent));
  const hasSkills = active.some(isSkills);
  // Only what reads a skill waits for a workspace to be copied.
  if (hasSkills && (options.forModel || options.toCall?.some((name) => name.endsWith('load_skill'))))
    await copyWorkspaceSkills(context);
  const { skills = [] } = hasSkills ? await untilAborted(skillsOf(context), signal) : {};
  const chosen = skills.length > 0 ? active : active.filter((one) => !isSkills(one));
  const needed = neededFor(options.toCall, chosen, visibleStageKey(agent.id) in state.stages);
  const fresh = isFirstListing(session, needed) || options.fresh;
  const { run } = state;
  const scope: SessionScope = {
    ...folderSpecOf(config, session),
    id: thread.id,
    channel: channelOf(thread),
    private: thread.private,
    sources: state.sources,
    uploadLimit: context.uploadLimit(thread),
    user: viewer ?? (run?.requester.id === run?.trigger?.id ? undefined : run?.requester.id),
    recipeDir: recipesOver(state, agent)[0]?.dir,
    skillDirs: skills.flatMap(({ dir, hasFiles, within }) => (hasFiles && !within ? dir : [])),
    localExtensions: {
      skills: skillTools(skills),
      summon: summon(recipeOf(agent)),
      results: storedResults(context),
      recipe: finalOutput(context, agent),
      platform: scheduling(context),
      extensionmanager: extensionManager(context, agent, () => table),
    },
  };
  // Stop does not wait for a server that is slow to start. The pool goes on connecting, for whoever asks next.
  const table: ToolTable = await untilAborted(extensions.open(needed, scope, { fresh }), signal);
  const inUse = {
    ...table,
    extensions: table.extensions.filter((one) => !one.signIn || mayServe(one, table, options.toCall)),
  };
  if (use === 'run' && !run?.isAside) await awaitSignIn(context, chosen, inUse);
  const usable = run?.isAside ? await readingTools(context, agent, table) : table;
  const result = only ? { ...usable, offered: usable.tools } : offerTools(context, usable, table.tools.length);
  if (!only) {
    const visible =
      needed.length === chosen.length ? [await visibleStage(session, agent, inUse.extensions, result)] : [];
    const stages = [...inUse.extensions.flatMap(stagesOf), ...visible];
    await session.append(() => stages.filter((stage) => isNews(session, stage)));
  }
  // Their descriptions are in the prompt.
  if (options.forModel && skills.some(({ within }) => within))
    await session.append(({ sources }) =>
      sources.some(({ name }) => name === OUTSIDE) ? [] : [{ type: 'source_read', source: WORKSPACE_SKILLS }],
    );
  const hasFailed = (key: string) => table.extensions.some((one) => one.key === key && one.error);
  const usesFolder =
    chosen.map(({ name }) => extensionKey(name)).some((key) => USE_THE_FOLDER.includes(key) && !hasFailed(key)) ||
    chosen.some(worksInSessionFolder);
  if (usesFolder && viewer === undefined) await untilAborted(prepareSessionFolder(context), signal);
  return result;
}

const isSkills = ({ type, name }: Extension) =>
  (type === 'platform' || type === 'builtin') && extensionKey(name) === 'skills';

/** A worker that takes up a session again trusts no list that it has not fetched itself. */
function isFirstListing(session: Session, extensions: Extension[]): boolean {
  if (!listedFor.has(session))
    listedFor.set(session, Object.keys(session.state.stages).length > 0 ? new Set() : undefined);
  const listed = listedFor.get(session);
  if (!listed || extensions.every(({ name }) => listed.has(name))) return false;
  for (const { name } of extensions) listed.add(name);
  return true;
}

const isNameIn = (key: string, tool: string) => extensionKey(tool).startsWith(`${key}__`);

/**
 * Leaves out the extensions that have none of `tools`, where each name says whose it is. Those that need no server stay
 * until the agent's tools are on record, since only a whole list is recorded.
 */
function neededFor(tools: string[] | undefined, extensions: Extension[], areRecorded: boolean): Extension[] {
  const owners = tools?.map((tool) => extensions.filter(({ name }) => isNameIn(extensionKey(name), tool)));
  if (!owners || owners.some((some) => some.length === 0)) return extensions;
  const named = new Set(owners.flat());
  if ([...named].some(({ name }) => USE_THE_TABLE.includes(extensionKey(name)))) return extensions;
  return extensions.filter((one) => named.has(one) || (!areRecorded && NEED_NO_SERVER.includes(one.type)));
}

/** Whether an extension whose tools are not known yet may have one of those named. */
function mayServe({ key }: ExtensionStatus, table: ToolTable, names: string[] | undefined): boolean {
  const isItsOwn = (name: string) => !name.includes('__') || isNameIn(key, name);
  return names?.some((name) => isItsOwn(name) && 'error' in table.resolve(name)) ?? true;
}

const isNews = ({ state }: Session, stage: StageEvent) => state.stages[stageOf(stage).key] !== stageOf(stage).value;

async function visibleStage(
  session: Session,
  agent: Agent,
  extensions: ExtensionStatus[],
  { offered: tools, tools: all }: AgentTools,
): Promise<StageEvent> {
  const filtered = extensions.flatMap((extension) => extension.filtered);
  const snapshots = tools.map(({ name, schemaHash }) => ({ name, schemaHash }));
  const unlisted = all.length - tools.length || undefined;
  const version = sha256(JSON.stringify([snapshots, filtered, ...(unlisted ? [unlisted] : [])])).slice(0, 16);
  const visible = {
    type: 'tools_visible',
    agent: agent.id,
    version,
    tools: snapshots,
    filtered,
    unlisted,
  } as DraftOf<'tools_visible'>;
  if (isNews(session, visible)) {
    const schemas = tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
    // What one thread has found or typed is its own, and goes when the thread is pruned.
    visible.shared = (!unlisted || session.state.found.length === 0) && !mayHoldValues(session, agent);
    visible.schemas = await session.putBlob(JSON.stringify(schemas), visible.shared);
  }
  return visible;
}

/** Whether tools may have been written from the values of a recipe's parameters. */
const mayHoldValues = ({ state }: Session, agent: Agent) =>
  [recipeOf(agent), recipeOf(mainAgent(state))].some(
    (recipe) =>
      recipe?.parameters.length && (recipe.response || recipe.extensions?.some(({ type }) => type === 'frontend')),
  );

export async function recordLeftOut(session: Session, agent: Agent, { model, leftOut }: ModelReply): Promise<void> {
  const stage: Draft = { type: 'tools_left_out', agent: agent.id, model, tools: leftOut };
  const { key, value } = stageOf(stage);
  if ((session.state.stages[key] ?? '') !== value) await session.append([stage]);
}

function stagesOf({ key: extension, type, configHash, error, connectMs, server, protocol }: ExtensionStatus) {
  return [
    { type: 'extension_configured', extension, kind: type, configHash },
    error
      ? { type: 'extension_failed', extension, reason: error }
      : { type: 'extension_connected', extension, connectMs, server, protocol },
  ] satisfies Draft[];
}
