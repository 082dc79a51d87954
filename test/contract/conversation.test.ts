import { describe, expect, test } from 'vitest';
import { startBot, startProcess } from '../support/bot.ts';
import { BOTH, DRIVERS } from '../support/drivers.ts';
import { until } from '../support/process.ts';
import { call, sent, toolResults } from '../support/scenario.ts';

describe.each(Object.keys(DRIVERS))('%s', (platform) => {
  test('with the built command, a mention starts a session, and replies continue it across a restart', async () => {
    const t = await startProcess(platform);
    t.model.script('It is **fine**.', 'Still fine.');
    const thread = await t.mention('how is the api?');
    await thread.shown('fine');
    await expect.poll(() => thread.replies().map(t.chat.rawText)).toEqual(['It is **fine**.']);

    await t.restart();
    await thread.say('and now?');
    await thread.shown('Still fine.');
    expect(sent(t.model.requests[1])).toMatch(/how is the api\?.*It is \*\*fine\*\*\..*and now\?/s);
    await expect.poll(thread.replies).toHaveLength(2);
  });

  test('a message that is delivered again, also after a restart, gets one run and one reply', async () => {
    const t = await startBot(platform);
    const thread = await t.mention('once');
    await t.chat.redeliver(thread.said);
    await thread.shown('ok');
    await t.restart();
    await t.chat.redeliver(thread.said);
    await t.caughtUp(thread);
    expect(t.model.requests).toHaveLength(1);
    expect(thread.texts().filter((text) => text === 'ok')).toHaveLength(1);
  });
});

describe.each(BOTH)('%s', (platform) => {
  test('a direct message needs no mention', async () => {
    const t = await startBot(platform, {
      config: ({ chat }) => ({ access: { allow: [`${chat.platform}:${chat.ids.dev}`] } }),
    });
    const said = await t.say('psst', { channel: 'dm' });
    await t.threadAt(said.thread, said.channel).shown('ok');
  });

  test('progress and logs edit one status message, which then shows the outcome', async () => {
    const t = await startBot(platform);
    t.model.script(call('ops__watch'), 'all done');
    const thread = await t.mention('go');
    const watch = await until(() => t.ops.held[0]);
    const status = await thread.card('Stop');
    for (let step = 1; step <= 40; step++) await watch.progress(step, 100, `copying file ${step}`);
    await thread.shown(/Working · \d+s.*ops__watch · ████░░░░░░ 40% · copying file 40/s);
    await watch.log('draining node 7');
    expect(await thread.shown('draining node 7')).toBe(status);
    expect(t.fake.calls.filter(({ method }) => method === t.chat.editMethod).length).toBeLessThan(20);

    watch.finish();
    expect(await thread.shown(/Finished · 1 call.*Done: ops__watch/s)).toBe(status);
    expect(status.buttons).toEqual([]);
    expect(thread.replies()).toHaveLength(2);
  });

  test.each(['button', 'word'])(
    'the Stop %s cancels a tool at once, and the history still pairs its call',
    async (how) => {
      const t = await startBot(platform, { config: { mode: 'auto' } });
      t.model.script(call('ops__migrate'), 'where were we');
      const thread = await t.mention('migrate');
      const migration = await until(() => t.ops.held[0]);
      await thread.say('this one waits its turn');
      if (how === 'button') await thread.click('Stop', 'ops');
      else await thread.say('Please stop!');
      await thread.shown(/^Stopped by/);
      await until(() => migration.cancelled);
      await thread.shown(/ops__migrate: Outcome unknown/);
      await thread.shown('where were we');
      expect(toolResults(t.model.requests[1])).toEqual([expect.stringContaining('Outcome unknown')]);
      expect(sent(t.model.requests[1])).toContain('this one waits its turn');
    },
  );

  test('a write that was running when the bot died is not sent again, and a read is', async () => {
    const t = await startBot(platform, { config: { mode: 'auto' } });
    t.model.script({ calls: [{ name: 'ops__migrate' }, { name: 'ops__watch' }] }, 'I will check first');
    const thread = await t.mention('both');
    await until(() => t.ops.held.length === 2);
    await t.restart();
    (await until(() => t.ops.held[2])).finish('seen');
    await thread.shown('I will check first');
    await thread.shown(/ops__migrate: Outcome unknown/);
    expect(toolResults(t.model.requests[1])).toEqual([expect.stringContaining('Outcome unknown'), 'seen']);
    expect(t.ops.callsTo('migrate')).toHaveLength(1);
    expect(thread.texts().filter((text) => /^(Finished|Working)/.test(text))).toHaveLength(1);
  });

  test('a failed run names its cause, and Retry runs it again', async () => {
    const t = await startBot(platform);
    t.model.script({ status: 401, error: 'Incorrect API key' }, 'back again');
    const thread = await t.mention('hello');
    const failure = await thread.shown('OPENAI_COMPATIBLE_API_KEY');
    await thread.click('Retry');
    await thread.shown('back again');
    expect(failure.buttons).toEqual([]);
    expect(sent(t.model.requests[1]).match(/hello/g)).toHaveLength(1);
  });

  test('without access, a guest is refused in private and nothing runs', async () => {
    const t = await startBot(platform);
    const thread = await t.mention('let me in', { user: 'guest' });
    await t.toldPrivately('guest', 'do not have access');
    expect(thread.replies()).toEqual([]);
    expect(t.model.requests).toEqual([]);
  });

  test('with access, only its groups may use the bot', async () => {
    const t = await startBot(platform, { config: { access: { allow: ['sre'] } } });
    await t.slash('release x');
    await t.toldPrivately('dev', 'do not have access');
    await (await t.mention('hello', { user: 'sre1' })).shown('ok');
  });
});
