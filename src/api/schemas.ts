// The shapes of the API's requests and answers, for checking them and for its OpenAPI document.

import { z } from 'zod';
import type { OwnRun } from './runs.ts';

export const MAX_KEY_CHARS = 255;

const data = z.record(z.string(), z.unknown());

export const wording = z.strictObject({
  reason: z.string().max(500).optional().describe('Why it is asked for. Approvers see it.'),
  requester: z.string().max(200).optional().describe("Whose work this is: a person's id, or a key of aliases."),
});

export const callBody = wording.extend({ tool: z.string().min(1), args: data.optional() });
export const recipeBody = wording.extend({ recipe: z.string().min(1), values: data.optional() });

export const runSchema = z.object({
  id: z.string(),
  recipe: z.string().optional(),
  tool: z.string().optional(),
  requester: z.string(),
  onBehalfOf: z.string().optional(),
  state: z.enum(['queued', 'running', 'waiting', 'ended']),
  waitingFor: z.string().nullable(),
  lock: z.string().nullable(),
  ending: z.enum(['finished', 'passed', 'check_failed', 'failed', 'denied', 'stopped', 'needs_attention']).nullable(),
  started: z.iso.datetime(),
  ended: z.iso.datetime().nullable(),
  link: z.string().nullable(),
  retriedAs: z.string().optional().describe('The run that a Retry of this one began.'),
  text: z.string().nullable().describe('What became of it, in words, once it has ended.'),
  outputs: data.nullable(),
}) satisfies z.ZodType<OwnRun>;
