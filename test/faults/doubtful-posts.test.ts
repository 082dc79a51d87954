// Skein dies as a post arrives, and comes back after Discord has forgotten the nonce.

import { describe, expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { BOTH } from '../support/drivers.ts';
import { newPostgres, onPostgres, query } from '../support/postgres.ts';
import { call } from '../support/scenario.ts';
import { AUTO } from './support.ts';

describe.each(BOTH)('%s', (platform) => {
  async function start(setup = {}) {
    const t = await startBot(platform, setup);
    if (platform === 'Discord') t.fake.limits.nonceMs = 0;

    /** Resolves once Skein is back. With `drop: 'before'` the post does not arrive. */
    function dieAt(text, drop = 'after') {
      return new Promise((resolve) => {
        const when = (args) => {
          // On Discord, a first try finds that there is no thread yet.
          if (!t.fake.channels.has(args.channel ?? args.channel_id) || !JSON.stringify(args).includes(text))
            return false;
          resolve(t.restart());
          return true;
        };
        t.fake.fail(t.chat.postMethod, { when, drop });
      });
    }
    return { t, dieAt };
  }

  const count = (thread, text) => thread.texts().filter((shown) => shown.includes(text)).length;

  test('an answer is not posted again', async () => {
    const { t, dieAt } = await start();
    t.model.respond(() => 'All is well.');
    const back = dieAt('All is well.');
    const thread = await t.mention('How is it?');
    await back;
    await t.caughtUp(thread);
    expect(count(thread, 'All is well.')).toBe(1);
  });

  test('an answer that did not arrive is not mistaken for an earlier one with the same words', async () => {
    const { t, dieAt } = await start();
    t.model.respond(() => 'All is well.');
    const thread = await t.mention('How is it?');
    await thread.shown('All is well.');
    const back = dieAt('All is well.', 'before');
    await thread.mention('And now?');
    await back;
    await t.caughtUp(thread);
    expect(count(thread, 'All is well.')).toBe(2);
  });

  test('a status that has changed since is found, and stops spinning', async () => {
    const { t, dieAt } = await start({ config: AUTO });
    t.ops.tools.write = { run: () => new Promise(() => {}) };
    const replies = [call('ops__write'), 'I cannot tell.'];
    t.model.respond(() => replies.shift());
    const back = dieAt('Stop');
    const thread = await t.mention('Write it');
    await back;
    await thread.shown('I cannot tell.');
    await thread.shown(/^Finished/);
    expect(thread.texts().filter((text) => /^(Working|Finished)/.test(text))).toHaveLength(1);
  });

  test('a status that is no longer wanted is taken down', async () => {
    const { t, dieAt } = await start();
    const replies = [new Promise(() => {}), 'All is well.'];
    t.model.respond(() => replies.shift());
    const back = dieAt('Stop');
    const thread = await t.mention('How is it?');
    await back;
    await expect.poll(thread.texts).toEqual(['All is well.']);
  });

  test("the file of an approval's copy waits for that copy", async () => {
    const config = ({ chat }) => ({
      approvals_channel: [`${chat.platform}:${chat.channels.general}`],
      rules: [{ tool: 'ops__deploy', approve: { by: ['sre'] } }],
    });
    const { t } = await start({ config });
    const { general } = t.chat.channels;
    t.fake.fail(t.chat.postMethod, { drop: 'after', when: (args) => (args.channel ?? args.channel_id) === general });
    t.model.script(call('ops__deploy', { service: 'x'.repeat(5000) }));
    await t.mention('Deploy it', { channel: 'private' });
    await expect.poll(() => t.fake.files.filter(({ channel }) => channel === general)).toHaveLength(1);
    expect(t.chat.roots()).toHaveLength(1);
  });

  test("a recipe's card is not posted again", async () => {
    const { t, dieAt } = await start({ recipes: { report: { title: 'Weekly report', prompt: 'Report.' } } });
    t.model.respond(() => 'All is well.');
    const back = dieAt('Weekly report');
    const thread = await t.run('report');
    await back;
    await expect.poll(() => t.fake.messages.some(({ shown }) => shown === 'All is well.')).toBe(true);
    expect(t.chat.roots()).toHaveLength(1);
    expect(count(thread, 'All is well.')).toBe(1);
  });

  onPostgres(() => {
    test.each(['command', 'webhook'])("a %s's card is not repeated in the thread that it opened", async (source) => {
      const env = { ...(await newPostgres()), HOOK_TOKEN: 'a-long-token-for-the-hook' };
      const sql = (text) => query(env.DATABASE_URL, text);
      const hook = ({ platform, channels }) => ({
        recipe: 'ship',
        token_env: 'HOOK_TOKEN',
        channel: `${platform}:${channels.general}`,
      });
      const { t } = await start({
        env,
        recipes: { ship: { steps: [{ id: 'a', tool: 'ops__status' }] } },
        config: ({ chat }) => ({ webhooks: { hook: hook(chat) } }),
      });
      // The thread is bound, and the request cannot be stored after it.
      await sql('alter table events add constraint closed check (false)');
      const post = { method: 'POST', headers: { authorization: `Bearer ${env.HOOK_TOKEN}` }, body: '{}' };
      const thread = await t.opened(() =>
        source === 'command' ? t.slash('ship') : fetch(`${t.bot.url}/hooks/hook`, post),
      );
      await expect.poll(() => sql('select from threads where thread is not null')).toHaveLength(1);
      await t.bot.kill();
      await sql('alter table events drop constraint closed');
      await t.restart();
      await thread.shown('Finished: ship');
      expect(count(thread, 'ran ship')).toBe(0);
      expect(thread.root.shown).toContain('ran ship');
    });
  });
});
