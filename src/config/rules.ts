import { z } from 'zod';
import { duration } from './duration.ts';
import type { Ids } from './ids.ts';
import { strict } from './yaml.ts';

/** One value may stand where a list of them does. */
export const listOf = <T extends z.ZodType>(item: T) =>
  z.preprocess(
    (value) => (Array.isArray(value) || value === null || value === undefined ? value : [value]),
    z.array(item),
  );

/** Names under `groups:`, or ids. */
export const people = listOf(z.string().min(1));

export const sourceName = z.string().regex(/^outside$|__/, 'must be outside, or the full name of a tool.');

export const toolName = z
  .string()
  .regex(/^[^\s{}*]+__[^\s{}*]+$/, 'must be the full name of one tool, such as ops__plan.');

const escalation = strict({
  after: duration,
  to: people.refine((list) => list.length > 0, 'must name at least one group.').optional(),
  tool: toolName.optional(),
  /** Templates over `tool` and `link`. */
  args: z.record(z.string(), z.unknown()).optional(),
})
  .refine(({ to, tool }) => to || tool, 'needs "to", "tool" or both.')
  .refine(({ tool, args }) => tool || !args, { path: ['args'], error: 'is for a tool. Add "tool".' });

export const approval = strict({
  by: people.refine((list) => list.length > 0, 'must name at least one group.').optional(),
  count: z.int().min(1).default(1),
  requester: z.boolean().default(true),
  expires: duration.optional(),
  break_glass: people.optional(),
  /** The requester must say why, before anyone is notified. */
  reason: z.boolean().optional(),
  escalate: listOf(escalation).optional(),
}).refine(
  ({ by, count, requester }) => by || (count === 1 && requester),
  'can never be met: with no "by", only the requester approves. Add by: [GROUP].',
);

export const ruleSchema = ({ channel }: Ids) =>
  strict({
    name: z.string().trim().min(1).max(100, 'must be at most 100 characters.').optional(),
    tool: listOf(z.string().min(1)),
    when: z.record(z.string(), z.unknown()).optional(),
    channels: listOf(channel).optional(),
    recipes: listOf(z.string().toLowerCase()).optional(),
    requesters: people.optional(),
    /** Names under `freezes`. */
    during: listOf(z.string()).optional(),
    /** Tools whose results the session has taken in, or `outside`. */
    after: listOf(z.string().min(1)).optional(),
    /** Recipes whose own steps a `deny` does not hold for. */
    except_in: listOf(z.string().toLowerCase())
      .refine((names) => names.length > 0, 'must name at least one recipe.')
      .optional(),
    allow: z.literal(true, 'must be true. To refuse a call, write deny: REASON.').optional(),
    deny: z.union([z.string().min(1), z.literal(true)], 'must be true, or the reason as text.').optional(),
    approve: z.preprocess((value) => (value === true ? {} : value), approval).optional(),
  })
    .refine(
      ({ allow, deny, approve }) => [allow, deny, approve].filter(Boolean).length === 1,
      'needs exactly one of allow, deny and approve.',
    )
    .refine(({ allow, after }) => !(allow && after), {
      path: ['after'],
      error: 'is for deny and approve rules only: what a session has read never earns it a right.',
    })
    .refine(({ deny, except_in }) => deny || !except_in, {
      path: ['except_in'],
      error: 'is for deny rules only. To limit another rule to some recipes, use "recipes".',
    });

/** Who may use something, and where. An absent list limits nothing. */
export const accessLimitShape = ({ channel }: Ids) => ({
  allow: people.optional(),
  channels: listOf(channel).optional(),
});

export type ApprovalRule = z.infer<typeof approval>;
/** `origin` is its place in an included file. Such rules come after those of the main file. */
export type Rule = z.infer<ReturnType<typeof ruleSchema>> & { origin?: { file: string; index: number } };
export type AccessLimit = z.infer<z.ZodObject<ReturnType<typeof accessLimitShape>>>;

/** Such as `rule 2`, or `rule 2 of teams/web.yaml`. It stays the same when another file gains a rule. */
export const numberOfRule = ({ origin }: Rule, index: number): string =>
  origin ? `rule ${origin.index + 1} of ${origin.file}` : `rule ${index + 1}`;

/** The same, for an error that points into a file. */
export function fieldOfRule(rules: Rule[], index: number): string {
  const { origin } = rules[index] ?? {};
  return origin ? `rules[${origin.index}] of ${origin.file}` : `rules[${index}]`;
}
