// The calls of a plan, and when and how often they will be made.

import { EXPIRED } from '../../approval/expiry.ts';
import { groupBy } from '../../common/group.ts';
import { formatDuration, formatTime } from '../../config/duration.ts';
import type { Execution } from '../../session/agents.ts';
import type { Call, PlanApproval } from '../../session/calls.ts';
import type { PlannedCall, PlannedWait, Tries } from '../../session/events.ts';
import type { State } from '../../session/state.ts';
import { blocksAround, idsOf, isInFinally, labelParts, outlineAt, planKey } from '../../session/step-tree.ts';
import type { Block, Line, Span } from '../port.ts';
import { type ArgumentField, argumentFields, isShort } from './arguments.ts';
import { previewBlocks } from './preview.ts';
import { flattened, INDENT, oneLine, plural, toText } from './text.ts';

/** A step that a loop repeats this often is listed once. */
const MIN_GROUPED = 4;
const MAX_INLINE_CHARS = 800;
const MAX_LOOPS = 5;

/** A call, with its arguments as fields. */
type Entry = PlannedCall & { fields: ArgumentField[] };

const fieldOf = (line: Line, blocks: [Line, Block][] = []): ArgumentField => ({
  label: '',
  depth: 0,
  lines: [line],
  blocks,
});

/** A numbered line for each call or repeated step of a plan, and right under it, its previews and long arguments. */
export function planFields(plan: PlannedCall[], withPreviews: boolean): ArgumentField[] {
  const ordered = [...plan.filter(({ undo }) => !undo), ...plan.filter(({ undo }) => undo)];
  const numberOfList = new Map<string, number>();
  return grouped(ordered).flatMap((group, index) => {
    const { tool, tries, fields } = group[0] as Entry;
    const textsOf = (at: number) => group.map((one) => toText(one.fields[at]?.lines ?? []));
    const varying = [...fields.keys()].filter((at) => textsOf(at).some((text, _, all) => text !== all[0]));
    const shared = fields.filter((field, at) => isShort(field) && !varying.includes(at));
    const head: Line = [
      `${index + 1}. ${leadOf(group)}`,
      { code: tool },
      ...shared.flatMap(({ lines: [line] }, at) => [at > 0 ? ', ' : ' ', ...(line as Span[])]),
      ...(tries ? [` · ${triesInWords(tries)}`] : []),
    ];
    const blocks = withPreviews ? blocksOf(group) : [];
    if (varying.length === 0) return [fieldOf(head, blocks)];

    const labels = varying.map((at) => fields[at]?.label).join(', ');
    const rows = group.map((one) => varying.map((at) => one.fields[at] as ArgumentField));
    const list =
      varying.length === 1
        ? rows.map(([one]) => toText(one?.lines ?? []).slice(`${labels}: `.length)).join(', ')
        : rows.map((row) => row.map(({ lines }) => toText(lines)).join(', ')).join('\n');
    const lead: Span[] = [INDENT, { strong: labels }, ', in turn: '];
    const earlier = numberOfList.get(list);
    numberOfList.set(list, earlier ?? index + 1);
    if (earlier) return [fieldOf(head), fieldOf([...lead, `the same as in ${earlier}`], blocks)];
    if (varying.length === 1 && list.length <= MAX_INLINE_CHARS)
      return [fieldOf(head), fieldOf([...lead, { code: list }], blocks)];
    return [fieldOf(head, [[lead, { block: list }], ...blocks])];
  });
}

