import { isDeepStrictEqual } from 'node:util';
import { diffArrays } from 'diff';
import { type Args, type Event, MAIN } from '../../session/events.ts';
import { eventsOf } from '../eval/score.ts';
import type { TestCase } from './schema.ts';

/** How what happened differs from what the case expects, a line each. */
export const differences = (one: TestCase, events: Event[]): string[] =>
  one.call ? ofCall(one, events) : ofRun(one, events);

function compare(what: string, expected: unknown, actual: unknown, why = ''): string[] {
  if (expected === undefined || isDeepStrictEqual(expected, actual)) return [];
  return [`${what}: expected ${expected}, got ${actual ?? 'none'}${why && ` (${why})`}`];
}

function ofCall({ expect }: TestCase, events: Event[]): string[] {
  const [card] = eventsOf(events, 'approval_requested');
  const [permitted] = eventsOf(events, 'call_permitted');
  const [finished] = eventsOf(events, 'call_finished');
  if (!card && !permitted && finished?.outcome !== 'denied')
    return [`The call did not reach the rules. ${finished?.reason ?? eventsOf(events, 'run_ended')[0]?.reason}`];
  const needs = card?.needs ?? [];
  const why = card
    ? needs.map(({ source }) => source).join('; ')
    : (permitted?.why ?? `${finished?.reason} ${finished?.rule}`);
  const names = card ? needs.flatMap(({ name }) => name ?? []) : [(permitted ?? finished)?.ruleName ?? []].flat();
  return [
    ...compare('decision', expect.decision, card ? 'ask' : permitted ? 'allow' : 'deny', why),
    ...compare('count', expect.count, card && Math.max(...needs.map(({ count }) => count))),
    ...compare('by', expect.by?.toSorted(), card && [...new Set(needs.flatMap(({ by = [] }) => by))].sort()),
    ...compare('rule', expect.rule, names.find((name) => name === expect.rule) ?? names[0]),
  ];
}

function ofRun({ expect, stop }: TestCase, events: Event[]): string[] {
  const [ended] = eventsOf(events, 'run_ended');
  if (!ended)
    return ['The run never ends: it waits for an answer that the case does not give, and that has no expiry.'];
  const cards = new Map(
    eventsOf(events, 'approval_requested').map((card) => [card.call, card.kind === 'plan' ? 'plan' : card.tool]),
  );
  const wrong = [
    ...compare('cards', expect.cards, cards.size, [...cards.values()].join(', ')),
    ...(expect.calls ? callsDiff(expect.calls, events) : []),
    ...outputsDiff(expect.outputs, events),
    ...(stop && eventsOf(events, 'stop_requested').length === 0 ? [`stop: the run never waited at "${stop}".`] : []),
  ];
  // A check that fails is one way to fail.
  const actual = expect.ending === 'failed' && ended.ending === 'check_failed' ? 'failed' : ended.ending;
  const ending = compare('ending', expect.ending, actual, ended.reason);
  return [
    ...ending,
    ...wrong,
    ...(wrong.length > 0 && ending.length === 0 && ended.reason ? [`It ended: ${ended.reason}`] : []),
  ];
}

function outputsDiff(expected: Args = {}, events: Event[]): string[] {
  const { outputs } = eventsOf(events, 'prompted').findLast(({ agent }) => agent === MAIN) ?? {};
  return Object.entries(expected).flatMap(([key, value]) =>
    isDeepStrictEqual(value, outputs?.[key])
      ? []
      : `outputs.${key}: expected ${JSON.stringify(value)}, got ${JSON.stringify(outputs?.[key]) ?? 'none'}`,
  );
}

/** Every write counts, and the reads of a tool that is expected. */
function callsDiff(expected: { tool: string; args?: Args }[], events: Event[]): string[] {
  const sent = eventsOf(events, 'call_started').filter(
    ({ tool, repeatable }) => !repeatable || expected.some((one) => one.tool === tool),
  );
  type Entry = (typeof expected)[number];
  const comparator = (wanted: Entry, made: Entry) =>
    wanted.tool === made.tool &&
    Object.entries(wanted.args ?? {}).every(([key, value]) => isDeepStrictEqual(value, made.args?.[key]));
  const parts = diffArrays<Entry>(expected, sent, { comparator });
  if (parts.every(({ added, removed }) => !added && !removed)) return [];
  const lines = parts.flatMap(({ added, removed, value }) =>
    value.map(({ tool, args }) =>
      `${added ? '+' : removed ? '-' : ' '} ${tool} ${JSON.stringify(args) ?? ''}`.trimEnd(),
    ),
  );
  return ['calls (- expected, + made):', ...lines];
}
