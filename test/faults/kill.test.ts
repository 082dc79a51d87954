// CI sets KILLS=25, and 500 is the long run. SEED picks other work and other moments.

import { execFileSync } from 'node:child_process';
import { setTimeout as pause } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { CI_TOKEN } from '../support/api.ts';
import { serve } from '../support/bot.ts';
import { DRIVERS, SLACK } from '../support/drivers.ts';
import { filesIn, placesWith } from '../support/leaks.ts';
import { onBothDatabases, query } from '../support/postgres.ts';
import { call, deferred, parameter, prepare, sent, toolResults } from '../support/scenario.ts';
import { stdioServer } from '../support/servers/index.ts';
import { say } from '../support/servers/ops.ts';
import { apiOn, CALLER_KINDS, createCallers, expectTrueEndings, tokenOn } from './callers.ts';
import { expectSoundNights, NIGHT_KEY, NIGHT_KINDS, NIGHT_RECIPES, NIGHT_RULES, serveNights } from './night-runs.ts';

const KILLS = Number(process.env.KILLS ?? 3);
// Skein lives too briefly to keep up, so a long run leaves a backlog.
const SETTLING = { timeout: 120_000 + KILLS * 1000, interval: 250 };

/** One life of the process: what people and callers ask, each after a delay, and then how long until the kill. */
const life = fc.record({
  tasks: fc.array(
    fc.record({
      platform: fc.constantFrom('slack', 'discord'),
      kind: fc.constantFrom(
        'chat',
        'approval',
        'write',
        'barred',
        'subagent',
        'runbook',
        'night',
        ...Object.keys(NIGHT_KINDS),
      ),
      afterMs: fc.nat(500),
    }),
    { minLength: 2, maxLength: 4 },
  ),
  requests: fc.array(
    fc.record({
      holder: fc.constantFrom(...CALLER_KINDS.holder),
      door: fc.constantFrom(...CALLER_KINDS.door),
      what: fc.constantFrom(...CALLER_KINDS.what),
      beforeKillMs: fc.nat(600),
    }),
    { minLength: 1, maxLength: 2 },
  ),
  killAfterMs: fc.nat(1500),
});

/** The model: one call for the task that it was given, and then an answer that names the task. */
function reply(request) {
  const [, kind, id] = sent(request).match(/task (\w+) (\d+)/);
  if (kind === 'chat' || toolResults(request).length > 0) return { chunks: ['Here is ', pause(100), `answer ${id}.`] };
  if (kind === 'subagent') return call('subagent', { instructions: `task write ${id}` });
  if (kind === 'barred') return call('ops__night_call', { id, what: 'end' });
  return call(kind === 'approval' ? 'ops__job' : 'ops__write', { id });
}

const job = (suffix) => ({ tool: 'ops__job', args: { id: `{{ id }} {{ item }}${suffix}` } });

/** It always fails its check, and so undoes what it has done. */
const RUNBOOK = {
  parameters: [parameter('id')],
  steps: [{ for_each: ['a', 'b'], approve: 'together', ...job(''), undo: job(' undo') }, { assert: 'false' }],
};

const ENDED =
  /answer \d+\.|Skein stopped each time|Undone:|Outcome unknown: (step|ops__)|changed nothing|Changed(, and left in place)?:|is past|Needs attention/;
const SPINNING = /^(Working|Running|Waiting)/;

