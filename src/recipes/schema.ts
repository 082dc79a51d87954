import { z } from 'zod';
import { writtenDuration } from '../config/duration.ts';
import { MAX_PARAMETERS, parameter } from '../config/parameter.ts';
import { previewsSchema } from '../config/previews.ts';
import { strict } from '../config/yaml.ts';
import { stepList, toSteps } from './step-schema.ts';

const text = z.string().optional();
const mapping = z.record(z.string(), z.unknown());
const seconds = z.number().positive();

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
  lock_wait: writtenDuration.optional(),
  approve: z.literal('together').optional(),
  outputs: mapping.optional(),
  afterwards: z.literal('configured').optional(),
  previews: previewsSchema.optional(),
  steps: stepList.default([]).transform((steps) => toSteps(steps, 'step')),
  finally: stepList.transform((steps) => toSteps(steps, 'finally')).optional(),
});

export const readOnly = z.object({ read_only: z.boolean().optional() });

export const namedExtension = strict({
  name: z.string().min(1),
  description: text,
  available_tools: z.array(z.string()).default([]),
  read_only: z.boolean().default(false),
});
