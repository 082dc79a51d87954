import { z } from 'zod';
import { IDS } from '../../app/config.ts';
import { parseTime } from '../../config/duration.ts';
import { listOf, sourceName } from '../../config/rules.ts';
import { isTimeZone } from '../../config/triggers.ts';
import { strict } from '../../config/yaml.ts';
import type { ResolvedRecipe } from '../../recipes/index.ts';
import { calls } from '../eval/schema.ts';

const text = z.string().min(1);
const mapping = z.record(z.string(), z.unknown());

/** Who asks, where, when, and after reading what. */
const setting = {
  user: IDS.person.optional(),
  groups: listOf(text).optional(),
  channel: IDS.channel.optional(),
  during: listOf(text).optional(),
  after: listOf(sourceName).optional(),
  at: z
    .string()
    .refine(
      (time) => parseTime(time) !== undefined,
      'must be a time such as 2026-03-01T09:30, in UTC or with an offset.',
    )
    .optional(),
};

const result = strict({
  /** Only for the calls whose arguments fit this. */
  when: mapping.optional(),
  text: z.string().optional(),
  data: z.unknown().optional(),
  error: text.optional(),
  unknown: z.union([text, z.literal(true)]).optional(),
  /** The requester presses Stop while the call runs. */
  stop: z.literal(true).optional(),
});

/** A tool's name alone stands for a call with any arguments. */
const expectedCall = z.preprocess(
  (value) => (typeof value === 'string' ? { tool: value } : value),
  strict({ tool: text, args: mapping.optional() }),
);

const oneCase = strict({
  name: text,
  call: strict({ tool: text, args: mapping.default({}), recipe: text.optional(), ...setting }).optional(),
  recipe: text.optional(),
  values: z.record(z.string(), z.string()).default({}),
  email: text.optional(),
  timezone: z.string().refine(isTimeZone, 'must be a time zone such as Europe/Berlin.').optional(),
  ...setting,
  read_only: listOf(text).default([]),
  results: z.record(text, listOf(result)).default({}),
  votes: listOf(
    strict({ tool: calls.tool.default('*'), when: calls.when, answer: z.enum(['approve', 'deny', 'expire']) }),
  ).default([]),
  answers: z
    .record(
      text,
      z.union(
        [z.enum(['continue', 'cancel', 'expire']), mapping],
        "must be continue, cancel, expire or a form's values.",
      ),
    )
    .default({}),
  /** The id of the step at which the requester presses Stop, once that waits. */
  stop: text.optional(),
  undo: z.boolean().default(false),
  expect: strict({
    decision: z.enum(['allow', 'ask', 'deny']).optional(),
    count: z.int().min(1).optional(),
    by: listOf(text).optional(),
    rule: text.optional(),
    ending: z.enum(['finished', 'passed', 'check_failed', 'failed', 'denied', 'stopped', 'needs_attention']).optional(),
    calls: z.array(expectedCall).optional(),
    cards: z.int().min(0).optional(),
    outputs: mapping.optional(),
  }),
}).superRefine(({ call, recipe, expect }, context) => {
  const problem = (path: string[], message: string) => context.addIssue({ code: 'custom', path, message });
  if (Boolean(call) === Boolean(recipe)) return problem([], 'needs exactly one of call and recipe.');
  const own = call ? ['decision', 'count', 'by', 'rule'] : ['ending', 'calls', 'cards', 'outputs'];
  const foreign = Object.keys(expect).find((key) => !own.includes(key));
  if (foreign || Object.keys(expect).length === 0)
    problem(['expect'], `for a ${call ? 'call' : 'recipe'}, give one or more of ${own.join(', ')}.`);
});

export const testFile = z.array(oneCase, 'must be a list of cases, each with a name and an expect.').min(1);

export type WrittenTest = z.infer<typeof oneCase>;
export type ScriptedResult = z.infer<typeof result>;

export interface TestCase extends Omit<WrittenTest, 'recipe'> {
  file: string;
  /** For a call, a recipe of that one step. */
  recipe: ResolvedRecipe;
}