onBothDatabases((newDatabase) => {
  test(`${KILLS} kills lose nothing and repeat nothing`, { timeout: 300_000 + KILLS * 20_000 }, async () => {
    const chats = { slack: await DRIVERS[SLACK](), discord: await DRIVERS.Discord() };
    const both = Object.values(chats);
    for (const { fake } of both) onTestFinished(fake.close);
    // Short enough to lapse between some lives and not others.
    chats.discord.fake.limits.nonceMs = 5000;
    const { model, ops, options, configure, dir } = await prepare(
      {
        env: {
          ...chats.discord.fake.env,
          ...(await newDatabase()),
          CI_TOKEN,
          SKEIN_ENCRYPTION_KEY: 'a key for the secrets of the kill test',
        },
        recipes: { tick: { steps: [{ id: 'go', tool: 'ops__tick' }] }, runbook: RUNBOOK, ...NIGHT_RECIPES },
      },
      chats.slack,
    );
    options.ownProcess = true;
    const { cmd, args } = stdioServer();
    // The folder in its arguments is how its processes are found again.
    const local = { type: 'stdio', cmd: 'sh', args: ['-c', '"$@"; :', 'sh', cmd, ...args, dir] };
    const config = {
      mode: 'auto',
      rules: [{ tool: 'ops__job', approve: {} }, ...NIGHT_RULES],
      extensions: { local },
      api: apiOn(chats),
    };
    const tick = { recipe: 'tick', cron: '*/3 * * * * *', channel: 'slack:CGENERAL' };
    ops.tools.write = { run: () => pause(400, say('written')) };
    ops.tools.tick = ops.tools.write;
    const nights = serveNights(ops);
    model.respond(reply);

    const logs = [];
    let callers;
    async function start() {
      const bot = await serve(options, both);
      logs.push(bot.output);
      callers ??= createCallers(await tokenOn(chats.slack, 'dev'));
      callers.turnTo(bot);
      return bot;
    }

    const tasks = [];
    async function ask({ platform, kind }, lane = Math.floor(tasks.length / 12)) {
      const { fake, mention, ids, channels } = chats[platform];
      const id = `${tasks.length}`;
      const when = Math.ceil(Date.now() / 1000) * 1000 + 2000;
      const values = kind in NIGHT_KINDS ? `${id} ${lane} ${new Date(when).toISOString()}` : id;
      const text = `${mention} ${kind === 'runbook' || kind in NIGHT_KINDS ? 'run' : 'task'} ${kind} ${values}`;
      const said = await fake.say({ text, user: ids.dev, channel: channels.general });
      tasks.push({ id, kind, lane, when, platform, said, replies: () => fake.replies(said.thread) });
      return tasks.at(-1);
    }
    const texts = (replies) => replies.map(({ shown }) => shown);
    const unanswered = () => tasks.filter(({ replies }) => !ENDED.test(texts(replies()).join()));
    async function approveAll({ child }) {
      for (const { fake, ids } of both) {
        for (const card of fake.messages.filter(({ deleted }) => !deleted)) {
          const answer = card.shown.includes('recipe refused') ? 'Deny' : 'Approve';
          const label = card.buttons.find((one) => one === answer || one === 'Undo');
          // Each click on a dead bot would wait out the platform's three seconds.
          if (!child.killed && label) await fake.click(card, label, { user: ids.dev });
        }
      }
    }

    for (const [index, { tasks: planned, requests, killAfterMs }] of fc.sample(fc.noBias(life), KILLS).entries()) {
      // Runs that are cut short soon pause a schedule, and a change to it turns it on again.
      const timezone = Math.floor(index / 4) % 2 ? 'UTC' : 'Europe/Berlin';
      configure({ ...config, schedules: { tick: { ...tick, timezone } } });
      const bot = await start();
      // No answer is waited for, since a client may wait long for one from a dead process.
      void callers.repeat();
      for (const task of planned) await pause(task.afterMs).then(() => ask(task));
      const asked = requests.map(({ beforeKillMs, ...kind }) =>
        pause(Math.max(0, killAfterMs - beforeKillMs)).then(() => void callers.ask(kind)),
      );
      await Promise.all([approveAll(bot), ...asked, pause(killAfterMs).then(() => bot.kill())]);
      if (index % 50 === 49) console.info(`${index + 1} kills, ${unanswered().length} of ${tasks.length} tasks open`);
    }
    configure(config);

    // However few the kills, one comes while a server works on a task, and on nothing else of that run.
    const doomed = await start();
    const resumed = await ask({ platform: 'slack', kind: 'night' }, 'own');
    const restart = deferred();
    let isHeld = false;
    nights.onTask = async (id, what) => {
      if (id !== resumed.id || what !== 'drain c') return;
      isHeld = true;
      await restart.promise;
    };
    async function checklistWhileHeld() {
      await approveAll(doomed);
      return `${isHeld ? 'held' : 'not held'}: ${texts(resumed.replies())}`;
    }
    await expect.poll(checklistWhileHeld, SETTLING).toMatch(/^held: .*1 of 3 done, 1 running, 1 failed/s);
    await doomed.kill();
    const bot = await start();
    restart.resolve();

    // There is also a runbook to undo, one that is never approved, and a model that a rule keeps from its tool.
    for (const kind of ['runbook', 'refused', 'barred']) await ask({ platform: 'slack', kind });

    // Discord has no acknowledgement, so all of its messages come again. One that was stored and then dropped would
    // be known as a repeat, and stay unanswered.
    for (const { platform, said } of tasks)
      if (platform === 'discord' || !said.acked) await chats[platform].redeliver(said);

    const opened = (areSlots) =>
      both.flatMap(({ fake, roots }) =>
        roots().flatMap(({ root, thread }) => (/\btick\b/.test(root.shown) === areSlots ? [fake.replies(thread)] : [])),
      );
    const slots = () => opened(true);
    const allThreads = () => [...tasks.map(({ replies }) => replies()), ...slots(), ...opened(false)];
    async function unfinished() {
      await approveAll(bot);
      const openRequests = await callers.repeat();
      const threads = allThreads();
      return {
        openRequests,
        unanswered: unanswered().map(({ id, replies }) => [id, texts(replies())]),
        silentSlots: chats.slack
          .roots()
          .flatMap(({ root, thread }) => (chats.slack.fake.replies(thread).length ? [] : [root.shown])),
        spinning: texts(threads.flat().filter(({ shown, streaming }) => streaming || SPINNING.test(shown))),
      };
    }
    await expect
      .poll(unfinished, SETTLING)
      .toEqual({ openRequests: [], unanswered: [], silentSlots: [], spinning: [] });
    await callers.readAll();
    expect(await bot.kill('SIGTERM')).toMatchObject({ code: 0 });

    const writes = [...ops.callsTo('write'), ...ops.callsTo('job')].map(({ id }) => id);
    expect(writes.length).toBeGreaterThan(0);
    expect(writes).toEqual([...new Set(writes)]);
    expectTrueEndings(callers.requests, writes);
    expect(opened(false)).toHaveLength(callers.requests.length);
    for (const { id } of [...tasks, ...callers.requests]) {
      const own = writes.flatMap((write) => (write.startsWith(`${id} `) ? write.slice(id.length + 1) : []));
      expect(own).toEqual(['a', 'b', 'b undo', 'a undo'].filter((one) => own.includes(one) && own.includes(one[0])));
    }
    expect(writes.some((write) => write.endsWith('undo'))).toBe(true);
    expectSoundNights(
      tasks.filter(({ kind }) => kind in NIGHT_KINDS),
      nights.writes,
    );
    expect(texts(resumed.replies())).toContainEqual(expect.stringMatching(/^Finished/));
    const { DATABASE_URL } = options.env;
    const events = DATABASE_URL ? await query(DATABASE_URL, 'select * from events') : [];
    const exits = { events, chat: both.map(({ fake }) => fake.messages), model: model.requests, logs, ...filesIn(dir) };
    expect(placesWith(NIGHT_KEY, exits)).toEqual([]);
    expect(slots().length).toBeGreaterThan(0);
    expect(ops.callsTo('tick').length).toBeLessThanOrEqual(slots().length);

    const ONCE = [/^Here is/, /Asked by/, /^(Finished|Failed) ·/];
    const threads = allThreads().map(texts);
    const repeats = threads.filter((all) => ONCE.some((kind) => all.filter((text) => kind.test(text)).length > 1));
    const unknown = threads.filter((all) => all.join().includes('Outcome unknown'));
    console.info(
      `${KILLS} kills, ${tasks.length} tasks, ${callers.requests.length} requests, ${slots().length} slots, ` +
        `${writes.length + nights.writes.length} writes, ` +
        `${unknown.length} outcomes unknown, ${repeats.length} repeated posts`,
    );
    expect(repeats).toEqual([]);
    expect([...both.flatMap(({ fake }) => fake.violations), ...model.violations]).toEqual([]);
    await expect.poll(() => `${execFileSync('ps', ['-A', '-ww', '-o', 'args'])}`.includes(dir)).toBe(false);
  });
});
