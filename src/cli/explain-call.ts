import { parseToolArguments, readArguments } from '../agent/calls/arguments.ts';
import type { App } from '../app/assemble.ts';
import { openCatalog } from '../app/catalog.ts';
import { IDS } from '../app/config.ts';
import { readPeriods } from '../approval/freezes.ts';
import { findInexactNumber, inexactProblem } from '../common/json.ts';
import { parseTime } from '../config/duration.ts';
import { didYouMean, InputError } from '../config/errors.ts';
import { extensionKey } from '../config/extension.ts';
import { findFreeze } from '../config/freezes.ts';
import { toolGroupNamed } from '../config/groups.ts';
import { platformOf } from '../config/ids.ts';
import type { Config } from '../config/load.ts';
import { numberOfRule, sourceName } from '../config/rules.ts';
import type { Catalog, KnownTool } from '../policy/catalog.ts';
import { namesTool } from '../policy/conditions.ts';
import { relevantGroups } from '../policy/decide.ts';
import { type Assumption, describeCases, describeMatch } from '../policy/explain.ts';
import type { CallFacts } from '../policy/facts.ts';
import { describeLimit } from '../policy/summary.ts';

export interface CallOptions {
  args?: string;
  user?: string;
  channel?: string;
  recipe?: string;
  at?: string;
  after?: string[];
  during?: string[];
}

const READ_ONLY_OR_NOT: Assumption[] = [
  { label: 'the tool writes', facts: { harmless: false } },
  { label: 'the tool is read-only', facts: { harmless: true } },
];

const stepOrNot = (recipe: string): Assumption[] => [
  { label: `it is a step of ${recipe}`, facts: { stepOf: recipe } },
  { label: 'a model makes it, or a person has edited it', facts: { stepOf: undefined } },
];

/** The decision on one call, the rules that name its tool, and whatever could not be known from here. */
export async function explainCall(app: App, name: string, options: CallOptions): Promise<string[]> {
  const {
    settings: { current: config },
  } = app;
  const { args: typed, user, channel } = readOptions(options);
  const recipes = options.recipe === undefined ? [] : [app.library.get(options.recipe)];
  const catalog = await openCatalog(app, recipes, user);
  const tool = findTool(name, catalog);
  const read = tool.inputSchema
    ? await readArguments(JSON.stringify(typed), { ...tool, inputSchema: tool.inputSchema }, true)
    : { args: typed };
  const args = 'args' in read ? read.args : typed;
  const names = recipes.map((recipe) => recipe.name);
  const restricted = app.library.restricted().filter((name) => names.includes(name));
  const running = names.filter((name) => !restricted.includes(name));
  const about = { tool: tool.name, extension: tool.extension, recipes: names, restricted };
  const { groups, unsure } = membership(app, user, relevantGroups(config, about));
  const traits = { ...tool, harmless: tool.harmless ?? false };
  const facts: CallFacts = {
    ...traits,
    ...about,
    args,
    channel,
    groups,
    running,
    stepOf: running[0],
    granted: false,
    ...(await circumstancesOf(app, options)),
  };

  const unlisted = catalog.unlisted.get(tool.extension);
  const notes = [
    'problem' in read && `These arguments would be refused before any rule is read: ${read.problem}.`,
    unlisted && `Whether ${tool.name} exists, and only reads, is unknown. ${tool.extension}: ${unlisted}`,
    unsure.length > 0 &&
      `Whether ${user} is in ${unsure.join(', ')} is unknown: only the platform${unsure.some((name) => toolGroupNamed(config.groups, name)) ? ` or the group's tool` : ''} can say.`,
    !user && 'With no --user, this is for someone in no group.',
    !channel &&
      namesChannels(config, facts) &&
      'With no --channel, this is for a channel that skein.yaml does not name.',
    ...(facts.freezes ?? []).map((name) => `The freeze ${name} is on${options.at ? ' then' : ''}.`),
    accessNote(app, user, channel),
  ];
  return [
    `${tool.name} ${JSON.stringify(args)}`,
    ...describeCases(config, facts, [
      groupGuesses(groups, unsure),
      ...running.map(stepOrNot),
      ...(unlisted ? [READ_ONLY_OR_NOT] : []),
    ]),
    '',
    ...ruleLines(config, facts, unsure),
    ...notes.flatMap((note) => (note ? `Note: ${note}` : [])),
  ];
}

