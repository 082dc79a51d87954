import { describe, expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { BOTH } from '../support/drivers.ts';
import { call, toolResults } from '../support/scenario.ts';
import { ENCRYPTION_KEY, enterCode, linkFor, serveOAuth, signIn } from '../support/servers/oauth.ts';

describe.each(BOTH)('%s', (platform) => {
  /** dev has asked, and someone has taken dev's link to its last page. */
  async function atLastPage(account: string) {
    const server = await serveOAuth();
    const env = { SKEIN_ENCRYPTION_KEY: ENCRYPTION_KEY, LOG_LEVEL: 'debug' };
    const t = await startBot(platform, { env, config: { extensions: { crm: { ...server.extension, name: 'crm' } } } });
    Object.assign(t.options.env, { PORT: new URL(t.bot.url).port, SKEIN_PUBLIC_URL: t.bot.url });
    await t.restart();
    t.model.script(call('crm__whoami'), (request) => `You are ${toolResults(request).at(-1)}.`);
    const thread = await t.mention('who am I?');
    const { code } = await signIn(await linkFor(t), account);
    async function everythingKept() {
      const trace = await t.cli('trace', '--json');
      expect(trace.stdout).toContain('sign_in_requested');
      return JSON.stringify([trace, await t.cli('audit', '--json'), t.bot.output, t.model.requests]);
    }
    return { t, thread, code, server, everythingKept };
  }

  test('a link that was passed on connects nothing, whoever then enters its code', async () => {
    const { t, thread, code, server } = await atLastPage('the-colleague');
    await enterCode(t, thread, code, 'ops');
    await t.toldPrivately('ops', 'No code is waiting for you');
    await t.caughtUp(thread);
    expect([server.calls, t.model.requests]).toEqual([[], []]);
  });

  test('the code is entered in a form after a restart, and is kept nowhere', async () => {
    const { t, thread, code, everythingKept } = await atLastPage('dev-account');
    await t.restart();
    expect(JSON.stringify(await enterCode(t, thread, 'BBBB-BBBB'))).toContain('not the code');
    await enterCode(t, thread, code);
    await thread.shown('You are dev-account.');
    expect(await everythingKept()).not.toMatch(new RegExp(`${code}|BBBB`));
  });

  test('a code that is typed as a message counts too, and is kept nowhere', async () => {
    const { t, thread, code, everythingKept } = await atLastPage('dev-account');
    await t.restart();
    await thread.mention(`my code is ${code}`);
    await thread.shown('You are dev-account.');
    await thread.mention('thanks');
    await thread.shown(/^ok/);
    expect(await everythingKept()).not.toContain(code);
    expect(JSON.stringify(t.fake.calls)).not.toContain('not the code');
  });

  test('a code that was typed is not taken again when its message is read after a restart', async () => {
    const { t, thread, code } = await atLastPage('dev-account');
    const { said } = await t.mention(code);
    await thread.shown('You are dev-account.');
    await t.restart();
    await t.chat.redeliver(said);
    await t.caughtUp(thread);
    expect(JSON.stringify(t.fake.calls)).not.toContain('not the code');
    expect(t.model.requests).toHaveLength(2);
  });

  test('words that look like a code are an ordinary message, while a slip is told', async () => {
    const { t, thread, code, everythingKept } = await atLastPage('dev-account');
    await (await t.mention('is it HTTP-GRPC?')).shown('needs to sign in');
    expect(JSON.stringify(t.fake.calls)).not.toContain('not the code');
    const slip = code.slice(0, -1) + (code.endsWith('B') ? 'C' : 'B');
    await thread.mention(`it is ${slip}`);
    await t.toldPrivately('dev', 'not the code');
    await thread.mention(code);
    await t.toldPrivately('dev', 'You are signed in');
    expect(await everythingKept()).not.toContain(slip);
  });

  test('a code may follow the slash command', async () => {
    const { t, thread, code } = await atLastPage('dev-account');
    await t.slash(code);
    await thread.shown('You are dev-account.');
    await t.toldPrivately('dev', 'You are signed in');
  });
});

test('a message that looks like a code goes to the model while no sign-in waits', async () => {
  const t = await startBot(BOTH[0], { env: { SKEIN_ENCRYPTION_KEY: ENCRYPTION_KEY } });
  await (await t.mention('HTTP-SMTP')).shown(/^ok/);
  expect(JSON.stringify(t.model.requests)).toContain('HTTP-SMTP');
});
