import { Keyv } from 'keyv';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { recipeExtension } from '../../src/config/extension.ts';
import type { ManagerOptions } from '../../src/extensions/index.ts';
import { listen } from '../support/servers/index.ts';
import {
  codeOn,
  consent,
  ENCRYPTION_KEY,
  pressButton,
  SERVICE_TOKEN,
  serveOAuth,
  signIn,
} from '../support/servers/oauth.ts';
import { startHost } from './harness.ts';

const MINUTE = 60_000;

afterEach(() => vi.useRealTimers());
const skip = (ms: number) => vi.setSystemTime(Date.now() + ms);

/** A protected server, and a host whose routes are served. `replica` starts another host on the same store. */
async function setUp(settings: object = {}, env: ManagerOptions['env'] = {}) {
  const server = await serveOAuth();
  const sse = 'type' in settings && settings.type === 'sse';
  const extension = recipeExtension.parse({
    ...server.extension,
    ...(sse && { uri: `${server.url}/sse` }),
    ...settings,
  });
  const rows = new Map<string, string>();
  const secrets = new Set<string>();
  const onSignedIn = vi.fn(async (_resume: string) => {});
  const front = await listen((request, response) => serving.routes[request.url.split('?')[0]](request, response));

  function replica(moreEnv: ManagerOptions['env'] = {}, publicUrl = `${front.url}/`) {
    const { host, open, logged } = startHost({
      env: { SKEIN_ENCRYPTION_KEY: ENCRYPTION_KEY, ...env, ...moreEnv },
      oauth: { store: new Keyv({ store: rows }), publicUrl, onSecret: (value) => secrets.add(value), onSignedIn },
      limits: { retryMs: MINUTE },
    });
    const tableOf = (user?: string, fresh = false) => open([extension], { user }, { fresh });
    const link = async (user: string) => (await host.signInLink(extension, user, `resume ${user}`)).url;
    return {
      host,
      logged,
      tableOf,
      link,
      connect: async (user: string) =>
        host.confirmSignIn(user, (await signIn(await link(user), `${user}@example.com`)).code),
      status: async (user?: string) => (await tableOf(user, true)).extensions[0],
      whoami: async (user?: string) => (await (await tableOf(user)).run('whoami')).text,
    };
  }
  const first = replica();
  let serving = first.host;
  const serveFrom = (host: typeof serving) => {
    serving = host;
  };
  return { ...first, server, extension, rows, secrets, onSignedIn, front, replica, serveFrom };
}

describe.each(['streamable_http', 'sse'])('over %s', (type) => {
  test('a second person in the same thread is asked to sign in, and never gets the first one’s token', async () => {
    const { server, connect, status, whoami, tableOf, onSignedIn } = await setUp({ type });
    expect(await status('ann')).toMatchObject({ signIn: true, error: expect.any(String) });
    expect(await connect('ann')).toBe('connected');
    expect(onSignedIn.mock.calls).toEqual([['resume ann']]);
    expect(await whoami('ann')).toBe('ann@example.com');

    expect(await tableOf('bob')).toMatchObject({ tools: [], extensions: [{ signIn: true }] });
    await connect('bob');
    const people = ['bob', 'ann', 'bob', 'ann'];
    expect(await Promise.all(people.map(whoami))).toEqual(people.map((name) => `${name}@example.com`));
    expect(server.issuer.clients.size).toBe(1);
  });

  test('a 401 during a call is an error, and then a new sign-in works at once', async () => {
    const { server, connect, status, tableOf, whoami } = await setUp({ type });
    await connect('ann');
    const table = await tableOf('ann');
    server.revoke('ann@example.com');
    expect(await table.run('whoami')).toMatchObject({ outcome: 'error', text: expect.stringContaining('sign-in') });
    expect(await status('ann')).toMatchObject({ signIn: true });
    await connect('ann');
    expect(await whoami('ann')).toBe('ann@example.com');
  });

  test('a refresh that is refused while connecting asks for a sign-in, with no pause after it', async () => {
    const { server, connect, status, whoami } = await setUp({ type });
    await connect('ann');
    server.revoke('ann@example.com');
    expect(await status('ann')).toMatchObject({ signIn: true });
    await connect('ann');
    expect(await whoami('ann')).toBe('ann@example.com');
  });

  test('disconnecting forgets, revokes and closes, for that person on every replica', async () => {
    const { server, host, extension, connect, status, whoami, replica } = await setUp({ type });
    await connect('ann');
    await connect('bob');
    await whoami('ann');
    const other = replica();
    const held = await other.tableOf('ann');
    expect(await host.disconnect(extension, 'ann')).toBe(true);
    expect(await host.disconnect(extension, 'ann')).toBe(false);
    expect([...server.issuer.access.values(), ...server.issuer.refresh.values()]).not.toContain('ann@example.com');
    expect(await held.run('whoami')).toMatchObject({ outcome: 'error' });
    await expect.poll(() => server.streams.size).toBe(0);
    expect(await status('ann')).toMatchObject({ signIn: true });
    expect(await whoami('bob')).toBe('bob@example.com');
  });

  test('a 401 with no oauth setting names the setting', async () => {
    const found = await (await setUp({ type, oauth: undefined })).status('ann');
    expect(found.error).toContain('oauth: per_person');
    expect(found.signIn).toBeUndefined();
  });
});