async function circumstancesOf({ settings, database, clock }: App, { at, after = [], during = [] }: CallOptions) {
  const config = settings.current;
  const now = at === undefined ? clock.now() : parseTime(at);
  if (now === undefined)
    throw new InputError(`--at: "${at}" is not a time. Write it as 2026-03-01T09:30, in UTC or with an offset.`);
  const listed = (values: string[]) => values.flatMap((value) => value.split(',')).map((one) => one.trim());
  for (const name of listed(during)) findFreeze(config, name);
  const [wrong] = listed(after).flatMap((name) => sourceName.safeParse(name).error?.issues ?? []);
  if (wrong) throw new InputError(`--after: ${wrong.message}`);
  const periods = await readPeriods({ config, database, clock: { ...clock, now: () => now } });
  const on = periods.filter(({ since }) => since <= now).map(({ name }) => name);
  return { freezes: [...new Set([...on, ...listed(during)])], sources: listed(after).map((name) => ({ name })) };
}

function readOptions({ args: json = '{}', user = '', channel = '' }: CallOptions) {
  const args = parseToolArguments(json);
  if (!args) throw new InputError(`--args: must be one JSON object, such as '{"environment": "production"}'.`);
  const inexact = findInexactNumber(json);
  if (inexact) throw new InputError(`--args: ${inexactProblem(inexact)}`);
  const [badUser] = (user && IDS.person.safeParse(user).error?.issues) || [];
  if (badUser) throw new InputError(`--user: ${badUser.message}`);
  const [badChannel] = (channel && IDS.channel.safeParse(channel).error?.issues) || [];
  if (badChannel) throw new InputError(`--channel: ${badChannel.message}`);
  return { args, user, channel };
}

/** Of a tool whose extension is not connected, only the name is known. */
function findTool(name: string, catalog: Catalog): Pick<KnownTool, 'name' | 'extension'> & Partial<KnownTool> {
  const [prefix = '', ...rest] = name.split('__');
  const extension = extensionKey(prefix);
  const full = rest.length > 0 ? [extension, ...rest].join('__') : undefined;
  const [tool, rival] = catalog.tools.filter((one) => one.name === (full ?? `${one.extension}__${name}`));
  if (tool && rival) throw new InputError(`"${name}" is ambiguous. Use ${tool.name} or ${rival.name}.`);
  if (tool) return tool;
  if (full && catalog.unlisted.has(extension)) return { name: full, extension };
  if (catalog.hidden.includes(name)) throw new InputError(`${name} is not offered here, so no call reaches the rules.`);
  const known = catalog.tools.map((one) => one.name);
  throw new InputError(`There is no tool "${name}".${didYouMean(name, known) || ' See "skein policy list".'}`);
}

/** Which of `wanted` list the user by id, and which may hold them through a Slack user group, a Discord role or a tool. */
function membership({ directory, settings }: App, user: string, wanted: string[]) {
  const members = (group: string) => (user ? directory.members([group], platformOf(user)) : []);
  const groups = wanted.filter((group) => members(group).includes(user));
  const mayHold = (group: string) =>
    members(group).some(IDS.isPlatformGroup) || (user && toolGroupNamed(settings.current.groups, group));
  return { groups, unsure: wanted.filter((group) => !groups.includes(group) && mayHold(group)) };
}

/** None, each alone, and all: every combination would be too many to read. */
function groupGuesses(groups: string[], unsure: string[]): Assumption[] {
  const joined = [...unsure.map((group) => [group]), ...(unsure.length > 1 ? [unsure] : [])];
  return [
    ...joined.map((more) => ({
      label: `the user is in ${more.join(' and ')}`,
      facts: { groups: [...groups, ...more] },
    })),
    { label: `the user is not in ${unsure.join(' or ')}`, facts: { groups } },
  ];
}

function ruleLines({ rules, at }: Config, facts: CallFacts, unsure: string[]): string[] {
  const lines = rules.flatMap((rule, index) => {
    const effect = rule.deny ? 'deny' : rule.approve ? 'approve' : 'allow';
    const text = `${numberOfRule(rule, index)} (${effect}) ${describeMatch(rule, facts, unsure)}`;
    return namesTool(rule, facts.tool) ? at(['rules', index], text) : [];
  });
  return lines.length > 0 ? lines : ['No rule names this tool.'];
}

function namesChannels({ rules, extensions, access }: Config, { tool, extension, recipes }: CallFacts): boolean {
  const limits = [extensions[extension]?.access, ...recipes.map((name) => access.recipes[name])];
  return [...limits, ...rules.filter((rule) => namesTool(rule, tool))].some((one) => one?.channels);
}

/** `access` is checked when a message arrives, so it is no part of the decision on a call. */
function accessNote(app: App, user: string, channel: string): string | undefined {
  const { access } = app.settings.current;
  const limit = describeLimit(access);
  if (!limit || !user || platformOf(user) === 'terminal') return undefined;
  const { groups, unsure } = membership(app, user, access.allow ?? []);
  const isOutsider = access.allow && groups.length + unsure.length === 0;
  const isElsewhere = channel && access.channels?.includes(channel) === false;
  return `${isOutsider || isElsewhere ? `${user} could not ask for this. ` : ''}Skein is open only ${limit}.`;
}
