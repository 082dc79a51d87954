// Stored data has lost the spelling of its numbers, which the text that it was read from still has.

import { MAX_DATA_TEXT } from '../../common/json.ts';
import { parseJsonAsWritten } from '../../common/written-numbers.ts';
import { InputError } from '../../config/errors.ts';

const known = new WeakMap<object, unknown>();

/** `data` with its numbers as they were written, if `readText` gives its JSON. That gives nothing while the text is not read in. */
export function dataAsWritten(data: unknown, readText: () => unknown): unknown {
  if (data === undefined || data === null) return data;
  if (typeof data === 'object' && known.has(data)) return known.get(data);
  try {
    const text = readText();
    if (typeof text !== 'string') return data;
    const written = reread(text, data);
    if (typeof data === 'object') known.set(data, written);
    return written;
  } catch (error) {
    // The data can be whole where the text is not.
    if (error instanceof InputError) return data;
    throw error;
  }
}

function reread(text: string, data: unknown): unknown {
  if (text.length > MAX_DATA_TEXT) return data;
  try {
    // An HTTP tool's error begins with its status.
    const written = parseJsonAsWritten(text.replace(/^HTTP \d+\. /, ''));
    return JSON.stringify(written) === JSON.stringify(data) ? written : data;
  } catch {
    return data;
  }
}
