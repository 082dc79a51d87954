import nunjucks from 'nunjucks';
import { isInexactNumber, withinDepth } from '../../common/json.ts';
import { parseJsonAsWritten, stringifyAsWritten } from '../../common/written-numbers.ts';
import { didYouMean, messageOf } from '../../config/errors.ts';
import { comparable, compare, isMapping, isTrue, member, plain, printed, testable, toList, toText } from './data.ts';
import { DATE_ARGUMENTS, formatDate } from './date.ts';
import { calculate, wholeNumber, writtenNumber } from './numbers.ts';

export type Filter = (value: unknown, ...args: unknown[]) => unknown;

const builtin = new nunjucks.Environment([]);

/** A filter of nunjucks, handed the type that it assumes. */
const fromNunjucks = (name: string, convert: (value: unknown) => unknown): [string, Filter] => [
  name,
  (value, ...args) => builtin.getFilter(name).call({ env: builtin }, convert(value), ...args.map(plain)),
];

/** None of these changes the digits of a whole number, however many it has. */
function numeric(name: string): [string, Filter] {
  const [, filter] = fromNunjucks(name, plain);
  return [
    name,
    (value, ...args) => {
      const text = toText(value).trim();
      const base = name === 'int' ? Number(args[1] ?? 10) : 10;
      const isLong = Math.abs(Number(text)) > Number.MAX_SAFE_INTEGER;
      const keepsDigits = isLong && base === 10 && !(name === 'round' && Number(args[0]) < 0);
      if (keepsDigits && (wholeNumber(text) !== undefined || !isInexactNumber(text)))
        return writtenNumber(name === 'abs' ? text.replace(/^-/, '') : text);
      const result = filter(value, ...args);
      if (Math.abs(Number(result)) > Number.MAX_SAFE_INTEGER)
        throw new Error(`${text.slice(0, 40)} is too long for "${name}" to be exact.`);
      return result;
    },
  ];
}

/** nunjucks marks named arguments with the key `__keywords`, which data from outside can have too. */
const namedArguments = new WeakSet<object>();

export const markAsNamed: Filter = (value) => {
  namedArguments.add(value as object);
  return value;
};

/** Lets arguments be given by position or by name. The named ones come as a last, marked, object. */
function named(names: string[], filter: Filter): Filter {
  return (value, ...args) => {
    const keywords = namedArguments.has(args.at(-1) as object) ? args.pop() : undefined;
    return filter(value, ...names.map((name, index) => (index < args.length ? args[index] : member(keywords, name))));
  };
}

const attribute = (item: unknown, path: unknown) =>
  path === undefined ? item : toText(path).split('.').reduce(member, item);

const sorted = (value: unknown, path?: unknown) =>
  toList(value)
    .map((item) => ({ item, key: comparable(attribute(item, path)) }))
    .sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key))
    .map(({ item }) => item);

/** A test of `selectattr` and `rejectattr`. */
export function attributeTestNamed(test: unknown): (value: unknown, operand: unknown) => boolean {
  if (test === undefined) return isTrue;
  if (test === 'defined') return (value) => value !== undefined;
  const operator = member({ equalto: '==', eq: '==', ne: '!=', lt: '<', le: '<=', gt: '>', ge: '>=' }, test) ?? test;
  if (!/^([=!]=|[<>]=?)$/.test(toText(operator)))
    throw new Error(`unknown test "${toText(test)}". Use eq, ne, lt or gt.`);
  return (value, operand) => compare(value, toText(operator), operand);
}

/** Throws unless nunjucks has this test, for `value is NAME`. */
export function checkIsTest(name: string): void {
  try {
    (builtin as unknown as { getTest(name: string): unknown }).getTest(name);
  } catch {
    throw new Error(
      `unknown test "${name}". Use defined, none, number, string, mapping or iterable, or compare with ==.`,
    );
  }
}

const keepWhere =
  (wanted: boolean): Filter =>
  (value, path, test, operand) =>
    toList(value).filter((item) => attributeTestNamed(test)(attribute(item, path), operand) === wanted);

/** As `equals` has it, text is the same as any value that prints as it. */
function unique(value: unknown): unknown[] {
  const seen = new Set<string>();
  return toList(value).filter((item) => seen.size < seen.add(toText(plain(item))).size);
}

function fromJson(text: string): unknown {
  try {
    return withinDepth(parseJsonAsWritten(text));
  } catch (error) {
    throw new Error(`fromjson was given text that is not JSON: ${messageOf(error)}`);
  }
}

const fallback = named(['default_value', 'boolean'], (value, other, whenFalse) =>
  testable(value) === undefined || (whenFalse && !isTrue(value)) ? (other ?? '') : value,
);

export const FILTERS: Record<string, Filter> = {
  ...Object.fromEntries([
    ...['capitalize', 'lower', 'title', 'truncate', 'upper', 'urlencode', 'wordcount'].map((name) =>
      fromNunjucks(name, toText),
    ),
    ...['batch', 'first', 'last', 'list'].map((name) => fromNunjucks(name, toList)),
    ...['dictsort', 'reverse'].map((name) =>
      fromNunjucks(name, (value) => (typeof value === 'string' ? toText(value) : plain(value))),
    ),
    ...['abs', 'float', 'int', 'round'].map(numeric),
  ]),
  default: fallback,
  d: fallback,
  bool: isTrue,
  date: named(DATE_ARGUMENTS, formatDate),
  string: printed,
  trim: (value) => toText(value).trim(),
  safe: (value) => value,
  escape: (value) => String(builtin.getFilter('escape')(toText(value))),
  tojson: named(['indent'], (value, width) => toText(stringifyAsWritten(value ?? null, Number(width ?? 0)))),
  fromjson: (value) => (value === undefined ? undefined : fromJson(toText(value))),
  length: (value) => toList(value).length,
  count: (value) => toList(value).length,
  replace: (value, old, replacement) => toText(value).split(toText(old)).join(toText(replacement)),
  split: (value, by) => (by === undefined ? (toText(value).match(/\S+/g) ?? []) : toText(value).split(toText(by))),
  lines: (value) =>
    toText(value)
      .replace(/\r?\n$/, '')
      .split(/\r?\n/),
  indent: named(['width', 'first'], (value, width, first) =>
    toText(value)
      .replace(/\r?\n$/, '')
      .split('\n')
      .map((line, index) => (line && (index > 0 || first) ? ' '.repeat(Number(width ?? 4)) + line : line))
      .join('\n'),
  ),
  join: named(['d', 'attribute'], (value, between, path) =>
    toList(value)
      .map((item) => toText(attribute(item, path)))
      .join(toText(between)),
  ),
  map: named(['filter', 'attribute'], (value, name, path) =>
    toList(value).map((item) => (name === undefined ? attribute(item, path) : filterNamed(toText(name))(item))),
  ),
  items: (value) => (isMapping(value) ? Object.entries(value) : []),
  sort: named(['reverse', 'attribute'], (value, reverse, path) =>
    reverse ? sorted(value, path).reverse() : sorted(value, path),
  ),
  min: (value) => sorted(value).at(0),
  max: (value) => sorted(value).at(-1),
  sum: named(['attribute'], (value, path) =>
    toList(value).reduce((total, item) => calculate('Add', total, attribute(item, path)), 0),
  ),
  unique,
  selectattr: keepWhere(true),
  rejectattr: keepWhere(false),
};

export function filterNamed(name: string): Filter {
  if (Object.hasOwn(FILTERS, name)) return FILTERS[name] as Filter;
  throw new Error(`unknown filter "${name}".${didYouMean(name, Object.keys(FILTERS)) || ' Remove it.'}`);
}
