import { request as httpRequest } from 'node:http';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { serve, startProcess } from '../support/bot.ts';
import { BOTH, DRIVERS, SLACK } from '../support/drivers.ts';
import { peopleOn } from '../support/people.ts';
import { skein, until } from '../support/process.ts';
import { lacks } from '../support/programs.ts';
import { call, prepare, sent } from '../support/scenario.ts';
import { listenSecurely, PROXY_PASSWORD, startTinyproxy } from '../support/tinyproxy.ts';

/** The fake platform behind TLS, with the addresses in its answers changed to match. */
async function behindTls(apiUrl) {
  const { host, port, pathname } = new URL(apiUrl);
  const front = await listenSecurely((request, response) => {
    const { method, headers, url: path } = request;
    const inner = httpRequest({ host: '127.0.0.1', port, method, path, headers }, async (answer) => {
      const body = (await text(answer)).replaceAll(`://${host}`, `s://${front.host}`);
      response.writeHead(answer.statusCode, { 'content-type': answer.headers['content-type'] ?? '' }).end(body);
    });
    pipeline(request, inner, () => {});
  });
  const sockets = [];
  front.server.on('upgrade', ({ url, headers }, socket) => {
    sockets.push(socket);
    const inner = connect(Number(port), '127.0.0.1');
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    inner.write(`GET ${url} HTTP/1.1\r\n${lines.join('')}\r\n`);
    pipeline(socket, inner, socket, () => {});
  });
  return { ...front, sockets, apiUrl: front.url + pathname };
}

/** A platform that is reached by https and wss, with its authority and `variables` in `.env`. */
async function prepareSecure(platform, variables, env = {}) {
  const chat = await DRIVERS[platform]();
  onTestFinished(chat.fake.close);
  const name = platform === SLACK ? 'SLACK_API_URL' : 'DISCORD_API_URL';
  const front = await behindTls(chat.fake.env[name]);
  const files = { 'ca.pem': front.authority, '.env': `NODE_EXTRA_CA_CERTS=ca.pem\n${variables}` };
  const parts = await prepare({ files, env: { ...env, [name]: front.apiUrl } }, chat);
  return { ...parts, ...peopleOn(chat), chat, front, options: { ...parts.options, ownProcess: true } };
}

describe.skipIf(lacks('tinyproxy', 'openssl')).each(BOTH)('%s', (platform) => {
  test('a conversation with a file, an approval and a private answer goes through the proxy alone', async () => {
    const proxy = await startTinyproxy();
    const t = await startProcess(platform, { env: { http_proxy: proxy.url, LOG_LEVEL: 'debug', ...proxy.firewall } });
    t.model.script(call('ops__deploy', { service: 'api' }), 'It is back.');
    const file = t.chat.file({ name: 'api.log', type: 'text/plain', content: 'OOMKilled' });
    const thread = await t.mention('restart it', { files: [file] });
    await thread.click('Approve');
    await thread.shown('It is back.');
    await t.slash('help');
    await t.toldPrivately('dev', /recipe/i);

    expect(sent(t.model.requests[0])).toContain('OOMKilled');
    expect(t.ops.calls).toHaveLength(1);
    expect(proxy.requests()).toContain(`POST ${t.ops.extension.uri}`);
    expect(proxy.requests().filter((line) => line.startsWith('CONNECT'))).toHaveLength(1);
    expect(t.bot.output.stderr).not.toContain(PROXY_PASSWORD);
  });

  test('with TLS, the proxy and the authority in .env serve the API, the socket and its replacement', async () => {
    const proxy = await startTinyproxy();
    const t = await prepareSecure(platform, `HTTPS_PROXY=${proxy.url}\nHTTP_PROXY=${proxy.url}`, proxy.firewall);
    const bot = await serve(t.options, [t.chat]);
    t.model.script('Hello there.');
    await (await t.mention('hi')).shown('Hello there.');
    expect(proxy.requests()).toContain(`CONNECT ${t.front.host}`);

    t.front.sockets[0].destroy();
    // Discord names the address to resume at inside the socket, where the TLS front does not change it.
    const isReplaced = () => t.front.sockets.length === 2 || proxy.requests().join().includes('CONNECT 127.0.0.1');
    await until(async () => isReplaced() && (await fetch(`${bot.url}/readyz`)).ok);
    t.model.script('Still here.');
    await (await t.mention('hi again')).shown('Still here.');
    expect(await bot.kill('SIGTERM')).toMatchObject({ code: 0 });

    const { stdout } = await skein(['doctor'], t.options);
    expect(stdout).toContain(`ok    proxy: ${proxy.origin} for https, ${proxy.origin} for http\n`);
    expect(stdout).toContain(`socket at ${t.front.host}, through ${proxy.origin}\n`);
    expect(stdout).toMatch(/ok {4}authorities: 1 from \/.*ca\.pem/);
    expect(stdout).not.toContain(PROXY_PASSWORD);
  });

  test('the authority in .env is trusted for a host in NO_PROXY too', async () => {
    const proxy = await startTinyproxy();
    const t = await prepareSecure(platform, `HTTP_PROXY=${proxy.url}\nno_proxy=localhost, 127.0.0.0/8`);
    await serve(t.options, [t.chat]);
    t.model.script('Hello there.');
    await (await t.mention('hi')).shown('Hello there.');
    expect(proxy.requests()).toEqual([]);
  });

  test('doctor fails when the proxy passes the API and refuses the socket', async () => {
    const proxy = await startTinyproxy('ConnectPort 443');
    const chat = await DRIVERS[platform]();
    onTestFinished(chat.fake.close);
    const { options } = await prepare({ model: false, env: { HTTP_PROXY: proxy.url } }, chat);
    const { code, stdout } = await skein(['doctor'], { ...options, ownProcess: true });
    expect(stdout.match(/^FAIL.*/gm)).toEqual([
      expect.stringMatching(/socket at .* The proxy \S+ answered 403 Forbidden/),
    ]);
    expect(stdout).toContain('Add localhost,127.0.0.1 to NO_PROXY.');
    expect(code).toBe(1);
  });
});
