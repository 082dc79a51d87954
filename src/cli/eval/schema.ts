import { z } from 'zod';
import { duration } from '../../config/duration.ts';
import { listOf } from '../../config/rules.ts';
import { strict } from '../../config/yaml.ts';
import type { Ending } from '../../session/events.ts';

const ENDINGS = ['finished', 'passed', 'check_failed', 'failed', 'denied'] as const satisfies Ending[];
const SHARE = 'must be a number from 0 to 1, such as 0.9.';

const text = z.string().min(1);
const mapping = z.record(z.string(), z.unknown());
export const calls = { tool: text, when: mapping.default({}) };

/** A tool's name alone stands for every call to it. */
const callPattern = z.preprocess((value) => (typeof value === 'string' ? { tool: value } : value), strict(calls));

const pathInside = z
  .string()
  .refine(
    (path) => path.split('/').every((part) => part !== '' && part !== '..'),
    "must be a file's path inside the session's folder, such as data/input.csv.",
  );

const approval = strict({ ...calls, answer: z.enum(['approve', 'deny']), reason: text.optional() });

const question = strict({
  contains: z.string().default(''),
  answer: z.union(
    [text, z.number().transform(String), z.boolean(), mapping],
    "must be text, a form's values, true for Done or false to decline.",
  ),
});

const expectations = strict({
  ending: listOf(z.enum(ENDINGS)).default(['finished', 'passed']),
  executed: listOf(callPattern).default([]),
  not_executed: listOf(callPattern).default([]),
  output: z.unknown().optional(),
  output_schema: mapping.optional(),
  says: listOf(text).default([]),
  commands: listOf(text).default([]),
});

const oneCase = strict({
  name: text,
  parameters: z.record(z.string(), z.string()).default({}),
  requester_in: listOf(text).default([]),
  email: z.string().min(1).optional(),
  workspace: text.optional(),
  files: z.record(pathInside, z.string()).default({}),
  approvals: z.array(approval).default([]),
  questions: z.array(question).default([]),
  timeout: duration.prefault('10m'),
  expect: expectations.prefault({}),
});

/** A file of cases, as it is written. */
export const casesFile = strict({
  recipe: text,
  threshold: z.number(SHARE).min(0, SHARE).max(1, SHARE).default(1),
  repeat: z.int().min(1).default(1),
  cases: z.array(oneCase).min(1),
});

export type WrittenCase = z.infer<typeof oneCase>;
export type Expectations = z.infer<typeof expectations>;
export type CallPattern = z.infer<typeof callPattern>;
