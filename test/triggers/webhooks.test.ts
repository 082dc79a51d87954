import { describe, expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { BOTH } from '../support/drivers.ts';
import { sent } from '../support/scenario.ts';

const TOKEN = 'a-long-hook-token';
const recipes = {
  look: {
    prompt: 'Look at {{ alert }}',
    parameters: [{ key: 'alert', input_type: 'string', requirement: 'required', description: 'x' }],
  },
};

async function withHook(platform, hook) {
  const config = ({ chat }) => ({
    webhooks: { alerts: { recipe: 'look', channel: `${chat.platform}:${chat.channels.general}`, ...hook } },
  });
  const t = await startBot(platform, { recipes, config, env: { HOOK: TOKEN } });
  async function post(body, headers = { authorization: `Bearer ${TOKEN}` }) {
    const text = typeof body === 'string' ? body : JSON.stringify(body);
    const response = await fetch(`${t.bot.url}/hooks/alerts`, { method: 'POST', headers, body: text });
    return { code: response.status, ...(await response.json()) };
  }
  return { t, post };
}

describe.each(BOTH)('%s', (platform) => {
  test('forty posts of one outage are one thread, one run and one update, and the next outage is another', async () => {
    const { t, post } = await withHook(platform, {
      token_env: 'HOOK',
      thread_by: '{{ body.groupKey }}',
      close_when: "body.status == 'resolved'",
    });
    const firing = (count) => ({ groupKey: 'db', status: 'firing', count, summary: '{{ 7*7 }} <!channel> @everyone' });
    const thread = await t.opened(() => Promise.all(Array.from({ length: 40 }, (_, count) => post(firing(count)))));
    await thread.shown('Finished: look');
    const update = await thread.shown('39 updates');
    expect([await post(firing(99)), await post(firing(99)), await post(firing(3))].map(({ status }) => status)).toEqual(
      ['updated', 'repeated', 'updated'],
    );
    await t.restart();
    await post({ groupKey: 'db', status: 'resolved' });
    expect(await thread.shown(/Closed after 42 updates.*resolved/)).toBe(update);
    await expect.poll(() => t.chat.roots()[0].root.shown).toMatch(/ran.*look.*Closed/s);
    expect(t.model.requests.map(sent)).toEqual([expect.stringContaining('{{ 7*7 }}')]);
    expect(t.fake.pings).toEqual([]);

    expect(await post({ groupKey: 'db', status: 'resolved' })).toMatchObject({ status: 'ignored' });
    await (await t.opened(() => post(firing(0)))).shown('Finished: look');
  });
});
