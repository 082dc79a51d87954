import { z } from 'zod';

export const DAY_MS = 86_400_000;

const UNITS = { d: DAY_MS, h: 3_600_000, m: 60_000, s: 1000 };

/** `90s`, `30m`, `1h` or `7d`, in milliseconds. */
export function parseDuration(text: string): number | undefined {
  const [, amount, unit] = text.trim().match(/^(\d{1,6}(?:\.\d+)?) ?([dhms])$/i) ?? [];
  return (unit && Math.round(Number(amount) * UNITS[unit.toLowerCase() as keyof typeof UNITS])) || undefined;
}

/** Checked, and kept as it is written. */
export const writtenDuration = z.string().refine(parseDuration, 'must be a time such as 90s, 30m, 1h or 7d.');

export const duration = writtenDuration.transform((text) => parseDuration(text) as number);

export const seconds = z.number().positive().max(86_400, 'must be at most 86400 seconds.');

/** In its two largest units: `2m 5s`. */
export function formatDuration(ms: number): string {
  const parts: string[] = [];
  let rest = Math.round(ms / 1000) * 1000;
  for (const [unit, size] of Object.entries(UNITS)) {
    if (rest >= size) parts.push(`${Math.floor(rest / size)}${unit}`);
    rest %= size;
  }
  return parts.slice(0, 2).join(' ') || '0s';
}

/** To the minute, in UTC, so that everyone in a thread reads the same time. */
export const formatTime = (at: number): string => `${new Date(at).toISOString().slice(0, 16).replace('T', ' ')} UTC`;

const DATE_AND_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(?:Z|UTC|([+-]\d\d:\d\d))?)?$/i;

/** A date, or a date and a time. With no zone it is in UTC. */
export function parseTime(text: string): number | undefined {
  const [, day = '', time = '00:00', zone = 'Z'] = text.trim().match(DATE_AND_TIME) ?? [];
  const at = Date.parse(`${day}T${time}${zone}`);
  // Date reads 30 February as a day in March.
  return day && !Number.isNaN(at) && new Date(day).toISOString().startsWith(day) ? at : undefined;
}
