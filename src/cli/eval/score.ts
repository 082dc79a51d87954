import { isMapping } from '../../common/json.ts';
import { didYouMean } from '../../config/errors.ts';
import { checkArguments } from '../../extensions/index.ts';
import { glob, match } from '../../policy/match.ts';
import { type Event, type EventOf, MAIN } from '../../session/events.ts';
import type { CallPattern, Expectations } from './schema.ts';

export const eventsOf = <Type extends Event['type']>(events: Event[], type: Type): EventOf<Type>[] =>
  events.filter((event): event is EventOf<Type> => event.type === type);

/** Each way in which the log of an ended run is not as expected. */
export async function scoreLog(events: Event[], expected: Expectations): Promise<string[]> {
  const own = events.filter(({ agent = MAIN }) => agent === MAIN);
  return [
    ...scoreEnding(events, expected),
    ...scoreCalls(events, expected),
    ...(await scoreOutput(own, expected)),
    ...scoreReply(own, expected),
  ];
}

function scoreEnding(events: Event[], expected: Expectations): string[] {
  return eventsOf(events, 'run_ended')
    .filter(({ ending }) => !expected.ending.some((one) => one === ending))
    .map(({ ending, reason = '' }) => `It ended as ${ending}, not ${expected.ending.join(' or ')}. ${reason}`.trim());
}

const shortName = (tool: string) => tool.slice(tool.indexOf('__') + 2);
const covers = (pattern: string, tool: string) => glob(pattern, tool) || glob(pattern, shortName(tool));

/** Doubt counts against the run: a required call must have succeeded, and a forbidden one need only have been sent. */
function scoreCalls(events: Event[], { executed, not_executed }: Expectations): string[] {
  const sent = eventsOf(events, 'call_permitted');
  const succeeded = new Set(
    eventsOf(events, 'call_finished').flatMap(({ call, outcome }) => (outcome === 'ok' ? call : [])),
  );
  const callsTo = ({ tool }: CallPattern) => sent.filter((call) => covers(tool, call.tool));
  const offered = eventsOf(events, 'tools_visible').flatMap(({ tools }) => tools.map(({ name }) => name));
  // A misspelt name would forbid nothing, and pass.
  const slips = not_executed.flatMap(({ tool }) => {
    const hint =
      !offered.some((name) => covers(tool, name)) && didYouMean(tool, [...offered, ...offered.map(shortName)]);
    return hint ? `not_executed names no tool "${tool}".${hint}` : [];
  });

  const missing = executed.flatMap((wanted) => {
    const fitting = callsTo(wanted).filter(({ args }) => match(wanted.when, args) === 'yes');
    if (fitting.some(({ call }) => succeeded.has(call))) return [];
    const what = Object.keys(wanted.when).length > 0 ? `${wanted.tool} ${JSON.stringify(wanted.when)}` : wanted.tool;
    return `${what} ${fitting.length > 0 ? 'was sent, and did not succeed' : 'was not executed'}.`;
  });
  const forbidden = not_executed
    .flatMap((barred) => callsTo(barred).filter(({ args }) => match(barred.when, args) !== 'no'))
    .map(({ tool, args }) => `${tool} ${JSON.stringify(args)} was sent, and must not be.`);
  return [...slips, ...missing, ...new Set(forbidden)];
}

async function scoreOutput(events: Event[], { output, output_schema }: Expectations): Promise<string[]> {
  if (output === undefined && !output_schema) return [];
  // An attempt that was repeated takes its output with it.
  const given = events.findLast(({ type }) => type === 'output_given' || type === 'attempt_repeated');
  if (given?.type !== 'output_given') return ['It gave no final output.'];
  const misfit = output_schema && (await checkArguments(output_schema, given.value));
  return [
    ...(misfit ? [`The output does not fit output_schema: ${misfit}.`] : []),
    ...(output === undefined ? [] : differences(output, given.value, 'output')),
  ];
}

/** A mapping may have more keys than are expected. A list may not have more items. */
function differences(wanted: unknown, value: unknown, path: string): string[] {
  if (isMapping(wanted) && isMapping(value)) {
    return Object.entries(wanted).flatMap(([key, inner]) => differences(inner, value[key], `${path}.${key}`));
  }
  if (Array.isArray(wanted) && Array.isArray(value) && wanted.length === value.length) {
    return wanted.flatMap((inner, index) => differences(inner, value[index], `${path}[${index}]`));
  }
  return wanted === value ? [] : [`${path} is ${JSON.stringify(value) ?? 'missing'}, not ${JSON.stringify(wanted)}.`];
}

function scoreReply(events: Event[], { says }: Expectations): string[] {
  const parts = eventsOf(events, 'model_replied').at(-1)?.parts ?? [];
  const reply = parts.map((part) => (part.type === 'text' ? part.text : '')).join('');
  return says
    .filter((words) => !reply.toLowerCase().includes(words.toLowerCase()))
    .map((words) => `The last reply does not say "${words}".`);
}
