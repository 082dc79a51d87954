import { randomUUID } from 'node:crypto';
import type { Askers, ManageSchedules, ScheduleRequest } from '../agent/context.ts';
import { describeSpend } from '../agent/model/budgets.ts';
import { cronProblem } from '../config/cron.ts';
import { formatTime } from '../config/duration.ts';
import { didYouMean, InputError } from '../config/errors.ts';
import { platformOf } from '../config/ids.ts';
import type { ConfigHolder } from '../config/load.ts';
import { isTimeZone, scheduleSchema, triggerName } from '../config/triggers.ts';
import type { Person } from '../session/events.ts';
import { channelOf, type Thread } from '../session/session.ts';
import type { Database } from '../store/database.ts';
import { readSpend } from '../store/meters.ts';
import {
  deleteTrigger,
  passSlot,
  putTrigger,
  readTriggers,
  type StoredTrigger,
  updateTrigger,
} from '../store/triggers.ts';
import { newThreadIn } from './firing.ts';
import { definitionOf, nameOf, nextSlot, runOf, type ScheduleDefinition } from './schedules.ts';

const MAX_PER_PERSON = 20;
const SPEND_DAYS = 30;

interface ScheduleManagerDeps {
  database: Database;
  settings: ConfigHolder;
  /** Runs a recipe once for this person, in a direct message. */
  runPrivately(user: string, name: string, schedule: ScheduleDefinition): Promise<void>;
  /** Throws an InputError unless this person could run the recipe here with these values. */
  checkRecipe(user: string, thread: Thread, recipe: string, values: Record<string, string>): Promise<void>;
  groupsOf(user: string, thread: Thread, groups: string[], options: { fresh: boolean }): Promise<string[]>;
}

