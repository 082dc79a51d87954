import {
  findInexactNumber,
  inexactProblem,
  isInexactNumber,
  isMapping,
  parseJsonKeepingDigits,
} from '../common/json.ts';
import { checkArguments, type JsonSchema } from '../extensions/index.ts';
import type { Args } from '../session/events.ts';

/** A call's arguments, unless the model wrote something other than a JSON object. */
export function parseToolArguments(input: string): Args | undefined {
  try {
    const args = parseJsonKeepingDigits(input.trim() || '{}');
    return isMapping(args) ? args : undefined;
  } catch {
    return undefined;
  }
}

/** The arguments as they will be sent, or why they cannot be. */
export async function readArguments(input: string, schema: JsonSchema): Promise<{ args: Args } | { problem: string }> {
  const args = parseToolArguments(input);
  if (!args) return { problem: 'they must be one JSON object' };
  const inexact = findInexactNumber(input);
  if (inexact) return { problem: inexactProblem(inexact) };
  const problem = await checkArguments(schema, args);
  if (!problem) return { args };
  // A step gets such a number as text, and "must be integer" alone would not say why.
  const asText = /must be (integer|number)/.test(problem) && input.split('"').find(isInexactNumber);
  return { problem: asText ? `${problem}. ${asText} is too long to be sent exactly as a number.` : problem };
}