describe('whose account', () => {
  test('a shared one serves everybody and triggers', async () => {
    const { connect, status, whoami, link } = await setUp({ oauth: 'shared' });
    expect(await status('bob')).toMatchObject({ signIn: true });
    expect(await (await fetch(await link('ann'))).text()).toContain('everybody');
    await connect('ann');
    expect([await whoami('bob'), await whoami()]).toEqual(['ann@example.com', 'ann@example.com']);
  });

  test('the service token is only for runs with no person', async () => {
    const { status, whoami, secrets, replica } = await setUp({ service_token_key: 'BOT' }, { BOT: SERVICE_TOKEN });
    expect(await whoami()).toBe('service');
    expect(secrets).toContain(SERVICE_TOKEN);
    expect(await status('service')).toMatchObject({ signIn: true });
    expect((await replica({ BOT: 'wrong' }).status()).error).toContain('refused the token in BOT');
  });

  test('a trigger borrows nobody’s', async () => {
    const { connect, status } = await setUp();
    await connect('ann');
    const found = await status();
    expect(found.error).toContain('service_token_key');
    expect(found.signIn).toBeUndefined();
  });

  test('an isolated call uses its requester’s', async () => {
    const { connect, whoami } = await setUp({ isolate: true });
    await connect('ann');
    expect(await whoami('ann')).toBe('ann@example.com');
  });

  test('a given client is used with its secret and scopes, for each person', async () => {
    const settings = { oauth: undefined, client_id: 'ours', client_secret_key: 'SECRET', scopes: ['read'] };
    const { server, front, connect, status, whoami, secrets } = await setUp(settings, { SECRET: 'hush' });
    const redirect_uris = [`${front.url}/oauth/callback`];
    server.issuer.clients.set('ours', { client_id: 'ours', client_secret: 'hush', redirect_uris });
    await connect('ann');
    expect(await whoami('ann')).toBe('ann@example.com');
    expect(await status('bob')).toMatchObject({ signIn: true });
    expect(server.issuer).toMatchObject({ asked: [['read']], clients: { size: 1 } });
    expect(secrets).toContain('hush');
  });
});