/** Schedules, as chat sees and changes them. One made in another channel is not seen, but by its creator and admins. */
export function createScheduleManager({
  database,
  settings,
  checkRecipe,
  groupsOf,
  runPrivately,
}: ScheduleManagerDeps): ManageSchedules {
  const { ids } = settings.current;
  const isIn = async ({ id }: Person, thread: Thread, groups: string[]) =>
    (await groupsOf(id, thread, groups, { fresh: true })).length > 0;

  async function create(
    request: ScheduleRequest,
    { by, requesters, sources = [] }: Askers,
    thread: Thread,
    all: StoredTrigger[],
  ): Promise<string> {
    const { job_id: name = request.recipe, recipe, cron_expression: cron, timezone = 'UTC' } = request;
    if (!recipe || !cron) throw new InputError('Give recipe and cron_expression.');
    if (!ids.hostedPlatforms.includes(thread.platform))
      throw new InputError('A schedule needs a Slack or Discord channel.');
    if (!triggerName.safeParse(name).success) throw new InputError('job_id must be 1 to 64 letters, digits, _ and -.');
    if (all.some((row) => nameOf(row) === name))
      throw new InputError(`The name "${name}" is taken. Give another job_id.`);
    if (all.filter((row) => definitionOf(row).creator?.id === by.id).length >= MAX_PER_PERSON) {
      throw new InputError(`One person can have ${MAX_PER_PERSON} schedules. Delete one first.`);
    }
    if (!isTimeZone(timezone)) throw new InputError('timezone must be one such as Europe/Berlin.');
    const problem = cronProblem(cron, timezone);
    if (problem) throw new InputError(`cron_expression: ${problem}`);

    const given = Object.entries(request.parameters ?? {});
    const parameters = Object.fromEntries(
      given.map(([key, value]) => [key, typeof value === 'string' ? value : JSON.stringify(value)]),
    );
    await checkRecipe(by.id, thread, recipe, parameters);
    const definition: ScheduleDefinition = {
      ...scheduleSchema(ids).parse({ recipe, cron, timezone, parameters, channel: channelOf(thread), owner: by.id }),
      creator: by,
      requesters,
      sources: given.length > 0 ? sources.map(({ name }) => ({ name, detail: "through the schedule's values" })) : [],
    };
    const next_at = nextSlot(definition, database.clock.now());
    await putTrigger(database, { id: `schedule:${name}`, definition: JSON.stringify(definition), next_at });
    return `Created "${name}". It first runs at ${formatTime(next_at ?? 0)}, with the rights that ${by.name} has then.`;
  }

  async function change(
    action: ScheduleRequest['action'],
    row: StoredTrigger,
    { by, requesters, adminsOnly }: Askers,
    thread: Thread,
    isAdmin: boolean,
  ): Promise<string> {
    const definition = definitionOf(row);
    const { creator, owner, by: approvers = [] } = definition;
    const name = nameOf(row);
    if (!isAdmin && action === 'take')
      throw new InputError('Only someone under "admins" in skein.yaml can take a schedule over.');
    if (!isAdmin && adminsOnly)
      throw new InputError('Here that command is for admins alone. Ask me in your own words, and the rules decide.');
    if (!isAdmin && owner !== by.id && !(await isIn(by, thread, approvers)))
      throw new InputError(
        `Only ${creator?.name ?? 'its owner or its "by" group in skein.yaml'} can change "${name}".`,
      );
    if (action === 'take') return takeOver(row, by);
    if (action === 'trial') {
      await runPrivately(by.id, name, definition);
      return `Started a trial of "${name}" in a direct message to you. It runs with your rights, and its calls are real.`;
    }
    if (action === 'delete') {
      if (!creator) throw new InputError(`"${name}" stands in skein.yaml. Remove it there, or pause it.`);
      await deleteTrigger(database, row.id);
      return `Deleted "${name}".`;
    }
    if (action === 'run_now') {
      if (row.running) throw new InputError(`"${name}" is running already.`);
      // Only on the schedule's own platform could they vote on its cards.
      const onItsPlatform = requesters.filter(({ id }) => platformOf(id) === platformOf(definitionOf(row).channel));
      await passSlot(database, row, { next_at: row.next_at }, runOf(row, randomUUID(), { requesters: onItsPlatform }));
      return `Started "${name}", in a thread of its own.`;
    }
    await database.write((db) => updateTrigger(db, row.id, { paused: Number(action === 'pause'), failures: 0 }));
    return `"${name}" is ${action === 'pause' ? 'paused' : 'on again'}.`;
  }

  async function takeOver(row: StoredTrigger, by: Person): Promise<string> {
    const definition = definitionOf(row);
    const { creator, channel, recipe, parameters } = definition;
    if (!creator) throw new InputError(`"${nameOf(row)}" stands in skein.yaml. Change its owner there, or pause it.`);
    if (platformOf(channel) !== platformOf(by.id))
      throw new InputError(`Take it over on ${platformOf(channel)}, where it runs.`);
    await checkRecipe(by.id, { id: '', ...newThreadIn(channel) }, recipe, parameters);
    const taken: ScheduleDefinition = { ...definition, owner: by.id, creator: by, requesters: [by] };
    await database.write((db) => updateTrigger(db, row.id, { definition: JSON.stringify(taken) }));
    const paused = row.paused ? ' It stays paused until you resume it.' : '';
    return `"${nameOf(row)}" is yours now, and runs ${recipe} with your rights and the values ${JSON.stringify(parameters)}.${paused}`;
  }

  async function describeWithSpend(row: StoredTrigger): Promise<string> {
    const spent = async (days: number) =>
      describeSpend(settings.current.prices, await readSpend(database, row.id, days));
    return `${describe(row)}\n  spent today: ${await spent(1)}; in ${SPEND_DAYS} days: ${await spent(SPEND_DAYS)}`;
  }

  return async (request, asked, thread) => {
    const all = (await readTriggers(database.db)).filter(({ id }) => id.startsWith('schedule:'));
    if (request.action === 'create') return create(request, asked, thread, all);
    const isAdmin = await isIn(asked.by, thread, settings.current.admins);
    const seen = all.filter((row) => {
      const { creator, channel } = definitionOf(row);
      return isAdmin || !creator || creator.id === asked.by.id || channel === channelOf(thread);
    });
    if (request.action === 'list')
      return (await Promise.all(seen.map(describeWithSpend))).join('\n') || 'There are no schedules.';
    const name = request.job_id ?? '';
    const row = seen.find((one) => nameOf(one) === name);
    if (!row) throw new InputError(`There is no schedule "${name}".${didYouMean(name, seen.map(nameOf))}`);
    return change(request.action, row, asked, thread, isAdmin);
  };
}

function describe(row: StoredTrigger): string {
  const { recipe, cron, timezone, channel, creator } = definitionOf(row);
  const last = row.last_at ? `${row.last_outcome}, at ${formatTime(row.last_at)}` : 'none yet';
  const next = row.paused || !row.next_at ? 'paused' : formatTime(row.next_at);
  return `${nameOf(row)}: ${recipe} at "${cron}" ${timezone} in ${channel}${creator ? `, by ${creator.name}` : ''}\n  last: ${last}; next: ${next}`;
}
