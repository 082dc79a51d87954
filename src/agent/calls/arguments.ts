import {
  findInexactNumber,
  inexactProblem,
  isInexactNumber,
  isMapping,
  isTooDeep,
  MAX_DEPTH,
  parseJsonKeepingDigits,
} from '../../common/json.ts';
import { holdsSecret } from '../../common/secret-references.ts';
import { checkValue, coerceArguments, type Tool } from '../../extensions/index.ts';
import type { Args } from '../../session/events.ts';

/** A call's arguments, unless the model wrote something other than a JSON object. */
export function parseToolArguments(input: string): Args | undefined {
  try {
    const args = parseJsonKeepingDigits(input.trim().replace(/^(null)?$/, '{}'));
    return isMapping(args) && !isTooDeep(args) ? args : undefined;
  } catch {
    return undefined;
  }
}

/** A number whose text would not come back from its value, such as 1.0. */
const LOSES_ITS_TEXT = /\d[.eE][\d+-]|-0\b/;

/**
 * The arguments as they will be sent, or why they cannot be. `numbersAsText` lets a number stand for an id that is text,
 * which is safe only where `input` is just as its author wrote it. `unchecked` names what is left to the server.
 */
export async function readArguments(
  input: string,
  { inputSchema, complete = (args) => args }: Pick<Tool, 'inputSchema' | 'complete'>,
  numbersAsText: boolean,
): Promise<{ args: Args; unchecked?: string[] } | { problem: string }> {
  const args = parseToolArguments(input);
  if (!args) return { problem: `they must be one JSON object, nested at most ${MAX_DEPTH} levels deep` };
  const schema = holdsSecret(input) ? leavingSecretsOpen(inputSchema, args) : inputSchema;
  const inexact = findInexactNumber(input);
  if (inexact) return { problem: inexactProblem(inexact) };
  const { problem, unchecked, errors } = await checkValue(schema, args);
  if (!problem) return { args: complete(args), unchecked };
  if (errors.length === 0) return { problem };
  const outsideStrings = input.replace(/\\./g, '').replace(/"[^"]*"/g, '');
  const coerced = await coerceArguments(schema, args, numbersAsText && !LOSES_ITS_TEXT.test(outsideStrings));
  if (coerced) return { args: complete(coerced), unchecked };
  // A step gets such a number as text, and "must be integer" alone would not say why.
  const asText = /must be (integer|number)/.test(problem) && input.split('"').find(isInexactNumber);
  return { problem: asText ? `${problem}. ${asText} is too long to be sent exactly as a number.` : problem };
}

/** An argument that holds a secret can be checked only with its value in place. */
function leavingSecretsOpen(schema: Tool['inputSchema'], args: Args): Tool['inputSchema'] {
  if (!isMapping(schema.properties)) return schema;
  const properties = Object.entries(schema.properties).map(([key, one]) => [key, holdsSecret(args[key]) ? {} : one]);
  return { ...schema, properties: Object.fromEntries(properties) };
}
