import { isMapping } from '../common/json.ts';
import { clipAtWord } from '../common/text.ts';
import { formatTime } from '../config/duration.ts';
import { ANYTHING_READ, type Args, type FreezePeriod, OUTSIDE, type Source } from '../session/events.ts';
import { match, OPERATORS } from './match.ts';

// The longer wordings of conditions.ts, for people who have never seen skein.yaml.

const BOUNDS: Record<string, string> = { gt: 'over', gte: 'at least', lt: 'under', lte: 'at most' };

/** Such as `when environment is production`. */
export function whenInWords(when: Args): string {
  const parts = clauses(when, '');
  return parts.length > 0 ? `when ${parts.join(' and ')}` : '';
}

const MAX_SOURCES = 3;

export function sourcesInWords(sources: Source[]): string | undefined {
  if (sources.some(({ name }) => name === ANYTHING_READ)) return 'Skein cannot know what its caller has read.';
  const names = sources.slice(0, MAX_SOURCES).map(({ name, detail }) => {
    const what = name === OUTSIDE ? 'outside text' : name;
    return detail ? `${what} (${detail})` : what;
  });
  const more = sources.length > MAX_SOURCES ? ` and ${sources.length - MAX_SOURCES} more` : '';
  return sources.length > 0 ? `This thread has read ${names.join(', ')}${more}.` : undefined;
}

function clauses(wanted: unknown, path: string): string[] {
  if (!isMapping(wanted)) return [`${path} is ${valuesInWords(wanted)}`];
  return Object.entries(wanted).flatMap(([key, inner]) => {
    if (key === 'present') return `${path} is ${inner ? 'given' : 'not given'}`;
    if (Object.hasOwn(BOUNDS, key)) return `${path} is ${BOUNDS[key]} ${inner}`;
    if (key !== 'not') return clauses(inner, path ? `${path}.${key}` : key);
    return isMapping(inner)
      ? `it is not so that ${clauses(inner, path).join(' and ')}`
      : `${path} is not ${valuesInWords(inner)}`;
  });
}

const valuesInWords = (wanted: unknown) =>
  [wanted]
    .flat()
    .map((one) => (typeof one !== 'string' ? JSON.stringify(one) : one.includes('*') ? `like ${one}` : one))
    .join(' or ');

/** Why a rule that restricts a call holds, when that is only because it cannot be ruled out. */
export function doubtInWords(when: Args, args: Args): string | undefined {
  if (match(when, args) !== 'unsure') return undefined;
  const paths = doubtfulPaths(when, [], args);
  const missing = paths.filter(({ isMissing }) => isMissing);
  const names = (missing.length > 0 ? missing : paths).map(({ name }) => name);
  const subject =
    names.length > 1 ? `The arguments ${names.join(' and ')} are` : `The argument ${names[0] ?? 'that it names'} is`;
  return `${subject} ${missing.length > 0 ? 'missing' : 'not written just as the rule has it'}, which counts as a match.`;
}

function doubtfulPaths(wanted: unknown, path: string[], args: Args): { name: string; isMissing: boolean }[] {
  const entries = isMapping(wanted) ? Object.entries(wanted) : [];
  if (entries.length > 0 && entries.every(([key]) => !OPERATORS.includes(key)))
    return entries.flatMap(([key, inner]) => doubtfulPaths(inner, [...path, key], args));
  const at = (condition: unknown) =>
    match(
      path.reduceRight((inner, key) => ({ [key]: inner }), condition),
      args,
    );
  if (path.length === 0 || at(wanted) !== 'unsure') return [];
  return [{ name: path.join('.'), isMissing: at({ present: false }) === 'yes' }];
}

export function freezeInWords(name: string, periods: FreezePeriod[] = []): string {
  const period = periods.find((one) => one.name === name);
  const isOn = `The freeze ${name} is on.`;
  if (!period) return isOn;
  const { since, until, by, reason } = period;
  if (!by) return `${isOn} It is on the calendar from ${formatTime(since)} until ${formatTime(until)}.`;
  const why = reason ? `: ${JSON.stringify(clipAtWord(reason, 200))}` : '';
  return `${isOn} It lasts until ${formatTime(until)}. ${by.name} started it${why}.`;
}
