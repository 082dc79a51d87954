import { describe, expect, test } from 'vitest';
import { callersOf } from '../support/api.ts';
import { startBot } from '../support/bot.ts';
import { DRIVERS } from '../support/drivers.ts';
import { placesWith } from '../support/leaks.ts';
import { until } from '../support/process.ts';

const PRIVATE_THREAD = 12;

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

test('/skein runs shows the runs of a private thread on Discord only to whoever asked for them', async () => {
  const recipe = { steps: [{ tool: 'ops__fail' }] };
  const t = await startBot('Discord', { recipes: { hidden: recipe, open: recipe } });
  await (await t.run('open')).card('Retry');
  const said = await t.say('hello', { user: 'ops' });
  await t.say('inside', { user: 'ops', thread: said.id });
  t.fake.channels.get(said.id).type = PRIVATE_THREAD;
  // Skein then asks Discord about it, and does not go by what the gateway said.
  t.fake.archive(said.id);
  const thread = t.threadAt(said.id, said.channel);
  await thread.mention('run hidden', { user: 'ops' });
  await thread.card('Retry');
  const seenBy = (user) => t.slash('runs', { user }).then(() => t.toldPrivately(user, 'open · failed'));
  expect((await seenBy('dev')).shown).not.toContain('hidden');
  expect((await seenBy('ops')).shown).toContain('hidden');
});
