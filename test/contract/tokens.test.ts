import { describe, expect, test } from 'vitest';
import { callersOf } from '../support/api.ts';
import { startBot } from '../support/bot.ts';
import { DRIVERS } from '../support/drivers.ts';
import { placesWith } from '../support/leaks.ts';
import { until } from '../support/process.ts';

describe.each(Object.keys(DRIVERS))('%s', (platform) => {
  test("a person's token is shown to them alone, asks as them, and can be revoked", async () => {
    const t = await startBot(platform, {
      config: ({ chat }) => {
        const channel = `${chat.platform}:${chat.channels.general}`;
        return { api: { people: { allow: ['sre'], channel, tools: ['ops__job'] } } };
      },
    });
    const { post, send } = callersOf(() => t.bot.url);
    await t.slash('token laptop', { user: 'sre1' });
    const seen = () => JSON.stringify([t.fake.views, t.fake.ephemerals]);
    const [token] = await until(() => /skein_pt_[\w-]+/.exec(seen()), seen);

    let run;
    const thread = await t.opened(async () => {
      run = await post({ tool: 'ops__job' }, { token });
    });
    expect((await thread.card('Approve')).shown).toContain('with their token "laptop"');
    expect((await send(`/runs/${run.id}`, { token })).link).toContain(thread.id.replace('.', ''));
    await t.slash('runs open');
    await t.toldPrivately('dev', /ops__job · waiting for approval from sre1/);

    await t.slash('tokens revoke laptop', { user: 'sre1' });
    await thread.shown('has been revoked');
    expect([(await send(`/runs/${run.id}`, { token })).status, t.ops.calls]).toEqual([401, []]);
    await until(() => t.bot.output.stderr.includes('refused a token'));
    expect(placesWith(token, { messages: t.fake.messages, log: t.bot.output.stderr })).toEqual([]);
  });
});
