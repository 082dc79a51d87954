import { z } from 'zod';
import { cronProblem } from './cron.ts';
import { duration } from './duration.ts';
import type { Ids } from './ids.ts';
import { people } from './rules.ts';
import { strict } from './yaml.ts';

export function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

export const timeZone = z.string().refine(isTimeZone, 'must be a time zone such as Europe/Berlin.');

const triggerShape = (ids: Ids) => ({
  recipe: z.string().toLowerCase(),
  channel: ids.hostedChannel,
  parameters: z.record(z.string(), z.string()).default({}),
  /** Who approves a call when no rule names anyone. */
  by: people.optional(),
  owner: ids.hostedPerson.optional(),
  tokens_per_day: z.int().min(1).optional(),
  dollars_per_day: z.number().positive().optional(),
  afterwards: z.literal('configured').optional(),
});

export const scheduleSchema = (ids: Ids) =>
  strict({
    ...triggerShape(ids),
    cron: z.string(),
    timezone: timeZone.default('UTC'),
  }).superRefine(({ cron, timezone }, context) => {
    const message = isTimeZone(timezone) && cronProblem(cron, timezone);
    if (message) context.addIssue({ code: 'custom', path: ['cron'], message });
  });

export const webhookSchema = (ids: Ids) =>
  strict({
    ...triggerShape(ids),
    token_env: z.string().optional(),
    hmac_env: z.string().optional(),
    hmac_header: z.string().toLowerCase().optional(),
    if: z.string().optional(),
    thread_by: z.string().optional(),
    close_when: z.string().optional(),
    idle: duration.prefault('6h'),
    title: z.string().optional(),
    requester: z.string().optional(),
    update: z.string().optional(),
    max_bytes: z.int().min(1).max(10_000_000).default(1_000_000),
    per_minute: z.int().min(1).default(120),
  })
    .refine(
      ({ token_env, hmac_env }) => Boolean(token_env) !== Boolean(hmac_env),
      'needs exactly one of token_env and hmac_env.',
    )
    .refine(({ thread_by, close_when }) => thread_by || !close_when, {
      path: ['close_when'],
      error: 'needs thread_by, or there is nothing to close.',
    });

export const triggerName = z.string().regex(/^[\w-]{1,64}$/, 'must be 1 to 64 letters, digits, _ and -.');

export type Schedule = z.infer<ReturnType<typeof scheduleSchema>>;
export type Webhook = z.infer<ReturnType<typeof webhookSchema>>;
