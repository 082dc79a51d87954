/** A pause that doubles with each failure in a row. */
export const backoff = (failures: number, maxMs: number): number => Math.min(250 * 2 ** (failures - 1), maxMs);
