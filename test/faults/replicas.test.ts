import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../src/common/clock.ts';
import { shortenLocksOfDead } from '../../src/store/dead-replicas.ts';
import { openPostgres } from '../../src/store/postgres.ts';
import { serve, startBot } from '../support/bot.ts';
import { DRIVERS, SLACK } from '../support/drivers.ts';
import { newPostgres, onPostgres, query } from '../support/postgres.ts';
import { launch, until } from '../support/process.ts';
import { call, prepare, stepsOf, toolResults } from '../support/scenario.ts';
import { AUTO, logged, readiness } from './support.ts';

const HTTP = 'Slack over HTTP';
const runsOf = (bot) => bot.logs().filter(({ msg }) => msg === 'run started');

test('on one SQLite folder, the second start refuses', async () => {
  const t = await startBot(SLACK);
  expect(await t.cli('start')).toMatchObject({ code: 2, stderr: expect.stringContaining('Another "skein start"') });
});

onPostgres(() => {
  /** Until `join` is called there is one replica, which so has every thread. Slack then sends all to the newcomer. */
  async function startReplica(platform, setup = {}) {
    const t = await startBot(platform, { ...setup, env: await newPostgres() });
    return Object.assign(t, {
      join: () => serve({ ...t.options, ownProcess: false }, [t.chat]),
      sql: (text) => query(t.options.env.DATABASE_URL, text),
    });
  }

  test("the URL's own options do not stop the queue", async () => {
    const { DATABASE_URL } = await newPostgres();
    const t = await startBot(SLACK, {
      env: { DATABASE_URL: `${DATABASE_URL}?options=-c%20statement_timeout%3D30000` },
    });
    await (await t.mention('hello')).shown('ok');
  });

  test('connections that were opened while the database took no writes do not outlast that', async () => {
    const t = await startReplica(HTTP);
    const name = new URL(t.options.env.DATABASE_URL).pathname.slice(1);
    const onServer = (text) => query(process.env.TEST_DATABASE_URL, text);
    await onServer(`alter database ${name} set default_transaction_read_only = on`);
    await onServer(`select pg_terminate_backend(pid) from pg_stat_activity where datname = '${name}'`);
    await logged(t.bot, 'the queue failed');
    await Promise.all([1, 2, 3].map(async () => expect((await t.mention('hello')).said.acked).toBe(false)));
    await onServer(`alter database ${name} reset default_transaction_read_only`);
    // The probes are the traffic that would keep a stale connection from idling out.
    await until(async () => (await readiness(t.bot)).ok);
    const thread = await until(async () => {
      const thread = await t.mention('hello');
      return thread.said.acked && thread;
    });
    await thread.shown('ok');
  });

  test('a freeze that is started or lifted on one replica holds for a press on the other', async () => {
    const rules = [
      { tool: 'ops__job', during: 'incident', deny: 'Frozen now.' },
      { tool: 'ops__job', approve: { by: 'sre' } },
    ];
    const t = await startReplica(HTTP, {
      config: { freezes: { incident: { by: 'sre' } }, rules },
      recipes: { go: { steps: stepsOf('job') } },
    });
    const other = await t.join();
    const [first, second] = [await t.run('go'), await t.run('go')];
    await Promise.all([first.card('Approve'), second.card('Approve')]);
    async function commandThenPress(command, said, thread) {
      await t.chat.attach(t.bot.url);
      await t.slash(command, { user: 'sre1' });
      await until(() => t.chat.roots().some(({ root }) => root.shown.includes(said)));
      await t.chat.attach(other.url);
      await thread.click('Approve', 'sre1');
    }
    await commandThenPress('freeze incident 1h an outage', 'is on until', first);
    await first.shown('Frozen now.');
    await commandThenPress('unfreeze incident', 'lifted', second);
    await second.shown('Finished');
    expect(t.ops.calls).toHaveLength(1);
  });

  test('an escalation is sent once by two replicas, and not again after one of them dies in its page', async () => {
    const escalate = [
      { after: '2s', to: 'slack:USRE1', tool: 'ops__migrate' },
      { after: '6s', to: 'slack:USRE2', tool: 'ops__status' },
    ];
    const t = await startReplica(HTTP, {
      config: { default_approve: { by: 'sre', escalate } },
      recipes: { go: { steps: stepsOf('job') } },
      ownProcess: true,
    });
    const directs = (user) => t.fake.messages.filter(({ channel }) => channel === `D${user}`).length;
    const first = await t.run('go');
    await until(() => t.ops.held[0] && directs('SRE1') === 1);
    await t.join();
    await t.bot.kill('SIGKILL');
    await first.shown('may not have got through');
    await first.shown('was called.');

    await t.join();
    const later = await Promise.all([1, 2, 3].map(() => t.mention('run go')));
    for (const thread of later) await thread.shown('was called.');
    await until(() => t.ops.held.length === 4 && directs('SRE2') >= 4);
    for (const { finish } of t.ops.held) finish();
    for (const thread of [first, ...later]) {
      await thread.click('Approve', 'sre3');
      await thread.shown('Finished');
    }
    expect([directs('SRE1'), directs('SRE2')]).toEqual([4, 4]);
    expect(['migrate', 'status', 'job'].map((tool) => t.ops.callsTo(tool).length)).toEqual([4, 4, 4]);
  });

  test('a denial that both replicas reload at once ends every waiting card', async () => {
    const t = await startReplica(HTTP, { recipes: { go: { steps: stepsOf('job') } } });
    const other = await t.join();
    const threads = await Promise.all([1, 2, 3, 4].map(() => t.run('go')));
    for (const thread of threads) await thread.card('Approve');
    t.configure({ rules: [{ tool: 'ops__job', deny: 'Not today.' }] });
    await Promise.all([t.bot, other].map((bot) => bot.kill('SIGHUP')));
    for (const thread of threads) await thread.shown('Not today.');
    expect(t.ops.calls).toEqual([]);
  });

  test('SIGTERM ends a start that waits for the database', async () => {
    const discord = await DRIVERS.Discord();
    onTestFinished(discord.fake.close);
    const { options } = await prepare({ env: await newPostgres() }, discord);
    const other = new pg.Client(options.env.DATABASE_URL);
    await other.connect();
    await other.query(`select pg_advisory_lock(${0x736b65696e})`);
    const bot = launch(['start'], options);
    await until(
      async () =>
        (
          await other.query(
            "select from pg_locks where locktype = 'advisory' and not granted and database = (select oid from pg_database where datname = current_database())",
          )
        ).rowCount,
    );
    expect(await bot.kill('SIGTERM')).toMatchObject({ code: 0 });
    await other.end();
  });

  describe.each([SLACK, 'Discord'])('%s', (platform) => {
    test('with two replicas, a mention and its click each run once', async () => {
      const t = await startReplica(platform);
      const other = await t.join();
      t.model.script(call('ops__job'), 'it ran');
      const thread = await t.mention('run the job');
      await thread.click('Approve');
      await thread.shown('it ran');
      await t.caughtUp(thread);
      expect([...runsOf(t.bot), ...runsOf(other)]).toHaveLength(1);
      expect(t.ops.calls).toHaveLength(1);
      expect(thread.texts().filter((text) => text.includes('it ran'))).toHaveLength(1);
      // Every replica hears a Discord click, and only the first can acknowledge it.
      if (platform === 'Discord') {
        await until(() => t.fake.violations[0]);
        expect(t.fake.violations.splice(0)).toEqual([expect.stringContaining('already acknowledged')]);
      }
    });
  });

  test('a private answer on Discord is given by one replica, and the other sends no copy', async () => {
    const t = await startReplica('Discord');
    const other = await t.join();
    await t.slash('nonesuch');
    await t.toldPrivately('dev', 'nonesuch');
    await until(() => t.fake.violations[0]);
    // An orderly stop waits for the interactions in hand.
    await Promise.all([t.bot.kill('SIGTERM'), other.kill('SIGTERM')]);
    expect(t.fake.violations.splice(0)).toEqual([expect.stringContaining('already acknowledged')]);
    expect(t.fake.replies(t.fake.dmWith(t.chat.ids.dev))).toEqual([]);
  });

  test('a click and a Stop that land on another replica reach the busy worker', async () => {
    const t = await startReplica(HTTP);
    t.model.script({ calls: [{ name: 'ops__watch' }, { name: 'ops__job' }] });
    const thread = await t.mention('watch, and run the job');
    const watch = await until(() => t.ops.held[0]);
    await t.join();
    await thread.click('Approve');
    await logged(t.bot, 'call finished');
    expect(watch.cancelled).toBe(false);
    await thread.say('stop');
    await until(() => watch.cancelled);
    await thread.shown(/^Stopped by/);
    expect(t.ops.calls.map(({ name }) => name)).toEqual(['watch', 'job']);
  });

  test('long tools do not keep other threads waiting', async () => {
    const t = await startReplica(HTTP);
    t.model.respond(call('ops__watch'));
    for (let count = 0; count < 30; count++) await t.mention('watch');
    await until(() => t.ops.held.length === 30);
    t.model.script('still here');
    await (await t.mention('hello')).shown('still here');
  });

  test("a dead replica's thread goes on in another", async () => {
    const t = await startReplica(HTTP, { config: AUTO, ownProcess: true });
    t.model.script(call('ops__migrate'), 'I will check');
    const thread = await t.mention('migrate');
    await until(() => t.ops.held[0]);
    await t.join();
    await t.bot.kill();
    await thread.shown('I will check');
    expect(toolResults(t.model.requests.at(-1))[0]).toContain('Outcome unknown');
    expect(t.ops.calls).toHaveLength(1);
  });

  test("a dead replica's lock is cut short, and a silent one's is not", async () => {
    const t = await startReplica(HTTP, { config: AUTO, ownProcess: true });
    t.model.script(call('ops__migrate'), 'I will check');
    const thread = await t.mention('migrate');
    await until(() => t.ops.held[0]);
    t.bot.child.kill('SIGSTOP');
    const inAnHour = Date.now() + 3_600_000;
    const database = await openPostgres(t.options.env.DATABASE_URL, systemClock);
    onTestFinished(database.close);
    // A last renewal may have been on its way.
    await expect
      .poll(async () => {
        await t.sql(`update bullmq.job set locked_until_ms = ${inAnHour} where state = 'active'`);
        await shortenLocksOfDead(database.db, Date.now());
        return t.sql("select locked_until_ms from bullmq.job where state = 'active'");
      })
      .toEqual([{ locked_until_ms: String(inAnHour) }]);
    await t.join();
    await t.bot.kill();
    await thread.shown('I will check');
  });

  test('a replica that only loses its connections keeps its thread', async () => {
    const t = await startReplica(HTTP, { config: AUTO });
    t.model.script(call('ops__migrate'), 'It is done');
    const thread = await t.mention('migrate');
    const migration = await until(() => t.ops.held[0]);
    const [{ processed_by: name }] = await t.sql("select processed_by from bullmq.job where state = 'active'");
    await t.join();
    await t.sql(`select pg_terminate_backend(pid) from pg_stat_activity where application_name = '${name}'`);
    const cutAt = Date.now();
    const renewed = `select id from bullmq.job where processed_by = '${name}' and locked_until_ms > ${cutAt + 8000}`;
    await until(async () => (await t.sql(renewed)).length === 1);
    migration.finish('migrated');
    await thread.shown('It is done');
    expect(toolResults(t.model.requests.at(-1))).toEqual(['migrated']);
  });

  /** Wakes the first replica, and expects it to leave no mark on the log, the chat or the tools. */
  async function expectHarmlessWaking(t, thread) {
    await t.caughtUp(thread);
    await until(async () => (await t.sql('select id from threads where active = 1')).length === 0);
    const marks = async () => [await t.events(), t.fake.calls.length, t.ops.calls.length];
    const before = await marks();
    t.bot.child.kill('SIGCONT');
    await logged(t.bot, 'another worker took the thread');
    expect(await marks()).toEqual(before);
  }

  test('a frozen replica that wakes to a reply from the model does not draw it, store it or call its tool', async () => {
    const t = await startReplica(HTTP, { config: AUTO, ownProcess: true });
    let reply;
    t.model.script(new Promise((resolve) => (reply = resolve)), 'from the second');
    const thread = await t.mention('run the job');
    await until(() => t.model.requests[0]);
    await t.join();
    t.bot.child.kill('SIGSTOP');
    reply({ text: 'From the first. '.repeat(40), ...call('ops__job') });
    await thread.shown('from the second');
    await expectHarmlessWaking(t, thread);
    expect(t.ops.calls).toEqual([]);
  });

  test('a replica frozen inside a transaction gives up its locks, and its call ends as unknown', async () => {
    const t = await startReplica(HTTP, { config: AUTO, ownProcess: true });
    t.model.script(call('ops__migrate'), 'I will check');
    const thread = await t.mention('migrate');
    const migration = await until(() => t.ops.held[0]);
    await t.join();
    // Holds the append of the result open, with the thread's row locked, for the test to freeze the replica there.
    await t.sql(`
      create table gate ();
      create function wait() returns trigger language plpgsql as $$ begin
        while not exists (select from gate) loop perform pg_sleep(0.02); end loop; return new;
      end $$;
      create trigger wait before insert on events for each row execute function wait()`);
    migration.finish();
    const waiting = "select from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'";
    await until(async () => (await t.sql(waiting)).length > 0);
    t.bot.child.kill('SIGSTOP');
    await t.sql('insert into gate default values');
    await thread.shown('I will check');
    expect(toolResults(t.model.requests.at(-1))[0]).toContain('Outcome unknown');
    await expectHarmlessWaking(t, thread);
  });

  test('a replica never takes the threads of a platform that it does not serve, and `run` takes none', async () => {
    const t = await startReplica(HTTP, { config: AUTO });
    const discord = await DRIVERS.Discord();
    const { options, cli } = await prepare(
      {
        env: { DATABASE_URL: t.options.env.DATABASE_URL },
        recipes: { look: { steps: [{ id: 'a', tool: 'ops__status' }] } },
      },
      discord,
    );
    const other = await serve(options, [discord]);
    t.model.script(call('ops__migrate'), 'I will check');
    const thread = await t.mention('migrate');
    await until(() => t.ops.held[0]);
    await t.bot.kill();
    await thread.say('anyone?');
    expect(await cli('run', 'look')).toMatchObject({ code: 0 });
    t.bot = await t.join();
    await thread.shown('I will check');
    expect(other.logs().filter(({ session }) => session)).toEqual([]);
    await other.kill();
    await discord.fake.close();
  });

  test('each slot of a schedule runs once', async () => {
    const t = await startReplica(HTTP, {
      recipes: { look: { steps: [{ id: 'a', tool: 'ops__status' }] } },
      config: { schedules: { tick: { recipe: 'look', cron: '* * * * * *', channel: 'slack:CGENERAL' } } },
    });
    await t.join();
    const before = t.ops.calls.length;
    await until(() => t.ops.calls.length >= before + 3);
    await t.sql('update triggers set paused = 1');
    await until(async () => (await t.sql('select from triggers where running is null')).length > 0);
    const slots = (await t.sql("select key from inbox where key like 'schedule%'")).map(({ key }) => key);
    expect(new Set(slots.map((key) => key.slice(0, -3))).size).toBe(t.ops.calls.length);
    expect(t.chat.roots()).toHaveLength(slots.length);
  });
});
