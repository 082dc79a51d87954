// JavaScript rounds a long number as it reads it, and an id that is rounded is another id.

export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Number);

export const mapValues = <From, To>(
  mapping: Record<string, From>,
  change: (value: From, key: string) => To,
): Record<string, To> => Object.fromEntries(Object.entries(mapping).map(([key, value]) => [key, change(value, key)]));

export const MAX_DEPTH = 64;

export const isTooDeep = (value: unknown, room = MAX_DEPTH): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (room === 0 || Object.values(value).some((inner) => isTooDeep(inner, room - 1)));

/** For what is only read, and need not be refused. A schema takes two levels for each of a value's. */
const MAX_READ_DEPTH = 2 * MAX_DEPTH;

/** Puts a note in place of each part that is nested too deep, and drops each field that is undefined. It makes no copy. */
export function withinDepth(value: unknown, room = MAX_READ_DEPTH): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (room === 0) return `(left out: nested over ${MAX_READ_DEPTH} levels deep)`;
  const fields = value as Record<string | number, unknown>;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    if (fields[key] === undefined) delete fields[key];
    else if (typeof fields[key] === 'object') fields[key] = withinDepth(fields[key], room - 1);
  }
  return value;
}

/** JSON that is longer is passed on as text, and not read as data. */
export const MAX_DATA_TEXT = 4_000_000;

const DECIMAL = /^[+-]?(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;

/** Only 16 digits or a huge exponent can be too much, so most texts need no closer look. */
const SUSPECT = /[\d.]{16}|[\d.]e[+-]?\d{3}/i;

/** The digits that matter and their place, which are equal for all ways to write one amount. */
function amountOf(text: string): string | undefined {
  const [matched, whole = '', fraction = '', exponent = '0'] = DECIMAL.exec(text) ?? [];
  const digits = whole + fraction;
  const first = digits.search(/[1-9]/);
  if (first < 0) return matched && '0';
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return `${digits.slice(first, end)}e${Number(exponent) + whole.length - first}`;
}

/** Whether `text` is a number that would come out as another, if it were read and written again. */
export function isInexactNumber(text: string): boolean {
  const amount = SUSPECT.test(text) ? amountOf(text) : undefined;
  return amount !== undefined && amount !== amountOf(String(Number(text)));
}

export const inexactProblem = (text: string): string =>
  `${text.slice(0, 40)} cannot be kept exactly as a number, and would become ${Number(text)}. Give it as text, if it is an id.`;

/** Replaces each number that stands outside a string. */
export function replaceNumbers(json: string, replace: (number: string) => string): string {
  let inString = false;
  return json.replace(/\\.|"|-?\d[\d.e+-]*/gi, (token) => {
    if (token === '"') inString = !inString;
    return !inString && token !== '"' ? replace(token) : token;
  });
}

export const replaceInexactNumbers = (json: string, replace: (number: string) => string): string =>
  SUSPECT.test(json) ? replaceNumbers(json, (number) => (isInexactNumber(number) ? replace(number) : number)) : json;

/** For data that is only read: a number that cannot be kept exactly becomes its text. */
export const parseJsonKeepingDigits = (json: string): unknown =>
  JSON.parse(replaceInexactNumbers(json, (number) => `"${number}"`));

/** For what will be sent on, where text in place of a number would be a change too. */
export function findInexactNumber(json: string): string | undefined {
  let first: string | undefined;
  replaceInexactNumbers(json, (number) => {
    first ??= number;
    return number;
  });
  return first;
}
