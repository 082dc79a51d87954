import { systemClock } from '../common/clock.ts';

export interface Recent<T> {
  get(key: string): T | undefined;
  set(key: string, value: T): void;
  delete(key: string): void;
}

/** A map that forgets an entry `lifetimeMs` after it was set, and the oldest one when it is full. */
export function createRecent<T>(lifetimeMs: number, capacity = 5000, clock = systemClock): Recent<T> {
  const entries = new Map<string, { value: T; expiresAt: number }>();
  return {
    get(key) {
      const entry = entries.get(key);
      return entry && entry.expiresAt > clock.now() ? entry.value : undefined;
    },
    set(key, value) {
      const now = clock.now();
      // Deleting first keeps the map in order of expiry.
      entries.delete(key);
      for (const [oldest, { expiresAt }] of entries) {
        if (entries.size < capacity && expiresAt > now) break;
        entries.delete(oldest);
      }
      entries.set(key, { value, expiresAt: now + lifetimeMs });
    },
    delete: (key) => void entries.delete(key),
  };
}
