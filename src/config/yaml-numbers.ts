// YAML reads the version 1.30 as 1.3, and the account 012345678901 without its zero. These functions keep the spelling.

import type { Scalar } from 'yaml';
import { isInexactNumber } from '../common/json.ts';
import { isJsonNumber } from '../common/written-numbers.ts';

/** A number that would be written otherwise, if it were read and written again. */
export interface SpelledNumber {
  text: string;
  number: number;
}

const SCHEMA = /^(json_schema|output_schema|inputSchema|outputSchema)$/;
const SCHEMA_BOUND = /^((exclusiveM|m)(in|ax)imum|(min|max)(Length|Items))$/;
const RULE_BOUND = /^[gl]te?$/;

export function spelledNumber({ value, source, tag }: Scalar): SpelledNumber | undefined {
  const isSpelled = typeof value === 'number' && source !== undefined && source !== JSON.stringify(value);
  // `!!float 1.30` says that the number is meant.
  return isSpelled && !(tag && isExact({ text: source, number: value })) ? { text: source, number: value } : undefined;
}

/** Whether JSON can hold its amount. One that it cannot hold is text wherever it stands. */
export const isExact = ({ text, number }: SpelledNumber): boolean =>
  Number.isFinite(number) && !isInexactNumber(/^0[ox]/.test(text) ? String(BigInt(text)) : text);

/** Whether only its amount counts, under these keys. A bound is only compared with, and is often the largest 64-bit number. */
export function isAmount(spelled: SpelledNumber, keys: string[]): boolean {
  const last = keys.at(-1) ?? '';
  if (keys.some((key) => SCHEMA.test(key))) return SCHEMA_BOUND.test(last) || isExact(spelled);
  return keys.includes('when') && RULE_BOUND.test(last);
}

export const unclearNumberProblem = ({ text, number }: SpelledNumber): string =>
  `YAML reads ${text} as the number ${number}. Write "${text}" in quotes to keep it as it is, or write ${number}.`;

const REQUEST_BODY = /(^|\.)extensions\.[^.]+\.tools\.[^.]+\.http\.json(\.|$)/;

/** In a request's `json`, a number that is too long for JavaScript becomes the template that sends its digits as a number. */
export const asSentInBody = (spelled: SpelledNumber, dottedPath: string): string | undefined =>
  REQUEST_BODY.test(dottedPath) && !isExact(spelled) && isJsonNumber(spelled.text)
    ? `{{ "${spelled.text}" | fromjson }}`
    : undefined;
