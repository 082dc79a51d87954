// Gemini sends a call's arguments as JSON values, where others send text, so its package would round a long number.
// Such a number passes the package as a marked string, and the gate then gets its digits.
import { replaceInexactNumbers } from '../../common/json.ts';
import { rewritingJson } from '../../common/json-responses.ts';

export const markingNumbers = (send: typeof fetch) =>
  rewritingJson(
    (json) =>
      json.includes('"functionCall"') ? replaceInexactNumbers(json, (digits) => `"\\u0000number ${digits}"`) : json,
    send,
  );

export const withMarkedNumbers = (input: string): string => input.replace(/"\\u0000number ([\d.eE+-]+)"/g, '$1');
