import { distance } from 'fastest-levenshtein';

/** Something a person wrote or typed is wrong. The message says where and how to fix it, and is shown with no stack. */
export class InputError extends Error {
  override name = 'InputError';
}

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return typeof error === 'string' ? error : JSON.stringify(error);
  // `fetch failed` alone names no cause.
  const cause = error.cause instanceof Error ? messageOf(error.cause) : '';
  return error.message.includes(cause) ? error.message : `${error.message}: ${cause}`;
}

/** ` Did you mean "x"?` when one of `known` is near `typed`; otherwise nothing. */
export function didYouMean(typed: string, known: Iterable<string>): string {
  const word = typed.slice(0, 100).toLowerCase();
  const [nearest] = [...known]
    .map((name) => ({ name, edits: edits(word, name.toLowerCase()) }))
    .filter(
      ({ name, edits }) => edits <= Math.min(word.length <= 4 ? 1 : Math.max(2, word.length / 3), name.length - 1),
    )
    .sort((a, b) => a.edits - b.edits);
  return nearest ? ` Did you mean "${nearest.name}"?` : '';
}

/** Swapping two letters is the commonest slip, so it counts for less than any other. */
function edits(typed: string, name: string): number {
  const letters = (word: string) => [...word].sort().join('');
  const count = distance(typed, name);
  return count === 2 && letters(typed) === letters(name) ? 0.5 : count;
}

/** A fault in Skein's own code, which the same input brings about again. `fetch` throws a TypeError too, with a cause. */
export const isProgramFault = (error: unknown): boolean =>
  [RangeError, ReferenceError, TypeError, URIError].some((kind) => error instanceof kind && !error.cause);
