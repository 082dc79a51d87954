import { z } from 'zod';
import { duration } from './duration.ts';
import type { Ids } from './ids.ts';
import { listOf, people } from './rules.ts';
import { triggerName } from './triggers.ts';
import { strict } from './yaml.ts';

/** Every client that we know of gives a call at least a minute. */
export const MAX_WAIT_SECONDS = 45;

const reach = (ids: Ids) => ({
  channel: ids.hostedChannel,
  recipes: listOf(z.string().toLowerCase()).default([]),
  tools: listOf(z.string().regex(/^[^*]+__/, 'must be the full name of a tool, such as k8s__get or "k8s__*".')).default(
    [],
  ),
  max_bytes: z.int().min(1).max(10_000_000).default(1_000_000),
  per_minute: z.int().min(1).default(120),
});

export const apiSchema = (ids: Ids) =>
  strict({
    callers: z
      .record(
        triggerName,
        strict({
          ...reach(ids),
          token_env: z.string().min(1),
          by: people.optional(),
          owner: ids.hostedPerson.optional(),
          requester: z.literal('required').optional(),
        }),
      )
      .default({}),
    people: strict({ ...reach(ids), allow: people, expires: duration.prefault('30d') }).optional(),
    wait: z.int().min(0).max(MAX_WAIT_SECONDS).default(MAX_WAIT_SECONDS),
  });

export const aliasesSchema = (ids: Ids) =>
  z.record(
    z.string().min(1),
    z.union([z.literal('nobody'), ids.hostedPerson], "must be one person's id, such as slack:U0123, or nobody."),
  );

export type Api = z.infer<ReturnType<typeof apiSchema>>;
export type NamedCaller = Api['callers'][string];

/** What an entry's tokens may start, where, and how much of it. */
export type Reach = Pick<NamedCaller, keyof ReturnType<typeof reach>>;
