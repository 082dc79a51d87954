// JavaScript's own engine backtracks, and one short value can keep a pattern such as `^(\w+-?)+$` busy for years.

import { createRequire } from 'node:module';
import type { RE2JS } from 're2js';
import { withTimeLimit } from './event-loop.ts';

const MAX_MATCH_MS = 200;

export interface Matcher {
  /** Throws a TimeLimitError when it cannot tell in time. */
  test(text: string): boolean;
  toString(): string;
}

/** RE2 takes linear time, and reads most patterns as JavaScript does. Any other, such as one with look-around, gets a deadline. */
export function boundedMatcher(pattern: RegExp): Matcher {
  const linear = inLinearTime(pattern.source);
  return {
    test: (text) =>
      linear && !READ_OTHERWISE.test(text) ? linear.matcher(text).find() : testWithTimeLimit(pattern, text),
    toString: () => String(pattern),
  };
}

/** The characters that `\s` or `.` treats otherwise in RE2. */
const READ_OTHERWISE = /[^\S \t\n]/;

function inLinearTime(source: string): RE2JS | undefined {
  // RE2 takes a `]` at the start of a class as a member, and `\1` for an octal.
  if (/\[\^?\]|\[:|\\[1-9AzQ]/.test(source)) return undefined;
  // Loaded with the first pattern, and not at every start.
  const engine: typeof RE2JS = createRequire(import.meta.url)('re2js').RE2JS;
  try {
    return engine.compile(engine.translateRegExp(source));
  } catch {
    return undefined;
  }
}

const testWithTimeLimit = (pattern: RegExp, text: string) =>
  withTimeLimit(MAX_MATCH_MS, `takes over ${MAX_MATCH_MS} ms to check against the pattern ${pattern.source}`, () =>
    pattern.test(text),
  );
