// How long a provider asks to be left alone. An error inside a stream has no headers of its own, and says it in words.

const UNIT_MS: Record<string, number> = { ms: 1, mil: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const AMOUNT = /(\d{1,9}(?:\.\d{1,12})?) ?(ms|mil|s|m|h|d)[a-z]{0,9} ?/gi;
const IN_WORDS = new RegExp(`(?:try again|retry) (?:in|after) ((?:${AMOUNT.source}){1,4})`, 'i');

/** A few milliseconds free only enough for one request, and several threads may be waiting. */
const MIN_STATED_MS = 1000;

/** Reads "try again in 1m28.5s" and "retry after 6 seconds". */
function statedIn(text: string): number {
  const amounts = IN_WORDS.exec(text)?.[1]?.toLowerCase().matchAll(AMOUNT);
  if (!amounts) return Number.NaN;
  const total = [...amounts].reduce((sum, [, count, unit = '']) => sum + Number(count) * (UNIT_MS[unit] ?? 0), 0);
  return Math.max(MIN_STATED_MS, total);
}

/** `text` is all that the provider said. */
export function askedWaitMs(now: number, text: string, headers: Record<string, string> = {}): number | undefined {
  const after = headers['retry-after'] ?? '';
  const candidates = [
    Number.parseFloat(headers['retry-after-ms'] ?? ''),
    Number.parseFloat(after) * 1000,
    Date.parse(after) - now,
    // Google says it only in the body, as a RetryInfo, which OpenRouter passes on inside a string.
    Number(/"retryDelay\\?":\s*\\?"([\d.]+)s/.exec(text)?.[1]) * 1000,
    statedIn(text),
  ];
  const wait = candidates.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}
