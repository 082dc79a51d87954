import { z } from 'zod';
import { duration } from '../config/duration.ts';
import { MAX_PARAMETERS, parameter } from '../config/parameter.ts';
import { previewsSchema } from '../config/previews.ts';
import { strict } from '../config/yaml.ts';
import type { Step } from './types.ts';

const MAX_STEPS = 100;
const DEFAULT_POLL = { everyMs: 10_000, timeoutMs: 600_000 };

const text = z.string().optional();
const mapping = z.record(z.string(), z.unknown());
const seconds = z.number().positive();

/** Takes a bare expression, as well as one in braces. */
const condition = z
  .string()
  .trim()
  .min(1)
  .transform((source) => (/\{[{%]/.test(source) ? source : `{{ ${source} }}`))
  .optional();

// Strict, unlike goose's own fields: a misspelt `if` would run the step that it was meant to guard.
const step = strict({
  id: z
    .string()
    .regex(/^[A-Za-z][\w-]*$/, 'must start with a letter, and hold only letters, digits, _ and -.')
    .optional(),
  description: text,
  tool: z.string().regex(/^[^\s{}]+$/, 'must be the fixed name of a tool, such as ops__deploy.'),
  args: mapping.default({}),
  if: condition,
  until: condition,
  every: duration.optional(),
  timeout: duration.optional(),
  assert: condition,
  message: text,
  continue_on_error: z.boolean().default(false),
}).superRefine((fields, context) => {
  for (const [key, needs] of [
    ['every', 'until'],
    ['timeout', 'until'],
    ['message', 'assert'],
  ] as const) {
    if (fields[key] === undefined || fields[needs]) continue;
    context.addIssue({ code: 'custom', path: [key], message: `works only with "${needs}". Add that, or remove this.` });
  }
});

function toStep({ id, every, timeout, ...fields }: z.infer<typeof step>, index: number): Step {
  const poll = { everyMs: every ?? DEFAULT_POLL.everyMs, timeoutMs: timeout ?? DEFAULT_POLL.timeoutMs };
  return { id: id ?? `step${index + 1}`, ...fields, ...(fields.until ? { poll } : {}) };
}

const retry = z.object({
  max_retries: z.int().positive(),
  checks: z.array(
    z.object({ type: z.enum(['shell', 'Shell']).transform(() => 'shell' as const), command: z.string().min(1) }),
  ),
  on_failure: text,
  timeout_seconds: seconds.default(300),
  on_failure_timeout_seconds: seconds.default(600),
});

const subRecipe = z.object({
  name: z.string().min(1),
  path: z.string().min(1),
  description: text,
  values: z
    .record(
      z.string(),
      z.unknown().transform((value) => (typeof value === 'string' ? value : JSON.stringify(value))),
    )
    .default({}),
  sequential_when_repeated: z.boolean().default(false),
});

export const recipeSchema = z.object({
  version: z.string().default('1.0.0'),
  title: z.string().min(1),
  description: z.string(),
  author: z
    .preprocess(
      (value) => (typeof value === 'string' ? { contact: value } : value),
      z.object({ contact: text, metadata: text }),
    )
    .optional(),
  instructions: text,
  prompt: text,
  activities: z.array(z.string()).default([]),
  settings: z
    .object({
      goose_provider: text,
      goose_model: text,
      temperature: z.number().min(0).optional(),
      max_turns: z.int().positive().optional(),
    })
    .default({}),
  parameters: z.array(parameter).max(MAX_PARAMETERS, `over the limit of ${MAX_PARAMETERS}. Use fewer.`).default([]),
  // Each entry is checked apart, by the schema that its shape calls for.
  extensions: z.array(z.unknown()).optional(),
  sub_recipes: z.array(subRecipe).default([]),
  response: z.object({ json_schema: mapping }).optional(),
  retry: retry.optional(),
  lock: z.string().min(1).optional(),
  previews: previewsSchema.optional(),
  steps: z
    .array(step)
    .max(MAX_STEPS, `over the limit of ${MAX_STEPS}. Use fewer.`)
    .default([])
    .transform((steps) => steps.map(toStep)),
});

export const readOnly = z.object({ read_only: z.boolean().optional() });

export const namedExtension = strict({
  name: z.string().min(1),
  description: text,
  available_tools: z.array(z.string()).default([]),
  read_only: z.boolean().default(false),
});
