// Fetches the list of a parameter with `options_from`, as whoever asked, and holds values against it.

import { isDeepStrictEqual } from 'node:util';
import { clip } from '../common/text.ts';
import { InputError } from '../config/errors.ts';
import { type Extension, extensionKey, worksInSessionFolder } from '../config/extension.ts';
import type { Tool } from '../extensions/index.ts';
import {
  type Given,
  isLive,
  keysReadBy,
  type LiveParameter,
  listArguments,
  type Option,
  optionsIn,
  type ResolvedRecipe,
  toolTemplates,
  toText,
  type Values,
} from '../recipes/index.ts';
import type { ToolCall } from '../session/calls.ts';
import type { Args } from '../session/events.ts';
import { look } from './calls/examine.ts';
import { extensionWith } from './calls/previews.ts';
import type { MoveContext } from './context.ts';
import { type AgentAt, recipesOver } from './runbooks/scope.ts';
import { dataAsWritten } from './runbooks/written-data.ts';
import { activeExtensions, configuredToolName } from './tools/active-extensions.ts';
import { openTools } from './tools/open.ts';

const MAX_FAILURE_CHARS = 300;

/** Who wants a list, and for what. */
export interface Asking {
  context: MoveContext;
  agent: AgentAt;
  /** The call that has the values, or will have. */
  serves?: ToolCall;
  /** Set outside a run, where nobody can be asked to sign in and there is no folder. */
  viewer?: string;
  awaitsSignIn?: boolean;
  /** Told of each call that was sent. */
  onCalled?(call: { tool: string; args: Args; outcome: string }): Promise<void>;
}

/** `isOfTool`: the operator wrote these parameters for a custom tool, so their lists may come from hidden tools. */
export type Owner = Given & { isOfTool: boolean };

/** `needsRun`: only a run can fetch it. `saidBy` is the tool whose own words are in `problem`. */
export interface NoList {
  problem: string;
  needsRun?: boolean;
  saidBy?: string;
}

/** A value that its list does not have or, with `noList`, that could not be checked. */
export interface Unlisted {
  key: string;
  /** It goes to threads and callers, so it names none of the options, which are one person's. */
  problem: string;
  noList?: NoList;
}

/** A command that names a tool runs as a recipe that has no source, and that tool's parameters. */
export const ownerOf = (recipe: ResolvedRecipe): Owner => ({ ...recipe, isOfTool: recipe.source === '' });

/** `outer` are the tools whose own values wait for this list. */
export async function listOptions(
  asking: Asking,
  owner: Owner,
  parameter: LiveParameter,
  outer: string[] = [],
): Promise<{ options: Option[] } | NoList> {
  const { context, agent, serves, viewer } = asking;
  const { config, session, secrets } = context;
  const name = configuredToolName(config, session.state, agent, parameter.options_from.tool);
  const only =
    owner.isOfTool && name.includes('__')
      ? extensionWith(config, session.state, agent, name)
      : candidatesFor(asking, name);
  if (viewer !== undefined && only.some((one) => needsFolder(asking, one)))
    return { problem: `${name} works in a thread's folder.`, needsRun: true };
  try {
    if (asking.awaitsSignIn) await openTools(context, agent, 'run', { toCall: [name] });
    const table = await openTools(context, agent, { viewer, only });
    const tool = table.resolve(name);
    if ('error' in tool) return { problem: tool.error, needsRun: table.extensions.some(({ signIn }) => signIn) };
    if (tool.givesSecret) return { problem: `The result of ${tool.name} is a secret.` };
    if (outer.includes(tool.name)) return { problem: `${tool.name} needs its own list to be called.` };
    const args = listArguments(parameter, owner);
    const unlisted = await unlistedArgument(asking, tool, args, only, { outer: [...outer, tool.name] });
    if (unlisted) return unlisted.noList ?? { problem: `For ${tool.name}, ${unlisted.key}: ${unlisted.problem}` };

    const result = await look(context, table, name, {
      kind: 'look',
      agent: agent.id,
      input: JSON.stringify(args),
      serves,
      lists: true,
    });
    if ('problem' in result) return result;
    const { outcome, overLimit, streams } = result;
    await asking.onCalled?.({ tool: tool.name, args, outcome });
    context.signal.throwIfAborted();
    if (outcome !== 'ok') {
      const said = clip((await secrets.maskLong(result.text)).replace(/\s+/g, ' ').trim(), MAX_FAILURE_CHARS);
      return { problem: `${tool.name} failed: ${said}`, saidBy: tool.name };
    }
    if (overLimit) return { problem: `The result of ${tool.name} is not there whole, since ${overLimit}.` };
    const text = streams?.stdout ?? (result.textWithoutData || result.text);
    const data = dataAsWritten(result.data ?? null, () => text);
    return { options: await optionsIn(parameter, owner, { data, text }) };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { problem: `The options_from of ${parameter.key} does not fit ${name}: ${error.message}` };
  }
}

