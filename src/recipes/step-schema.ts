import { z } from 'zod';
import { duration, parseDuration, writtenDuration } from '../config/duration.ts';
import { askParameters, expression, isTemplate } from '../config/parameter.ts';
import { people } from '../config/rules.ts';
import { strict } from '../config/yaml.ts';
import { kindOf } from '../session/step-tree.ts';
import type { Step } from './types.ts';

export const MAX_STEPS = 100;
export const MAX_ITEMS = 1000;
const MAX_AT_ONCE = 20;
const MAX_TRIES = 100;
const DEFAULT_POLL = { everyMs: 10_000, timeoutMs: 600_000 };

const text = z.string().optional();
const args = z.record(z.string(), z.unknown());
const tool = z.string().regex(/^[^\s{}]+$/, 'must be the fixed name of a tool, such as ops__deploy.');

// The order of these keys is part of a recipe's hash.
const fields = {
  id: z
    .string()
    .regex(/^[A-Za-z][\w-]*$/, 'must start with a letter, and hold only letters, digits, _ and -.')
    .optional(),
  description: text,
  tool: tool.optional(),
  args: args.default({}),
  if: expression.optional(),
  until: expression.optional(),
  every: duration.optional(),
  timeout: duration.optional(),
  assert: expression.optional(),
  message: text,
  continue_on_error: z.boolean().default(false),
  title: text,
  show: z.union([z.boolean(), z.string()], 'must be true, false or a template.').optional(),
  undo: strict({ tool, args: args.default({}), on_error: z.boolean().optional() }).optional(),
  for_each: z
    .union([z.array(z.unknown()), expression], 'must be a list, or an expression in quotes.')
    .refine((items) => typeof items === 'string' || items.length <= MAX_ITEMS, `over the limit of ${MAX_ITEMS} items.`)
    .optional(),
  as: z
    .string()
    .regex(/^[A-Za-z]\w*$/, 'must be a name, such as region.')
    .optional(),
  at_once: z.int().min(1).max(MAX_AT_ONCE, `must be at most ${MAX_AT_ONCE}.`).optional(),
  approve: z.literal('together').optional(),
  wait: z
    .string()
    .refine((time) => isTemplate(time) || parseDuration(time), 'must be a time such as 90s, 30m, 1h or 7d.')
    .optional(),
  ask: z.string().min(1).optional(),
  by: people.optional(),
  expires: writtenDuration.optional(),
  parameters: askParameters.optional(),
  tries: z.int().min(1).max(MAX_TRIES, `must be at most ${MAX_TRIES}.`).optional(),
  at: z.string().min(1).optional(),
  latest: writtenDuration.optional(),
  lock: z.string().min(1).optional(),
  lock_wait: writtenDuration.optional(),
  recipe: z
    .string()
    .regex(/^[^{}/]+$/, 'must be the fixed name of a recipe, such as restart-host.')
    .optional(),
  values: args.optional(),
  max_failures: z.int().min(0).optional(),
  secret: z.boolean().optional(),
  notify: z.string().min(1).optional(),
  to: people.optional(),
  channel: z
    .string()
    .regex(/^[a-z]+:[\w-]+$/, 'must be the fixed id of a channel, such as slack:C0123.')
    .optional(),
  private: z.boolean().optional(),
};

type WrittenStep = z.infer<z.ZodObject<typeof fields>> & { steps?: WrittenStep[] };

const KINDS = ['tool', 'steps', 'wait', 'ask', 'recipe', 'notify'] as const;

/** Each key, and those of which it needs one beside it. */
const NEEDS: { [Key in keyof WrittenStep]?: (keyof WrittenStep)[] } = {
  ...{ every: ['until', 'tries'], tries: ['tool'], timeout: ['until'], message: ['assert', 'until'] },
  ...{ args: ['tool'], until: ['tool'], continue_on_error: ['tool'], show: ['tool'], undo: ['tool'] },
  ...{ for_each: ['tool', 'steps', 'recipe'], as: ['for_each'], at_once: ['for_each'], max_failures: ['for_each'] },
  ...{ approve: ['steps', 'for_each', 'recipe'], values: ['recipe'] },
  ...{ at: ['steps'], latest: ['at'], lock: ['steps'], lock_wait: ['lock'] },
  ...{ by: ['ask'], expires: ['ask'], parameters: ['ask'] },
  ...{ secret: ['tool'], to: ['notify'], channel: ['notify'], private: ['notify'] },
};

// Strict, unlike goose's own fields: a misspelt `if` would run the step that it was meant to guard.
const step: z.ZodType<WrittenStep> = strict({ ...fields, steps: z.lazy(() => stepList.min(1)).optional() }).superRefine(
  (written: WrittenStep, context) => {
    const problem = (path: string, message: string) => context.addIssue({ code: 'custom', path: [path], message });
    const has = (key: keyof WrittenStep) =>
      key === 'args'
        ? Object.keys(written.args).length > 0
        : key === 'continue_on_error'
          ? written[key]
          : written[key] !== undefined;
    const [kind, other] = KINDS.filter(has);
    if (!kind && !written.assert)
      return problem('tool', 'is missing. Add it, or one of steps, recipe, wait, ask, notify and assert.');
    if (other) return problem(other, `cannot be in one step with "${kind}". Make it a step of its own.`);
    if (written.assert && kind !== undefined && kind !== 'tool' && kind !== 'ask')
      problem('assert', `cannot be in one step with "${kind}". Make it a step of its own.`);
    if (written.tries && written.until) problem('tries', '"until" calls again after an error already. Remove one.');
    if (written.private && !written.to) problem('to', 'is missing. A private note needs someone who may read it.');
    if (written.to?.some(isTemplate)) problem('to', 'must name fixed groups or ids, or requester.');
    for (const [key, needs] of Object.entries(NEEDS)) {
      if (has(key as keyof WrittenStep) && !needs.some(has))
        problem(key, `works only with "${needs.join('" or "')}". Add that, or remove this.`);
    }
  },
);

export const stepList = z.array(step).max(MAX_STEPS, `over the limit of ${MAX_STEPS}. Use fewer.`);

/** A step with no id is numbered: `step2`, and inside that `step2_1`. */
export function toSteps(written: WrittenStep[], prefix: string): Step[] {
  return written.map(({ id, every, timeout, tries, steps, ...rest }, index): Step => {
    const own = id ?? `${prefix}${index + 1}`;
    const poll = { everyMs: every ?? DEFAULT_POLL.everyMs, timeoutMs: timeout ?? DEFAULT_POLL.timeoutMs };
    const fields = {
      id: own,
      ...rest,
      ...(rest.until && { poll }),
      ...(tries && { tries: { count: tries, everyMs: poll.everyMs } }),
      ...(steps && { steps: toSteps(steps, `${own}_`) }),
    };
    // The schema has refused each field that does not go with the kind.
    return { kind: kindOf(fields), ...fields } as Step;
  });
}
