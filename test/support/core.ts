// The real runtime, agent, gate and store, from source and in this process, on a fake clock.

import { sql } from 'kysely';
import { expect, onTestFinished } from 'vitest';
import { apiRoutes } from '../../src/api/index.ts';
import { assemble } from '../../src/app/assemble.ts';
import { loadConfig } from '../../src/app/config.ts';
import { routeFor } from '../../src/app/http.ts';
import { reload } from '../../src/app/reload.ts';
import { latestThreads, readEvents } from '../../src/store/threads.ts';
import { fireDue, syncTriggers } from '../../src/triggers/schedules.ts';
import { webhookRoutes } from '../../src/triggers/webhooks.ts';
import { createFakeClock, SECOND } from './clock.ts';
import { createMemoryChat } from './memory-chat.ts';
import { peopleOn } from './people.ts';
import { until } from './process.ts';
import { prepare } from './scenario.ts';
import { listen } from './servers/index.ts';

/** Takes the set-up of `startBot`, and has the same verbs. */
export async function startCore(setup = {}) {
  const chat = createMemoryChat();
  const { cli: _cli, ...parts } = await prepare(setup, chat);
  const core = await runCore(parts, chat);
  onTestFinished(async () => {
    await core.kill();
    expect(parts.model.violations).toEqual([]);
  });
  return core;
}

/** For a caller that makes its own folder and servers, and calls `kill` itself. The clock starts at `now`. */
export async function runCore(parts, chat, now = Date.now()) {
  const { dir, env } = parts.options;
  const clock = createFakeClock(now);
  const load = () => loadConfig(env, dir);
  let http;

  async function start() {
    const adapter = chat.createAdapter();
    const config = load();
    t.app = await assemble(config, [adapter], { logLevel: process.env.LOG_LEVEL ?? 'silent', clock });
    // A kill here leaves the machine running, so nothing depends on a write having reached the disk.
    await sql`pragma synchronous = off`.execute(t.app.database.db);
    await adapter.start(t.app.inboundHandlerFor(adapter));
    await syncTriggers(config, t.app.database);
    t.app.runtime.serve(adapter.platform);
    return adapter;
  }

  const eventCount = async () =>
    (
      await t.app.database.db
        .selectFrom('events')
        .select(({ fn }) => fn.countAll().as('count'))
        .execute()
    )[0].count;
  const threadIds = async () => (await latestThreads(t.app.database.db, '', 1000)).map(({ id }) => id);
  let adapter;

  const t = {
    ...parts,
    ...peopleOn(chat),
    chat,
    fake: chat.fake,
    clock,
    app: undefined,

    /** As when the process is killed: it stores and draws nothing more, not even how its calls ended. */
    async kill() {
      if (!adapter) return;
      t.app.database.write = () => Promise.reject(new Error('killed'));
      await adapter.stop();
      adapter = undefined;
      await t.app.close(0);
    },
    async restart() {
      await t.kill();
      adapter = await start();
    },
    /** Swaps in skein.yaml as it is now, with no restart. */
    reload: () => reload(t.app),

    /** Resolves when no thread has anything to do until a person acts or time passes. */
    async idle() {
      // A timer that is set for the past waits for the next sweep, which a still clock never brings.
      const sweeps = setInterval(() => t.app.runtime.serve(chat.platform), 250);
      try {
        // One thread can wake another that has been passed already, by letting go of a lock.
        for (let before = -1, now = await eventCount(); now !== before; now = await eventCount()) {
          const ids = await threadIds();
          for (const id of ids) await t.app.runtime.idle(id);
          if (ids.length < 2) break;
          before = now;
        }
      } finally {
        clearInterval(sweeps);
      }
    },
    inboxIsEmpty: async () =>
      !(await t.app.database.db.selectFrom('inbox').select('id').where('due_at', '=', 0).executeTakeFirst()),
    /** Lets the work under way end, moves the clock, and lets the work that fell due end too. */
    async skip(ms) {
      await t.idle();
      clock.advance(ms);
      await fireDue(t.app.database, [chat.platform], clock.now());
      await t.sweep();
    },
    /** Moves the clock a second at a time until `isDone`, for work that pauses between its tries. */
    passUntil: (isDone) => until(async () => (await isDone()) || void clock.advance(SECOND)),
    /** Takes up what a trigger has stored, as the next second's sweep would. */
    async sweep() {
      t.app.runtime.serve(chat.platform);
      await t.idle();
    },

    /** Mentions the bot, and resolves once it has done all that it can. */
    async ask(text, options = {}) {
      const thread = await t.mention(text, options);
      await t.idle();
      return thread;
    },

    /** The log of the thread that changed last. */
    events: async () => readEvents(t.app.database.db, (await threadIds())[0]),
    /** How the last run in that thread ended, once there is nothing more to do. */
    async ending() {
      await t.idle();
      return (await t.events()).findLast(({ type }) => type === 'run_ended');
    },
    async audit() {
      const rows = await t.app.database.db.selectFrom('audit').select('body').orderBy('id').execute();
      return rows.map(({ body }) => JSON.parse(body));
    },
    /** Serves the webhooks, the API and the sign-in pages, and resolves with their address. */
    async url() {
      http ??= listen((request, response) => {
        const routes = new Map([
          // The hint is lost, so that a test decides with `sweep` when a post is read.
          ...webhookRoutes({ ...t.app, runtime: { wake() {} } }),
          ...apiRoutes(t.app),
          ...Object.entries(t.app.extensions.routes),
        ]);
        routeFor(routes, request.url)(request, response);
      });
      return (await http).url;
    },
  };
  adapter = await start();
  return t;
}