/** The agent's extensions that may have the tool. A subagent that was given only some still has its values checked. */
function candidatesFor({ context: { config, session }, agent }: Asking, tool: string): Extension[] {
  return activeExtensions(config, session.state, { ...agent, settings: {} }).filter(
    ({ name }) => !tool.includes('__') || tool.toLowerCase().startsWith(`${extensionKey(name)}__`),
  );
}

const needsFolder = ({ context, agent }: Asking, extension: Extension): boolean =>
  worksInSessionFolder(extension) ||
  (extension.type === 'stdio' &&
    recipesOver(context.session.state, agent).some((one) => one.start_in_session_folder.length > 0));

/** The first value that a fresh list does not have. They go in order, so no list is fetched with a value that is wrong. */
export async function unlistedValue(asking: Asking, owner: Owner, outer?: string[]): Promise<Unlisted | undefined> {
  for (const parameter of owner.parameters.filter(isLive)) {
    const { key, options_from } = parameter;
    const value = Object.hasOwn(owner.values, key) && owner.values[key];
    if (!value) continue;
    const listed = await listOptions(asking, owner, parameter, outer);
    if ('problem' in listed)
      return { key, problem: `its choices could not be listed. ${listed.problem}`, noList: listed };
    if (!listed.options.some((option) => option.value === value)) {
      const shown = JSON.stringify(clip(asking.context.secrets.mask(value), 100));
      return { key, problem: `${shown} is not among the choices that ${options_from.tool} gives now.` };
    }
  }
  return undefined;
}

/** A custom tool's parameters with these arguments, if any has a list. Its extension is among `extensions`. */
function toolOwner(
  { context }: Asking,
  tool: Pick<Tool, 'name' | 'extension'>,
  args: Args,
  extensions: Extension[],
): Owner | undefined {
  const extension = extensions.find(({ name }) => extensionKey(name) === tool.extension);
  if (extension?.type !== 'custom') return undefined;
  const { parameters = [] } = extension.tools[tool.name.slice(`${tool.extension}__`.length)] ?? {};
  if (!parameters.some(isLive)) return undefined;
  const all = Object.entries(toolTemplates.withDefaults(parameters, args));
  const values = Object.fromEntries(
    all.map(([key, value]) => [key, typeof value === 'string' ? value.trim() : toText(value)]),
  );
  return { parameters, values, dir: extension.dir ?? context.config.dir, isOfTool: true };
}

/** The values that are held against a list, and those that decide one. */
function checkedValues({ parameters, values }: Owner): Values {
  const keys = parameters.filter(isLive).flatMap((one) => [one.key, ...keysReadBy(one, { parameters })]);
  return Object.fromEntries(Object.entries(values).filter(([key]) => keys.includes(key)));
}

/** `unlistedValue` for the arguments of a custom tool. Values that are `listed` have passed already. */
export async function unlistedArgument(
  asking: Asking,
  tool: Pick<Tool, 'name' | 'extension'>,
  args: Args,
  extensions: Extension[],
  { outer, listed }: { outer?: string[]; listed?: Values } = {},
): Promise<Unlisted | undefined> {
  const owner = toolOwner(asking, tool, args, extensions);
  return owner && !isDeepStrictEqual(checkedValues(owner), listed) ? unlistedValue(asking, owner, outer) : undefined;
}

/** What a later `unlistedArgument` can take as `listed`, if the lists have these arguments now. */
export async function listedArguments(
  asking: Asking,
  tool: Pick<Tool, 'name' | 'extension'>,
  args: Args,
  extensions: Extension[],
): Promise<Values | undefined> {
  const owner = toolOwner(asking, tool, args, extensions);
  return owner && !(await unlistedValue(asking, owner)) ? checkedValues(owner) : undefined;
}

/** The words for a thread. Its model reads them too, so a tool that is quoted counts as read. */
export async function explainUnlisted({ session }: MoveContext, { key, problem, noList }: Unlisted): Promise<string> {
  if (noList?.saidBy) await session.append([{ type: 'source_read', source: { name: noList.saidBy } }]);
  return `${key}: ${problem}`;
}

/** As a recipe starts. Throws an InputError. */
export async function refuseUnlistedValues(asking: Asking, recipe: ResolvedRecipe): Promise<void> {
  if (!recipe.parameters.some(isLive)) return;
  const unlisted = await unlistedValue({ ...asking, awaitsSignIn: true }, ownerOf(recipe));
  if (unlisted)
    throw new InputError(`${recipe.name} did not start. ${await explainUnlisted(asking.context, unlisted)}`);
}
