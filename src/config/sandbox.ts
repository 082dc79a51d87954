import { z } from 'zod';
import { strict } from './yaml.ts';

const UNITS = { k: 2 ** 10, m: 2 ** 20, g: 2 ** 30 };

/** `512MB`, `2G` or `64Mi`, in bytes. Each unit is 1,024 of the one before. */
export function parseSize(text: string): number | undefined {
  const [, amount, unit] = text.trim().match(/^(\d{1,6}(?:\.\d+)?) ?([kmg])i?b?$/i) ?? [];
  return (unit && Math.round(Number(amount) * UNITS[unit.toLowerCase() as keyof typeof UNITS])) || undefined;
}

const SIZE = 'must be a size such as 512MB or 2GB.';
const size = z.string(SIZE).refine(parseSize, SIZE);

/** What one command in the sandbox may use. */
export const sandboxLimits = strict({
  memory: size.optional(),
  processes: z.int().min(8).optional(),
  tmp: size.optional(),
  folder: size.optional(),
});

export type SandboxLimits = z.infer<typeof sandboxLimits>;
