import { createHash } from 'node:crypto';

const known = new WeakMap<object, string>();

/** A short hash of JSON data, whatever the order of its keys. Objects are remembered, so they must not change. */
export function shortHash(value: object | string): string {
  if (typeof value === 'string') return createHash('sha256').update(value).digest('hex').slice(0, 16);
  const hash = known.get(value) ?? shortHash(JSON.stringify(value, sortKeys));
  known.set(value, hash);
  return hash;
}

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
