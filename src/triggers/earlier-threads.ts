// Finds the alert of each thread that was stored before there was a table of incidents.

import { yieldIfBusy } from '../common/event-loop.ts';
import { isMapping } from '../common/json.ts';
import type { ConfigHolder } from '../config/load.ts';
import type { Webhook } from '../config/triggers.ts';
import { parseJson } from '../extensions/index.ts';
import { render } from '../recipes/index.ts';
import type { Event } from '../session/events.ts';
import { sha256 } from '../session/session.ts';
import type { Database } from '../store/database.ts';
import { insertIncident } from '../store/incidents.ts';
import { readThread } from '../store/threads.ts';

const CURSOR = 'incidents listed up to';
const THREADS_AT_ONCE = 100;
const EXPRESSION = /\{\{(.*?)\}\}/g;
const WHOLE_BODY = /^\{\{body(\|tojson)?\}\}$/;

/** It goes on where it was cut short, and does nothing once it has been through all threads. */
export async function listEarlierIncidents(
  { database: { db, write }, settings }: { database: Database; settings: ConfigHolder },
  signal?: AbortSignal,
): Promise<void> {
  while (!signal?.aborted) {
    const cursor = await db.selectFrom('kv').select('value').where('key', '=', CURSOR).executeTakeFirst();
    if (!cursor) return;
    const batch = await db
      .selectFrom('threads')
      .leftJoin('events', (join) => join.onRef('events.thread_id', '=', 'threads.id').on('seq', '=', 1))
      .select(['threads.id', 'body'])
      .where('threads.id', '>', cursor.value)
      .orderBy('threads.id')
      .limit(THREADS_AT_ONCE)
      .execute();
    const found: { thread_id: string; alert: string; at: number }[] = [];
    for (const { id, body } of batch) {
      await yieldIfBusy();
      const event: Event | undefined = body ? JSON.parse(body) : undefined;
      const alert = event && alertOf(event, settings.current.webhooks);
      if (alert) found.push({ thread_id: id, alert, at: event.at });
    }
    await write(async (tx) => {
      for (const incident of found) {
        const row = await readThread(tx, incident.thread_id);
        if (row) await insertIncident(tx, { ...incident, platform: row.platform, channel: row.channel });
      }
      const last = batch.at(-1)?.id;
      if (last) await tx.updateTable('kv').set({ value: last }).where('key', '=', CURSOR).execute();
      else await tx.deleteFrom('kv').where('key', '=', CURSOR).execute();
    });
  }
}

function alertOf(first: Event, hooks: Record<string, Webhook>): string | undefined {
  if (first.type !== 'recipe_requested') return undefined;
  const [name, hook] = Object.entries(hooks).find(([name]) => first.trigger?.id === `webhook:${name}`) ?? [];
  const value = hook && threadByValue(hook, first.recipe.values)?.trim();
  return value ? `hook ${name} ${sha256(value)}` : undefined;
}

/** The body was not stored. The recipe's values may hold all of it, or each part that `thread_by` prints. */
function threadByValue({ thread_by, parameters }: Webhook, values: Record<string, string>): string | undefined {
  if (!thread_by) return undefined;
  const compact = (template: string) => template.replace(EXPRESSION, (one) => one.replace(/\s/g, ''));
  const isTemplated = Object.keys(parameters).length > 0;
  const entries = Object.entries(values).map(
    ([key, value]) => [isTemplated ? compact(parameters[key] ?? '') : `{{body.${key}}}`, value] as const,
  );
  const known = new Map(entries);
  if (known.has(compact(thread_by))) return known.get(compact(thread_by));
  const parts = compact(thread_by).match(EXPRESSION) ?? [];
  if (!/\{[%#]/.test(thread_by) && parts.every((part) => known.has(part)))
    return compact(thread_by).replace(EXPRESSION, (part) => known.get(part) as string);

  const bodies = entries.filter(([template]) => !isTemplated || WHOLE_BODY.test(template));
  const [body, another] = bodies.map(([, value]) => parseJson(value)).filter(isMapping);
  try {
    // A value that is only one field of the body lacks what `thread_by` reads, which a default would hide.
    const isCertain = body && (isTemplated || !(another || /\bdefault\b|\bdefined\b/.test(thread_by)));
    return isCertain ? render(thread_by, { body }) : undefined;
  } catch {
    return undefined;
  }
}
