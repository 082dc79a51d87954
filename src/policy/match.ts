// Doubt counts against the call: it makes a rule that restricts match, and a rule that allows not match.
import { isDeepStrictEqual } from 'node:util';
import { isMapping } from '../common/json.ts';
import { holdsSecret } from '../common/secret-references.ts';

/** `unsure`: the argument is missing, holds a secret, or differs only in letter case, outer spaces or type. */
export type Match = 'yes' | 'unsure' | 'no';

const RANK: Match[] = ['no', 'unsure', 'yes'];
const all = (matches: Match[]) => RANK.find((rank) => matches.includes(rank)) ?? 'yes';
const any = (matches: Match[]) => RANK.findLast((rank) => matches.includes(rank)) ?? 'no';
const OPPOSITE = { yes: 'no', unsure: 'unsure', no: 'yes' } as const;

const BOUNDS: Record<string, (value: number, bound: number) => boolean> = {
  gt: (value, bound) => value > bound,
  gte: (value, bound) => value >= bound,
  lt: (value, bound) => value < bound,
  lte: (value, bound) => value <= bound,
};

export const OPERATORS = [...Object.keys(BOUNDS), 'not', 'present'];

/** What a shell reads as "and then do this too". */
const CHAINING = /[;&|`<>\n\r]|\$\(/;

/** Whether `text` fits `pattern`, in which `*` stands for any run of characters. */
export function glob(pattern: string, text: string): boolean {
  if (!pattern.includes('*')) return text === pattern;
  const [first = '', ...rest] = pattern.split('*');
  const last = rest.pop() ?? '';
  if (!text.startsWith(first)) return false;
  let from = first.length;
  for (const part of rest) {
    const found = text.indexOf(part, from);
    if (found < 0) return false;
    from = found + part.length;
  }
  return text.length - last.length >= from && text.endsWith(last);
}

/** Matches a value against a rule's `when`, or any part of it. */
export function match(wanted: unknown, value: unknown): Match {
  if (isMapping(wanted)) return all(Object.entries(wanted).map(([key, inner]) => matchEntry(key, inner, value)));
  return eachOf(value, (item) =>
    Array.isArray(wanted) ? any(wanted.map((one) => match(one, item))) : matchScalar(wanted, item),
  );
}

/** Whether a value that meets `narrow` is sure to meet `wide`, in a rule that restricts. */
export function implies(narrow: unknown, wide: unknown): boolean {
  const isPlainValue = (value: unknown) => !isMapping(value) && !JSON.stringify(value).includes('*');
  const values = Array.isArray(narrow) ? narrow : [narrow];
  return isDeepStrictEqual(narrow, wide) || values.every((one) => match(wide, one) !== 'no' && isPlainValue(one));
}

/** A value that is one plain word, in lower case. Two such values match only if this is the same for both. */
export const wordOf = (value: unknown): string | undefined =>
  typeof value === 'string' && /^[\w.:@/-]+$/.test(value) ? value.toLowerCase() : undefined;

/** A list of values is sure to match only if all of them do, and sure not to only if none does. */
function eachOf(value: unknown, test: (item: unknown) => Match): Match {
  if (!Array.isArray(value)) return test(value);
  const matches = new Set(value.map((item) => eachOf(item, test)));
  return matches.size === 1 ? all([...matches]) : 'unsure';
}

function matchEntry(key: string, wanted: unknown, value: unknown): Match {
  if (key === 'present') return (value !== undefined && value !== null) === wanted ? 'yes' : 'no';
  if (key === 'not') {
    const opposite = OPPOSITE[match(wanted, value)];
    return opposite === 'yes' && typeof value === 'string' && CHAINING.test(value) ? 'unsure' : opposite;
  }
  const within = Object.hasOwn(BOUNDS, key) ? BOUNDS[key] : undefined;
  return eachOf(value, (item) => {
    if (!within) return matchField(key, wanted, item);
    if (typeof item !== 'number') return 'unsure';
    return within(item, Number(wanted)) ? 'yes' : 'no';
  });
}

function matchField(path: string, wanted: unknown, value: unknown): Match {
  // Text where a mapping belongs may be that mapping as JSON.
  if (!isMapping(value)) return value === undefined ? match(wanted, undefined) : 'unsure';
  const [head = '', ...rest] = Object.hasOwn(value, path) ? [path] : path.split('.');
  // With both `a.b` and `a: { b }` in the call, either may be the one that the server reads.
  const [outer = '', ...below] = path.split('.');
  const spellings = [loose(path), loose(outer)];
  const otherSpellings = Object.keys(value).filter((key) => key !== head && spellings.includes(loose(key)));
  const inner = rest.length > 0 ? { [rest.join('.')]: wanted } : wanted;
  // Some servers read keys in any letter case, so a second spelling may be the one that counts.
  if (otherSpellings.some((key) => loose(key) === loose(head) || rest.length > 0 || reaches(value[key], below)))
    return 'unsure';
  return match(inner, Object.hasOwn(value, head) ? value[head] : undefined);
}

const reaches = (value: unknown, path: string[]) => matchField(path.join('.'), { present: true }, value) !== 'no';

/**
 * Makes texts equal that any language's comparison without case takes for equal: Go reads `ſ` as `s`, Java `İ` and `ı`
 * as `i`, and Python `ß` as `ss`.
 */
export const foldCase = (text: string): string =>
  /^[ -~]*$/.test(text)
    ? text.toLowerCase()
    : text.normalize('NFKC').toLowerCase().toUpperCase().toLowerCase().replaceAll('i\u0307', 'i');

const loose = (value: unknown) => foldCase(String(value)).trim();

/** To a shell, `flush.sh 'prod'` is `flush.sh prod`. */
const unquoted = (text: string) => text.replace(/['"\\]/g, '');

function matchScalar(wanted: unknown, value: unknown): Match {
  if (value === wanted) return 'yes';
  if (value === undefined || typeof value === 'object' || holdsSecret(value)) return 'unsure';
  // `/tmp/../etc` is not where it seems to be.
  if (String(wanted).includes('*') && /(^|[\s/])\.\.([\s/]|$)/.test(String(value))) return 'unsure';
  if (typeof wanted === 'string' && typeof value === 'string' && glob(wanted, value)) {
    // `git status*` says nothing of what `git status; …` goes on to do.
    return CHAINING.test(value) ? 'unsure' : 'yes';
  }
  const pattern = unquoted(loose(wanted));
  const text = String(value);
  const commands = CHAINING.test(text) ? [text, ...new Set(text.split(CHAINING))] : [text];
  return commands.some((command) => glob(pattern, unquoted(loose(command)))) ? 'unsure' : 'no';
}
