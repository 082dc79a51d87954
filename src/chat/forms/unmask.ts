import { isMapping } from '../../common/json.ts';
import { MASK, type Secrets } from '../../config/secrets/index.ts';
import type { Args } from '../../session/events.ts';

/** Puts back each secret that the form showed masked and the person left alone. */
export function unmask(typed: unknown, real: unknown, secrets: Secrets): unknown {
  const at = (key: string | number) => (real as Args | undefined)?.[key];
  if (Array.isArray(typed))
    return typed.map((item, index) => unmask(item, originOf(typed, index, real, secrets), secrets));
  if (isMapping(typed))
    return Object.fromEntries(Object.entries(typed).map(([key, item]) => [key, unmask(item, at(key), secrets)]));
  if (typeof typed !== 'string' || !typed.includes(MASK)) return typed;
  if (secrets.maskData(real) === typed) return real;
  const lines = typeof real === 'string' ? real.split('\n') : [];
  const restored = typed.split('\n').map((line) => {
    const candidates = new Set(line.includes(MASK) ? lines.filter((old) => secrets.mask(old) === line) : [line]);
    if (candidates.size === 1) return [...candidates][0];
    throw new Error(`${MASK} stands for a hidden value. Leave the line that holds it as it is, or replace it.`);
  });
  return restored.join('\n');
}

/** The item that a typed one was. Items may have been moved or removed, and one must not get another's secret. */
function originOf(typed: unknown[], index: number, real: unknown, secrets: Secrets): unknown {
  if (!Array.isArray(real) || !JSON.stringify(typed[index]).includes(MASK)) return undefined;
  const shown = secrets.maskData(real).map((item) => JSON.stringify(item));
  const now = typed.map((item) => JSON.stringify(item));
  const isInPlace = now.length === shown.length && now.every((item, at) => item === shown[at] || !shown.includes(item));
  if (isInPlace) return real[index];
  const first = shown.indexOf(now[index] as string);
  return first === shown.lastIndexOf(now[index] as string) ? real[first] : undefined;
}
