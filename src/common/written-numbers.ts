// JavaScript reads 1.30 as 1.3, and rounds a long id. These functions carry a number's own text through templates.
import { randomUUID } from 'node:crypto';
import { isInexactNumber, replaceNumbers } from './json.ts';

/** Counts as its amount, and prints as its text. */
export class WrittenNumber extends Number {
  readonly #text: string;

  constructor(text: string) {
    super(text);
    this.#text = text;
  }

  override toString(): string {
    return this.#text;
  }

  /** As plain data. One that would be rounded is its text. */
  toJSON(): number | string {
    return isInexactNumber(this.#text) ? this.#text : this.valueOf();
  }
}

/** One that was read from JSON, which leaves no doubt that a number is meant. */
export class JsonNumber extends WrittenNumber {}

export const isJsonNumber = (text: string): boolean => /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i.test(text);

export const wouldBeRespelt = (text: string): boolean => String(Number(text)) !== text;

/** Marks the strings that stand for numbers while JSON is read or written. It never leaves this file, so no text can hold it. */
const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}([^"]*)"`, 'g');

/** As `JSON.parse`, but each number prints as it was written. */
export function parseJsonAsWritten(json: string): unknown {
  const parsed = JSON.parse(json);
  const marked = replaceNumbers(json, (text) => (wouldBeRespelt(text) ? `"${MARK}${text}"` : text));
  if (marked === json) return parsed;
  const root = [JSON.parse(marked)];
  // With no recursion, since nothing has checked the depth yet.
  for (const open: object[] = [root]; open.length > 0; ) {
    const holder = open.pop() as Record<string, unknown>;
    for (const [key, value] of Object.entries(holder)) {
      if (typeof value === 'object' && value) open.push(value);
      else if (typeof value === 'string' && value.startsWith(MARK))
        holder[key] = new JsonNumber(value.slice(MARK.length));
    }
  }
  return root[0];
}

/** As `JSON.stringify`, but each number is as it was written, where JSON allows that. */
export function stringifyAsWritten(data: unknown, indent?: number): string {
  function mark(this: Record<string, unknown>, key: string, value: unknown) {
    const given = this[key];
    return given instanceof WrittenNumber && isJsonNumber(`${given}`) ? MARK + given.toString() : value;
  }
  return JSON.stringify(data, mark, indent)?.replace(MARKED, '$1');
}

/** A copy of JSON data, with each written number changed. */
export function mapWrittenNumbers(data: unknown, change: (number: WrittenNumber) => unknown): unknown {
  if (data instanceof WrittenNumber) return change(data);
  if (typeof data !== 'object' || !data) return data;
  if (Array.isArray(data)) return data.map((item) => mapWrittenNumbers(item, change) ?? null);
  const entries = Object.entries(data).map(([key, value]) => [key, mapWrittenNumbers(value, change)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