describe('a link', () => {
  test('survives previews and other sites’ forms, and says in escaped text who is connected to what', async () => {
    const { server, link } = await setUp({ name: '<i>accounts' });
    const url = await link('<b>ann');
    const page = await (await fetch(url)).text();
    expect(page).toContain(new URL(server.url).host);
    expect(page).toContain('&#60;b&#62;ann');
    expect(page).not.toMatch(/<[bi]>/);
    const foreign = await fetch(url, {
      method: 'POST',
      headers: { 'sec-fetch-site': 'cross-site' },
      redirect: 'manual',
    });
    expect(foreign.status).toBe(200);
    expect(await signIn(url, 'ann')).toMatchObject({ status: 200 });
  });

  test('works once, and for ten minutes', async () => {
    const { link } = await setUp();
    const [url, late] = [await link('ann'), await link('ann')];
    const presses = await Promise.allSettled([pressButton(url), pressButton(url), pressButton(url)]);
    expect(presses.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
    skip(9 * MINUTE);
    expect((await fetch(late)).status).toBe(200);
    skip(MINUTE + 1);
    await expect(pressButton(late)).rejects.toThrow('410');
  });

  test('goes on across restarts, in the browser that began it and only once', async () => {
    const { link, replica, serveFrom, whoami, onSignedIn } = await setUp();
    const url = await link('ann');
    serveFrom(replica().host);
    const { location, cookie } = await pressButton(url);
    serveFrom(replica().host);
    const back = await consent(location, 'ann@example.com');
    expect((await fetch(back)).status).toBe(410);
    expect((await fetch(back.replace('state=', 'state=x'), { headers: { cookie } })).status).toBe(410);
    const code = codeOn(await (await fetch(back, { headers: { cookie } })).text());
    expect((await fetch(back, { headers: { cookie } })).status).toBe(410);
    expect(await replica().host.confirmSignIn('ann', code)).toBe('connected');
    expect(onSignedIn).toHaveBeenCalledOnce();
    expect(await whoami('ann')).toBe('ann@example.com');
  });

  test('resumes nothing when the person refuses', async () => {
    const { link, status, onSignedIn } = await setUp();
    expect(await signIn(await link('ann'))).toMatchObject({ status: 403 });
    expect(onSignedIn).not.toHaveBeenCalled();
    expect(await status('ann')).toMatchObject({ signIn: true });
  });

  test('keeps the sign-in when the request cannot resume', async () => {
    const { connect, whoami, onSignedIn } = await setUp();
    onSignedIn.mockRejectedValue(new Error('no database'));
    expect(await connect('ann')).toBe('notResumed');
    expect(await whoami('ann')).toBe('ann@example.com');
  });

  test('is not used up by a server that is down', async () => {
    const { server, link, logged } = await setUp();
    const url = await link('ann');
    await server.stop();
    await expect(pressButton(url)).rejects.toThrow('502');
    expect(logged.join()).toContain('ECONNREFUSED');
    expect((await fetch(url)).status).toBe(200);
  });

  test('registers anew after the issuer has forgotten the client', async () => {
    const { server, connect } = await setUp();
    await connect('ann');
    server.issuer.clients.clear();
    await expect(connect('bob')).rejects.toThrow('invalid_client');
    expect(await connect('bob')).toBe('connected');
  });

  test('needs SKEIN_PUBLIC_URL, which stored tokens do not', async () => {
    const { connect, replica, extension } = await setUp();
    await connect('ann');
    const hidden = replica({}, '');
    expect(await hidden.whoami('ann')).toBe('ann@example.com');
    await expect(hidden.link('bob')).rejects.toThrow('SKEIN_PUBLIC_URL');
    await expect(startHost().host.signInLink(extension, 'bob', '')).rejects.toThrow('SKEIN_PUBLIC_URL');
  });
});

describe('a code', () => {
  const WRONG = 'BBBB-BBBB';
  async function atLastPage(settings = {}) {
    const parts = await setUp(settings);
    const { code } = await signIn(await parts.link('ann'), 'bob@example.com');
    return { ...parts, code, enter: (typed: string, user = 'ann') => parts.host.confirmSignIn(user, typed) };
  }

  test.each(['per_person', 'shared'])('must come from the link’s own person, for a %s account', async (oauth) => {
    const { code, enter, status, onSignedIn } = await atLastPage({ oauth });
    expect(await enter(code, 'bob')).toBe('none');
    expect([await status('ann'), await status('bob')]).toMatchObject([{ signIn: true }, { signIn: true }]);
    expect(onSignedIn).not.toHaveBeenCalled();
  });

  test('works once, after four wrong guesses, in any case and with no hyphen', async () => {
    const { code, enter } = await atLastPage();
    for (const typed of [WRONG, '', 'hello', WRONG]) expect(await enter(typed)).toBe('wrong');
    expect(await enter(` ${code.replace('-', '').toLowerCase()} `)).toBe('connected');
    expect(await enter(code)).not.toBe('connected');
  });

  test('is void after five wrong guesses on any replicas, also once there is a new one', async () => {
    const { code, enter, replica, link } = await atLastPage();
    const hosts = [replica().host, replica().host];
    const results = await Promise.all(Array.from({ length: 20 }, (_, n) => hosts[n % 2].confirmSignIn('ann', WRONG)));
    expect(results.filter((one) => one !== 'none').sort()).toEqual(['spent', 'wrong', 'wrong', 'wrong', 'wrong']);
    expect(await enter(code)).toBe('none');
    const next = await signIn(await link('ann'), 'ann@example.com');
    expect([await enter(code), await enter(next.code)]).toEqual(['wrong', 'connected']);
  });

  test('ten look-alikes in chat cost no guess, and those after them do', async () => {
    const { code, enter, host } = await atLastPage();
    const results = [];
    for (let count = 0; count < 11; count++) results.push(await host.confirmSignIn('ann', 'HTTP-GRPC', true));
    expect(results).toEqual([...Array(10).fill('none'), 'wrong']);
    expect(await enter(code)).toBe('connected');
  });

  test('lasts ten minutes', async () => {
    const { code, enter } = await atLastPage();
    skip(10 * MINUTE + 1);
    expect(await enter(code)).toBe('none');
  });

  test('does not replace an account that was connected meanwhile', async () => {
    const { code, enter, connect, whoami } = await atLastPage();
    await connect('ann');
    expect(await enter(code)).toBe('overtaken');
    expect(await whoami('ann')).toBe('ann@example.com');
  });
});

describe('refreshing', () => {
  test('happens once, however many calls and replicas need it', async () => {
    const { server, connect, tableOf, replica } = await setUp();
    await connect('ann');
    const tables = [await tableOf('ann'), await replica().tableOf('ann')];
    skip(60 * MINUTE);
    const results = await Promise.all([...tables, ...tables].map((table) => table.run('whoami')));
    expect(results.map(({ outcome }) => outcome)).toEqual(['ok', 'ok', 'ok', 'ok']);
    expect(server.issuer.refreshes).toBe(1);
  });

  test('follows a 401, after which a listing is sent again and a call is not', async () => {
    const { server, connect, tableOf, status, whoami } = await setUp();
    await connect('ann');
    server.issuer.access.clear();
    expect((await status('ann')).error).toBeUndefined();
    const table = await tableOf('ann', true);
    server.issuer.access.clear();
    expect(await table.run('whoami')).toMatchObject({ outcome: 'error' });
    expect(server.calls).toEqual([]);
    expect(await whoami('ann')).toBe('ann@example.com');
  });

  test('at an issuer that is down keeps the sign-in', async () => {
    const { server, connect, status, replica } = await setUp();
    await connect('ann');
    skip(60 * MINUTE);
    server.issuer.down = true;
    const found = await status('ann');
    expect(found.error).toContain('Down for maintenance');
    expect(found.signIn).toBeUndefined();
    server.issuer.down = false;
    expect(await replica().whoami('ann')).toBe('ann@example.com');
  });
});

describe('at rest', () => {
  test('secrets are encrypted, and are reported for masking after a restart too', async () => {
    const { server, connect, rows, secrets, replica } = await setUp();
    await connect('ann');
    const { access, refresh, clients } = server.issuer;
    const tokens = [...access.keys(), ...refresh.keys()].filter((token) => token !== SERVICE_TOKEN);
    const all = [...tokens, ...[...clients.values()].map(({ client_secret }) => client_secret)];
    expect([...secrets]).toEqual(expect.arrayContaining(all));
    const stored = [...rows.values()].map((row) => row + Buffer.from(JSON.parse(row).value, 'base64')).join();
    for (const secret of secrets) expect(stored).not.toContain(secret);
    secrets.clear();
    await replica().whoami('ann');
    expect([...secrets].sort()).toEqual(tokens.sort());
  });

  test('tokens are useless in another person’s row, and under another key', async () => {
    const { connect, rows, status, replica } = await setUp();
    await connect('ann');
    await connect('bob');
    const [ann, bob] = [...rows.keys()].filter((key) => key.includes('grant:'));
    rows.set(bob, rows.get(ann));
    expect(await status('bob')).toMatchObject({ signIn: true });
    expect(await replica({ SKEIN_ENCRYPTION_KEY: 'x'.repeat(32) }).status('ann')).toMatchObject({ signIn: true });
  });
});

test.each([
  [{}, { SKEIN_ENCRYPTION_KEY: undefined }, /SKEIN_ENCRYPTION_KEY is not set.*openssl rand/],
  [{}, { SKEIN_ENCRYPTION_KEY: 'short' }, /SKEIN_ENCRYPTION_KEY is shorter/],
  [{ env_keys: ['SKEIN_ENCRYPTION_KEY'] }, {}, /Skein's own/],
  [{ client_id: 'ours', client_secret_key: 'SECRET' }, {}, /SECRET is not set/],
  [{ client_secret_key: 'SECRET' }, {}, /needs a client_id/],
  [{ oauth: 'shared', service_token_key: 'BOT' }, {}, /needs `oauth: per_person`/],
])('%j with %j fails to load, and offers no sign-in', async (settings, env, message) => {
  const found = await (await setUp(settings, env)).status('ann');
  expect(found.error).toMatch(message);
  expect(found.signIn).toBeUndefined();
});