/** What comes before the tool. A step that goes by its tool's name need not say that twice. */
function leadOf(group: Entry[]): string {
  const { undo, label, inLoop, where, tool } = group[0] as Entry;
  const name = inLoop?.name ?? label;
  const isNamed = undo || name.replace(/ #\d+$/, '') !== tool;
  const parts = group.length > 1 ? [isNamed && name, `${group.length} times`] : [isNamed ? label : inLoop?.item];
  const words = [...parts.map((part) => part && flattened(part, 120)), where && `at ${oneLine(where, 60)}`];
  const lead = words.filter(Boolean).join(', ');
  if (undo) return `Only to undo ${lead}: `;
  if (isInFinally(group[0] as Entry)) return lead ? `Finally, ${lead}: ` : 'Finally: ';
  return lead && `${lead}: `;
}

/** The calls of one step stand together if they are many, and differ only in short values. */
function grouped(plan: PlannedCall[]): Entry[][] {
  const entries = plan.map((one) => ({ ...one, fields: argumentFields(one.args) }));
  const keyOf = ({ undo, tool, where, inLoop, fields, ...address }: Entry) =>
    inLoop && fields.every(isShort)
      ? JSON.stringify([idsOf(address), undo, tool, where, fields.map(({ label }) => label)])
      : undefined;
  const groups = groupBy(entries, keyOf);
  return entries.flatMap((one) => {
    const key = keyOf(one);
    const group = (key && groups.get(key)) || [];
    if (group.length < MIN_GROUPED) return [[one]];
    return group[0] === one ? [group] : [];
  });
}

const blocksOf = (group: Entry[]): [Line, Block][] =>
  group.flatMap(({ preview, fields, inLoop }) => {
    const long = fields.filter((one) => !isShort(one)).map(({ lines }) => lines as [Line, Block]);
    const item = group.length > 1 ? [`${flattened(inLoop?.item ?? '', 120)}: `] : [];
    return [...previewBlocks({ preview }), ...long].map(([head, block]): [Line, Block] => [
      [INDENT, ...item, ...(head as Span[])],
      block,
    ]);
  });

const UNITS: Record<string, string> = { d: 'day', h: 'hour', m: 'minute', s: 'second' };

/** `1h 30m` as `1 hour 30 minutes`. */
const speltOut = (duration: string) =>
  duration.replace(/(\d+)([dhms])\b/g, (_, count, unit) => plural(Number(count), UNITS[unit] as string));

export const triesInWords = ({ count, everyMs }: Tries): string =>
  `up to ${count} tries, ${speltOut(formatDuration(everyMs))} apart`;

/** When its calls will be made. How far off that is, is counted from when the card was posted. */
export function waitLines({ waits = [], at }: PlanApproval): Line[] {
  const keyOf = (wait: PlannedWait) => ('window' in wait ? JSON.stringify(wait.window) : wait);
  const distinct = [...groupBy(waits, keyOf).values()].map(([first]) => first as PlannedWait);
  return distinct.map((wait): Line => {
    const name = flattened(wait.label, 80);
    const named = /^(wait|timed steps)( |$)/.test(name) ? '' : ` (${name})`;
    if ('length' in wait)
      return [
        { strong: `It waits ${speltOut(wait.length)}` },
        `${wait.times > 1 ? `, ${wait.times} times` : ''}${named}.`,
      ];
    const { from, until } = wait.window;
    const minutes = Math.round((from - at) / 60_000);
    const ahead = minutes > 0 ? speltOut(formatDuration(minutes * 60_000)) : 'less than a minute';
    const distance = from > at ? `${ahead} after this was asked` : 'which has come';
    return [
      { strong: 'It waits until ' },
      { time: from },
      // A platform shows each reader their own time, and may not name the zone.
      ` (${formatTime(from).slice(-'00:00 UTC'.length)})`,
      `, ${distance}${named}. If those steps cannot begin by `,
      { time: until },
      ', they write nothing.',
    ];
  });
}

/** The loops that take several items at a time, or go on after a failure. */
export function loopLines(execution: Execution, plan: PlannedCall[], mask: (text: string) => string): Line[] {
  const blocks = new Map(plan.flatMap(blocksAround).map((block) => [`${idsOf(block)}`, block]));
  const lines = [...blocks.values()].flatMap((block): Line[] => {
    const { for_each, at_once = 1, max_failures = 0 } = outlineAt(execution.recipe, block) ?? {};
    const facts = [
      at_once > 1 && `takes ${at_once} at a time`,
      max_failures > 0 && `goes on while no more than ${max_failures} ${max_failures > 1 ? 'have' : 'has'} failed`,
    ].filter(Boolean);
    if (for_each === undefined || facts.length === 0) return [];
    return [[`The loop "${flattened(mask(labelParts(execution, block).name), 80)}" ${facts.join(', and ')}.`]];
  });
  return lines.slice(0, MAX_LOOPS);
}

/** A call that had the votes of a plan, and that the rules denied at its turn. */
export function deniedAfterVotes({ calls }: State, agent: string, { plan }: PlanApproval) {
  const isDenied = ({ result }: Call) => result?.outcome === 'denied' && !result.by && result.reason !== EXPIRED;
  for (const call of Object.values(calls).filter(isDenied)) {
    const key =
      call.agent === agent &&
      (call.kind === 'step' || call.kind === 'undo') &&
      planKey(call.address, call.kind === 'undo');
    const entry = key && plan.find((one) => planKey(one, one.undo) === key);
    if (entry) return { entry, reason: call.result?.reason ?? '' };
  }
  return undefined;
}
