// A secret value is stored once, encrypted. Everywhere else a reference stands for it, which reads `‹secret from new›`.
// What it refers to is spelt in Unicode's noncharacters, which exist for a program's own use. Masking removes those, however
// a text was cut, so nobody outside ever sees a reference that would work.
import { parseJsonAsWritten, stringifyAsWritten } from './written-numbers.ts';

export interface SecretReference {
  /** The step, tool or parameter that it came from, for people. */
  from: string;
  /** Of the stored value. Absent in a plan, for a step that has not run yet. */
  id?: string;
  /** The `addressKey` of that step. */
  step?: string;
  /** To the part of the value that is meant. */
  path: (string | number)[];
}

const FIRST_MARK = 0xfdd0;
/** It follows a mask that stands, in a stored result, for a credential that was left out. */
export const LEFT_OUT_MARK = '\uFDE0';
const MARKS = /[\uFDD0-\uFDE0]+/g;
const REFERENCE = /‹secret from ([^‹›\uFDD0-\uFDDF]*)([\uFDD0-\uFDDF]+)›/g;

export function writeReference({ from, id, step, path }: SecretReference): string {
  const hex = Buffer.from(JSON.stringify([id, step, ...path])).toString('hex');
  const marks = hex.replace(/./g, (digit) => String.fromCharCode(FIRST_MARK + Number.parseInt(digit, 16)));
  return `‹secret from ${from.replace(/[‹›]/g, '')}${marks}›`;
}

function readReference(from: string, marks: string): SecretReference | undefined {
  const hex = marks.replace(/./g, (mark) => (mark.charCodeAt(0) - FIRST_MARK).toString(16));
  try {
    const [id, step, ...path] = JSON.parse(Buffer.from(hex, 'hex').toString());
    return { from, id: id ?? undefined, step: step ?? undefined, path };
  } catch {
    return undefined;
  }
}

/** A text as its references, and the text between them. */
export function splitAtReferences(text: string): (string | SecretReference)[] {
  const parts: (string | SecretReference)[] = [];
  let at = 0;
  for (const { 0: written, 1: from = '', 2: marks = '', index } of text.matchAll(REFERENCE)) {
    const reference = readReference(from, marks);
    if (!reference) continue;
    parts.push(text.slice(at, index), reference);
    at = index + written.length;
  }
  return [...parts, text.slice(at)].filter((part) => part !== '');
}

export const replaceReferences = (text: string, replace: (reference: SecretReference) => string): string =>
  splitAtReferences(text)
    .map((part) => (typeof part === 'string' ? part : replace(part)))
    .join('');

/** Those in a text, or anywhere in JSON data. */
export function referencesIn(data: unknown): SecretReference[] {
  const text = typeof data === 'string' ? data : (JSON.stringify(data) ?? '');
  return text.includes('‹') ? splitAtReferences(text).filter((part) => typeof part !== 'string') : [];
}

export const holdsSecret = (data: unknown): boolean => referencesIn(data).length > 0;

/** The reference that a value is, if it is nothing else. */
export function asReference(value: unknown): SecretReference | undefined {
  const [only, ...more] = typeof value === 'string' && value.startsWith('‹') ? splitAtReferences(value) : [];
  return typeof only === 'object' && more.length === 0 ? only : undefined;
}

/** Leaves of each reference only the words, which are then text like any other. */
export const withoutMarks = (text: string): string => text.replace(MARKS, '');

export const withPlainLabels = <T>(data: T): T =>
  holdsSecret(data) ? (parseJsonAsWritten(withoutMarks(stringifyAsWritten(data))) as T) : data;

/** A reference to a part of what another refers to. */
export const referenceTo = (whole: SecretReference, key: string | number): string =>
  writeReference({ ...whole, path: [...whole.path, key] });
