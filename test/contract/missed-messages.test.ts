import { copyFileSync, mkdirSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { serve, startBot } from '../support/bot.ts';
import { ID } from '../support/discord/index.ts';
import { newPostgres, onPostgres } from '../support/postgres.ts';
import { until } from '../support/process.ts';
import { call, sent } from '../support/scenario.ts';

const restart = call('ops__deploy', { service: 'api' });

/** Kills Skein, and starts it again after `act`. */
async function whileDown(t, act, options = t.options) {
  await t.bot.kill('SIGKILL');
  const result = await act();
  t.bot = await serve(options, [t.chat]);
  return result;
}

/** Moves the time of day for Skein and the fake alike. It goes on running. */
function skipMinutes(minutes) {
  const now = Date.now;
  const spy = vi.spyOn(Date, 'now').mockImplementation(() => now() + minutes * 60_000);
  onTestFinished(() => spy.mockRestore());
}

describe('Discord', () => {
  test('what was said during a restart is answered once, in channels, threads, forums and direct messages', async () => {
    const t = await startBot('Discord');
    const [followed, direct] = [await t.mention('hello'), await t.mention('hello', { channel: 'dm' })];
    await followed.shown('ok');
    await direct.shown(/./);
    const [inChannel, inForum] = await whileDown(t, async () => {
      await followed.say('and then?');
      await direct.say('help');
      await t.say('not for Skein');
      return [await t.mention('anyone?'), await t.mention('anyone?', { channel: ID.forum })];
    });
    const answers = () => [followed, direct, inChannel, inForum].map((one) => one.replies().length);
    await until(
      () => answers().join() === '2,2,1,1',
      () => answers().join(),
    );
    await t.restart();
    await (await t.mention('last')).shown('ok');
    expect(answers()).toEqual([2, 2, 1, 1]);
    expect(t.model.requests).toHaveLength(5);
  });

  test('so is what was said between two gateway sessions', async () => {
    const t = await startBot('Discord');
    t.fake.disconnect({ forget: true });
    await (await t.mention('anyone?')).shown('ok');
    expect(t.fake.connections).toEqual(['identify', 'identify']);
  });

  test('a restored database does not run again what was asked after its copy was made', async () => {
    const t = await startBot('Discord');
    await t.cli('backup', 'copy.db');
    const thread = await t.mention('hello');
    await thread.shown('ok');
    mkdirSync(`${t.dir}/restored`);
    copyFileSync(`${t.dir}/copy.db`, `${t.dir}/restored/skein.db`);
    await whileDown(t, async () => {}, {
      ...t.options,
      env: { ...t.options.env, SKEIN_DATA_DIR: `${t.dir}/restored` },
    });
    await t.caughtUp(thread);
    expect(t.model.requests).toHaveLength(1);
  });

  test('a new database reads nothing that came before it', async () => {
    const t = await startBot('Discord');
    const options = { ...t.options, env: { ...t.options.env, SKEIN_DATA_DIR: `${t.dir}/other` } };
    const old = await whileDown(t, () => t.mention('old'), options);
    await (await t.mention('hello')).shown('ok');
    expect(old.replies()).toEqual([]);
  });

  test('a request over ten minutes old gets one note and is not run, while an old Stop still stops', async () => {
    const t = await startBot('Discord');
    t.model.script(restart);
    const waiting = await t.mention('restart it');
    await waiting.card('Approve');
    const old = await whileDown(t, async () => {
      await waiting.say('stop');
      const thread = await t.mention('deploy');
      skipMinutes(11);
      return thread;
    });
    await old.shown('over 10 minutes old');
    await waiting.shown('Stopped');
    await t.restart();
    await t.caughtUp(old);
    expect([old.replies().length, t.model.requests.length, t.ops.calls]).toEqual([2, 1, []]);
  });

  test('a request that was stopped while Skein was away sends no write', async () => {
    const t = await startBot('Discord', { config: { mode: 'auto' } });
    t.model.script(restart);
    const thread = await whileDown(t, async () => {
      const asked = await t.mention('restart it');
      await asked.say('stop');
      return asked;
    });
    await thread.shown(/Stopped|withdr|after your "stop"/i);
    expect(t.ops.calls).toEqual([]);
  });

  test('what was said before Skein was called in is not taken for a Stop, a request or a vote', async () => {
    const t = await startBot('Discord');
    t.model.script(restart);
    const root = await t.say('it is slow');
    const thread = t.threadAt(root.thread, root.channel);
    for (const text of ['stop', 'approve', 'restart everything']) await thread.say(text);
    await thread.mention('restart it');
    await thread.card('Approve');
    await t.restart();
    await t.caughtUp(thread);
    expect([t.model.requests.length, t.ops.calls]).toEqual([1, []]);
    await thread.click('Approve');
    await thread.shown(/^ok/);
    expect(t.ops.calls).toHaveLength(1);
    expect(sent(t.model.requests[1]).match(/restart everything/g)).toHaveLength(1);
  });

  test.each(['in its thread', 'outside it'])('a missed Stop %s leaves a newer run alone', async (where) => {
    const t = await startBot('Discord');
    t.model.script('hi', restart);
    const thread = await t.mention('hello');
    await thread.shown('hi');
    const stop = t.fake.seed({
      text: `${t.chat.mention} stop`,
      ...(where === 'in its thread' && { thread: thread.id }),
    });
    await t.caughtUp(thread);
    await thread.mention('restart it');
    await thread.card('Approve');
    await t.restart();
    await t.threadAt(stop.thread, stop.channel).shown(/after a newer request|Nothing is running/);
    await thread.click('Approve');
    await until(() => t.ops.calls.length === 1);
  });
});

onPostgres(() => {
  test('replicas that start together answer a missed mention once, and a later one repeats nothing', async () => {
    const t = await startBot('Discord', {
      env: await newPostgres(),
      config: { access: { allow: [`discord:${ID.dev}`] } },
    });
    const direct = await t.mention('hello', { channel: 'dm' });
    await direct.shown('ok');
    await t.bot.kill('SIGTERM');
    const thread = await t.mention('anyone?');
    await direct.say('and here?');
    const join = () => serve(t.options, [t.chat]);
    await Promise.all([join(), join()]);
    await thread.shown('ok');
    await until(() => direct.replies().length === 2);
    await join();
    await t.caughtUp(thread);
    expect(t.model.requests).toHaveLength(3);
  });
});

test.each(['Slack over Socket Mode', 'Slack over HTTP'])(
  '%s: a mention that comes again an hour later gets the note',
  async (platform) => {
    const t = await startBot(platform);
    const thread = await t.mention('hello');
    await thread.shown('ok');
    const [envelope] = thread.said.envelopes;
    const { ts } = t.fake.seed({ text: '<@UBOT> deploy' });
    const event = { ...envelope.event, ts, text: '<@UBOT> deploy' };
    await t.fake.retry({ ...envelope, event, event_time: envelope.event_time - 3600 }, 4);
    await t.threadAt(ts, 'CGENERAL').shown('over 10 minutes old');
    expect(t.model.requests).toHaveLength(1);
  },
);

test.each(['in its thread', 'outside it'])(
  'a request that Slack delivers again after its author has said Stop %s is not run',
  async (where) => {
    const t = await startBot('Slack over HTTP', { config: { mode: 'auto' } });
    const first = await t.mention('hello');
    await first.shown('ok');
    t.model.script(restart);
    const [envelope] = first.said.envelopes;
    const { ts } = t.fake.seed({ text: '<@UBOT> deploy' });
    const thread = t.threadAt(ts, 'CGENERAL');
    const stop = where === 'in its thread' ? await thread.say('stop').then(() => thread) : await t.mention('stop');
    await t.caughtUp(stop);
    const event = { ...envelope.event, ts, text: '<@UBOT> deploy' };
    await t.fake.retry({ ...envelope, event, event_time: envelope.event_time - 300 }, 3);
    await thread.shown(/after your "stop"|^ok/);
    expect(t.ops.calls).toEqual([]);
  },
);

test.each([
  ['says Stop in its thread', (_t, thread) => thread.say('stop', { user: 'ops' }), false],
  ['presses Stop in its thread', (_t, thread) => thread.click('Stop', 'ops'), false],
  ['says Stop outside it', (t) => t.mention('stop', { user: 'ops' }).then(t.caughtUp), true],
  ['has no access, and says Stop', (_t, thread) => thread.say('stop', { user: 'guest' }), true],
])('a request comes late, after a colleague %s', async (_name, stop, runs) => {
  const t = await startBot('Slack over HTTP', { config: { mode: 'auto' } });
  t.model.script(call('ops__watch'));
  const thread = await t.mention('watch');
  const watch = await until(() => t.ops.held[0]);
  const { ts } = t.fake.seed({ text: '<@UBOT> deploy', thread: thread.id });
  await stop(t, thread);
  if (runs) watch.finish('done');
  await thread.shown(runs ? /^ok/ : /^Stopped by/);

  t.model.script(restart);
  const [envelope] = thread.said.envelopes;
  const event = { ...envelope.event, ts, thread_ts: thread.id, text: '<@UBOT> deploy' };
  await t.fake.retry({ ...envelope, event }, 2);
  if (runs) await until(() => t.ops.callsTo('deploy').length === 1);
  else await thread.shown(/reached me late, after \S+'s "stop"/);
  expect(t.ops.callsTo('deploy')).toHaveLength(Number(runs));
});
