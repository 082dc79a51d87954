import { z } from 'zod';
import { aliasesSchema, apiSchema } from './api.ts';
import { duration } from './duration.ts';
import { configuredExtension, type Extension } from './extension.ts';
import { freezeSchema } from './freezes.ts';
import { groupSchema } from './groups.ts';
import type { Ids } from './ids.ts';
import { previewsSchema } from './previews.ts';
import { recipeFolder } from './recipe-folders.ts';
import { accessLimitShape, approval, listOf, type Rule, ruleSchema } from './rules.ts';
import { scheduleSchema, triggerName, webhookSchema } from './triggers.ts';
import { strict } from './yaml.ts';

const extensionPolicy = (ids: Ids) => ({
  default_approve: approval.optional(),
  trust_read_only: z.boolean().default(true),
  access: strict(accessLimitShape(ids)).optional(),
});

type ExtensionEntry = z.infer<typeof configuredExtension> &
  Pick<Extension, 'dir'> &
  z.infer<z.ZodObject<ReturnType<typeof extensionPolicy>>>;

function extensionSchema(ids: Ids) {
  const withPolicy = configuredExtension.options.map((type) => strict({ ...type.shape, ...extensionPolicy(ids) }));
  return z.discriminatedUnion('type', withPolicy as never) as z.ZodType as z.ZodType<ExtensionEntry>;
}

const commandName = z.string().regex(/^[a-z0-9_-]{1,32}$/, 'must be 1 to 32 of a-z, 0-9, _ and -, with no slash.');

const count = z.int().min(1);

/** Tokens, or dollars. */
const budget = z.union(
  [count, z.string().regex(/^\$\d+(\.\d+)?$/, 'must be a number of tokens, or dollars such as $2.50.')],
  'must be a number of tokens, or dollars such as $2.50.',
);

/** In dollars for a million tokens. */
const price = z.number().min(0);

/** skein.yaml, as it is written. */
export const settingsSchema = (ids: Ids) =>
  strict({
    model: z.string().optional(),
    fallback_model: z.string().optional(),
    mode: z.enum(['auto', 'approve', 'smart_approve', 'chat']).default('smart_approve'),
    include: listOf(z.string().min(1)).default([]),
    recipes: listOf(recipeFolder).optional(),
    skills: listOf(z.string({ error: 'must be a folder, such as ./skills.' }).min(1)).default([]),
    commands: z.record(commandName, z.string().toLowerCase()).default({}),
    groups: z.record(z.string().regex(/^[^:]+$/, 'must not hold a colon.'), groupSchema(ids)).default({}),
    access: strict({
      ...accessLimitShape(ids),
      bots: listOf(ids.principal).default([]),
      recipes: z.record(z.string().toLowerCase(), strict(accessLimitShape(ids))).default({}),
    }).prefault({}),
    extensions: z.record(z.string(), extensionSchema(ids)).default({}),
    freezes: z.record(triggerName, freezeSchema).default({}),
    rules: z.array(ruleSchema(ids)).default([]),
    previews: previewsSchema.default({}),
    default_approve: approval.prefault({}),
    approvals_channel: listOf(ids.channel).default([]),
    admins: listOf(z.string().min(1)).default([]),
    schedules: z.record(triggerName, scheduleSchema(ids)).default({}),
    webhooks: z.record(triggerName, webhookSchema(ids)).default({}),
    api: apiSchema(ids).optional(),
    aliases: aliasesSchema(ids).default({}),
    budgets: strict({
      run: budget.optional(),
      person_per_day: budget.optional(),
      chat_per_day: budget.optional(),
      trigger_per_day: budget.optional(),
      requests_per_minute: count.optional(),
    }).prefault({}),
    prices: z
      .record(
        z.string(),
        strict({ input: price, output: price, cached: price.optional(), cache_write: price.optional() }),
      )
      .default({}),
    audit_log: z.boolean().default(false),
    retention: duration.optional(),
    system_prompt: z.string().optional(),
    workspaces: z
      .record(
        z.string(),
        strict({
          source: z.string().min(1),
          recipes: listOf(z.string().toLowerCase()).default([]),
          channels: listOf(ids.channel).default([]),
          skills: z.boolean().optional(),
        }),
      )
      .default({}),
    limits: strict({
      max_steps: count.default(50),
      max_repeats: z.int().min(2).default(5),
      max_subagents: count.default(4),
      max_tools: count.default(128),
      max_bot_turns: count.default(3),
      context_tokens: z.int().min(2000).default(128_000),
      max_output_tokens: count.optional(),
      shutdown_grace: duration.prefault('25s'),
    }).prefault({}),
  });

export type Settings = Omit<z.infer<ReturnType<typeof settingsSchema>>, 'rules'> & { rules: Rule[] };
export type ConfiguredExtension = Settings['extensions'][string];
