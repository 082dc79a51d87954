import { readdirSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startPlayground } from '../../support/browser.ts';

/** The playground over plain HTTP, which unlike a browser lets a test choose every header. */
async function visit(setup = {}) {
  const playground = await startPlayground(setup);
  const { origin, hash, port } = new URL(playground.link);
  const send = (path, { body = undefined, ...headers } = {}) =>
    new Promise((resolve, reject) => {
      const method = body === undefined ? 'GET' : 'POST';
      request(origin + path, { method, headers }, async (response) => {
        const text = (await response.toArray()).join('');
        resolve({ status: response.statusCode, headers: response.headers, text });
      })
        .on('error', reject)
        .end(body);
    });
  const redeem = (body = hash.slice(1)) => send('/session', { origin, body });
  const enter = async () => (await redeem()).headers['set-cookie'][0].split(';')[0];
  return { ...playground, origin, port, send, redeem, enter };
}

const HELP = JSON.stringify({ type: 'say', text: 'help', files: [] });
const action = (user = 'web:requester') => `/api/action?user=${user}&channel=general&thread=one`;

test('the token works once, and a wrong one does not use it up', async () => {
  const { send, redeem } = await visit();
  expect((await redeem('wrong')).status).toBe(401);
  const [cookie] = (await redeem()).headers['set-cookie'];
  expect(cookie).toMatch(/; HttpOnly; SameSite=Strict/);
  expect((await redeem()).status).toBe(401);
  expect((await send('/api/stage', { cookie: cookie.split(';')[0] })).status).toBe(200);
});

test('without the cookie there is only the empty page', async () => {
  const { send, origin, port } = await visit();
  expect((await send('/')).headers['content-security-policy']).toContain("default-src 'none'");
  for (const route of ['stage', 'updates', 'inspection', 'completions', 'file']) {
    expect((await send(`/api/${route}`, { cookie: `skein-${port}=wrong` })).status).toBe(401);
  }
  expect((await send(action(), { origin, body: HELP })).status).toBe(401);
  expect((await send('/server.js')).status).toBe(404);
});

test('another Host or Origin is refused, even with the cookie', async () => {
  const { send, enter, origin, port } = await visit();
  const cookie = await enter();
  expect((await send('/api/stage', { cookie, host: `other.test:${port}` })).status).toBe(403);
  expect((await send(action(), { cookie, body: HELP, origin: 'http://other.test' })).status).toBe(403);
  expect((await send(action(), { cookie, body: HELP })).status).toBe(403);
  expect((await send(action(), { cookie, body: HELP, origin })).status).toBe(200);
});

test('only pretend people can act, and bad input is named', async () => {
  const { send, enter, origin } = await visit({ config: { groups: { sre: ['slack:U1'] } } });
  const cookie = await enter();
  const post = (path, body) => send(path, { cookie, origin, body });
  expect((await post(action('slack:U1'), HELP)).text).toContain('no such person');
  expect((await post(action(), '{')).text).toContain('not an action');
  expect((await post(action(), ' '.repeat(2 ** 20 + 1))).text).toContain('over the limit');
});

test('it keeps to loopback and to its own folder, whatever the environment says', async () => {
  const { link, dir, bot } = await visit({ env: { HOST: '0.0.0.0', DATABASE_URL: 'postgres://127.0.0.1/unused' } });
  expect(new URL(link).hostname).toBe('127.0.0.1');
  expect(readdirSync(join(dir, '.skein'))).toEqual(['playground']);
  expect((await bot.kill('SIGINT')).code).toBe(0);
});

test('a port that is wrong or taken is bad input', async () => {
  const { cli, port } = await visit();
  expect(await cli('playground', '--port', 'x')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('not a port'),
  });
  expect(await cli('playground', '--port', port)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('another --port'),
  });
});
