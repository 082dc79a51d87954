import { describe, expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { BOTH } from '../support/drivers.ts';
import { until } from '../support/process.ts';
import { parameter, sent } from '../support/scenario.ts';

const RECIPES = {
  peek: { prompt: 'Peek [{{ what }}].', parameters: [parameter('what')] },
  pair: { prompt: 'Peek [{{ a }}+{{ b }}].', parameters: [parameter('a'), parameter('b')] },
};
const URL = 'https://git.test/org/repo/pull-requests/1234?tab=files';

// `@` stands for the mention of Skein.
const EVERYWHERE = [
  ['@: run peek api', 'api'],
  ['@, run peek api', 'api'],
  ['@ – Run peek api', 'api'],
  ['Hey @, please run peek api', 'api'],
  ['run peek api @', 'api'],
  ['@\u00a0run\u00a0peek\u00a0api', 'api'],
  ['@ \u2068run\u2069 peek \u200eapi\u2011v2', 'api-v2'],
  ['@ *run peek api*', 'api'],
  ['**@ run peek api**', 'api'],
  ['@ _run_ *peek* *api*', '*api*'],
  ['@: `run peek api`', 'api'],
  ['@ /skein run peek api', 'api'],
  ['@ run pair „x y“ «z w»', 'x y+z w'],
  ['@ run pair 「x y」 —b “z “', 'x y+z '],
  ['@ run pair ——a x b=:smile:', 'x+:smile:'],
  ['@ run pair Mizuki’s x', "Mizuki's+x"],
];

const ON_SLACK = [
  [`@ run peek <${URL}|git.test/org/repo/…/1234>`, URL],
  [`@ run pair <${URL}|Fix the build> x`, `${URL}+x`],
  ['@ run pair <http://db.a.test|db.a.test> <mailto:k@a.test|k@a.test>', 'db.a.test+k@a.test'],
  ['@ run pair <tel:1812345|181-2345> <#CGENERAL|general>', '181-2345+#general'],
  ['@ run peek api *Sent using* <@UAPP|Helper>', 'api'],
  ['@ run peek ```api\nweb```', 'api\nweb'],
];

const ON_DISCORD = [
  [`@ run pair [Fix the build](${URL}) <${URL}>`, `${URL}+${URL}`],
  ['@ ```sh\nrun peek api\n```', 'api'],
  ['@ run peek ```sql\nselect 1\n```', 'select 1'],
  ['@ run peek `[a](https://a.test)`', '[a](https://a.test)'],
];

describe.each(BOTH)('%s', (platform) => {
  const isSlack = platform !== 'Discord';
  const start = (config = {}) =>
    startBot(platform, {
      recipes: RECIPES,
      config: ({ chat }) => ({
        budgets: { requests_per_minute: 100 },
        access: { bots: [`${chat.platform}:${chat.ids.bot}`, 'slack:USLACKBOT'], ...config },
      }),
    });

  /** The value that the recipe's prompt got, if `act` ran a recipe. */
  async function valueAfter(t, act) {
    const before = t.model.requests.length;
    await act();
    return /Peek \[(.*)\]\./s.exec(sent(await until(() => t.model.requests[before])))?.[1];
  }

  test('a command runs as it was meant, whatever a keyboard or a client did to it', async () => {
    const t = await start();
    const cases = [...EVERYWHERE, ...(isSlack ? ON_SLACK : ON_DISCORD)];
    const got = [];
    for (const [text] of cases) got.push([text, await valueAfter(t, () => t.say(text.replace('@', t.chat.mention)))]);
    expect(got).toEqual(cases);
  });

  test('so does a slash command', async () => {
    const t = await start();
    expect(await valueAfter(t, () => t.slash('*peek* api'))).toBe('api');
    const link = isSlack ? `<${URL}|Fix the build>` : `[Fix the build](${URL})`;
    expect(await valueAfter(t, () => t.slash(`pair ${link} «x y»`))).toBe(`${URL}+x y`);
  });

  test('a mention stays an id in a value, and the model is told the name', async () => {
    const t = await start();
    const { ops } = t.chat.ids;
    expect(await valueAfter(t, () => t.slash(`peek <@${ops}>`))).toBe(`@${ops}`);
    expect(sent(t.model.requests[0])).toContain(`@${ops} ("ops")`);
  });

  test('a forwarded message is context, and no argument', async () => {
    const t = await start();
    const forward = isSlack
      ? { attachments: [{ is_share: true, text: 'Disk full' }] }
      : {
          message_reference: { type: 1, channel_id: t.chat.channels.private, message_id: '1' },
          message_snapshots: [{ message: { content: 'Disk full', embeds: [], attachments: [] } }],
        };
    expect(await valueAfter(t, () => t.mention('run peek api', forward))).toBe('api');
    expect(sent(t.model.requests[0])).toMatch(/^Quoted.*Disk full/m);
  });

  test('a quoted command starts nothing', async () => {
    const t = await start();
    await t.say(`${isSlack ? '&gt;' : '>'} ${t.chat.mention} run peek old\nwho ran this?`);
    expect(await valueAfter(t, () => t.mention('run peek new'))).toBe('new');
    expect(t.model.requests).toHaveLength(1);
  });

  test('a listed bot runs a recipe unattended, within its turns and the limits on recipes', async () => {
    const t = await start({ recipes: { pair: { allow: ['sre'] } } });
    const thread = await t.mention('run pair a b', { user: 'bot' });
    await thread.shown('not open to you');
    await thread.mention('run peek', { user: 'bot' });
    expect((await thread.shown('peek needs what')).buttons).toEqual([]);
    for (const turn of [1, 2, 3]) {
      await thread.mention(`run peek v${turn}`, { user: 'bot' });
      await until(() => thread.texts().filter((text) => /^ok/.test(text)).length === turn);
    }
    await thread.mention('run peek v4', { user: 'bot' });
    await t.caughtUp(thread);
    expect(t.model.requests).toHaveLength(3);
    expect(sent(t.model.requests[2])).toContain('Peek [v3].');
  });

  test("a bot's write waits for a person", async () => {
    const recipes = { ship: { steps: [{ id: 'go', tool: 'ops__deploy', args: { service: 'api' } }] } };
    const t = await startBot(platform, {
      recipes,
      config: ({ chat }) => ({
        access: { bots: [`${chat.platform}:${chat.ids.bot}`] },
        rules: [{ tool: 'ops__deploy', approve: { by: 'sre' } }],
      }),
    });
    const thread = await t.mention('run ship', { user: 'bot' });
    await thread.card('Approve');
    expect(t.ops.calls).toEqual([]);
    await thread.click('Approve', 'sre1');
    await thread.shown('Finished');
    expect(t.ops.calls).toHaveLength(1);
  });

  test.runIf(isSlack)("a bot's command may stand in its card, or in a reminder", async () => {
    const t = await start();
    const alert = { user: 'bot', attachments: [{ pretext: '<@UBOT> run peek api', text: 'Disk full' }] };
    expect(await valueAfter(t, () => t.say('', alert))).toBe('api');
    const reminder = { user: 'USLACKBOT', text: 'Reminder: <@UBOT> run peek web.' };
    expect(await valueAfter(t, () => t.fake.say(reminder))).toBe('web');
  });
});
