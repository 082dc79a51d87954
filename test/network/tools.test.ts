import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createSecureContext } from 'node:tls';
import { describe, expect, onTestFinished, test } from 'vitest';
import { proxyPageError } from '../../src/common/network/proxy-pages.ts';
import { currentNetwork, setNetwork } from '../../src/common/network/routes.ts';
import { readProxies } from '../../src/config/network.ts';
import { isPublicAddress } from '../../src/extensions/builtin/addresses.ts';
import { download } from '../../src/extensions/builtin/download.ts';
import { folderWith, jsonLines, skein } from '../support/process.ts';
import { lacks } from '../support/programs.ts';
import { listen } from '../support/servers/index.ts';
import { listenSecurely, PROXY_PASSWORD, startTinyproxy } from '../support/tinyproxy.ts';

/** Has the built Skein run one step, and gives the event that ends its call. */
async function runStep({ extension, tool = 'svc__it', args = {}, config = {}, files = {}, env = {} }) {
  const { dir } = folderWith({
    ...files,
    'skein.yaml': { mode: 'auto', ...config, extensions: { [tool.split('__')[0]]: extension } },
    'it.yaml': { title: 'It', description: 'One step.', steps: [{ id: 'it', tool, args }] },
  });
  const { stdout, stderr } = await skein(['run', './it.yaml', '--json', '--yes'], { dir, env, ownProcess: true });
  return jsonLines(stdout).find(({ type }) => type === 'call_finished') ?? expect.unreachable(stdout + stderr);
}

const custom = (it, more = {}) => ({ type: 'custom', tools: { it }, ...more });
const post = (url) => custom({ http: { method: 'POST', url, json: {} } });
const settings = (proxy, { authority }) => ({
  'certs/ca.pem': authority,
  '.env': `HTTP_PROXY=${proxy.url}\nNODE_EXTRA_CA_CERTS=certs/ca.pem`,
});
const hello = (_request, response) => response.end('hello');

describe.skipIf(lacks('tinyproxy', 'openssl'))('behind a proxy', () => {
  test('an HTTP tool trusts the authority, and nothing else that is self-signed', async () => {
    const [proxy, api, other] = await Promise.all([startTinyproxy(), listenSecurely(hello), listenSecurely(hello)]);
    const setup = { files: settings(proxy, api), env: proxy.firewall };
    expect(await runStep({ extension: post(api.url), ...setup })).toMatchObject({ outcome: 'ok', text: 'hello' });
    const notSent = (why) => ({ outcome: 'error', text: expect.stringMatching(why) });
    expect(await runStep({ extension: post(other.url), ...setup })).toMatchObject(
      notSent(/not sent: self.signed.* of localhost .*NODE_EXTRA_CA_CERTS/),
    );
    const byAddress = post(api.url.replace('localhost', '127.0.0.1'));
    expect(await runStep({ extension: byAddress, ...setup })).toMatchObject(notSent(/not sent: Hostname\/IP/));
  });

  test('a write that the proxy does not pass on was not sent, and the proxy is named', async () => {
    const [open, strict, denying, gone] = await Promise.all([
      startTinyproxy(),
      startTinyproxy('ConnectPort 443'),
      startTinyproxy('Deny 127.0.0.1'),
      startTinyproxy(),
    ]);
    const [plain, closed] = await Promise.all([listen(hello), listen(hello)]);
    await Promise.all([gone.stop(), closed.stop()]);
    const secure = ({ url }) => url.replace('http', 'https');
    for (const [HTTP_PROXY, url, why] of [
      [strict.url, secure(plain), 'answered 403 Forbidden'],
      [open.origin, secure(plain), 'answered 407 Proxy Authentication Required'],
      [open.origin, plain.url, 'answered 407 Proxy Authentication Required'],
      [open.url, secure(closed), 'answered 50'],
      [open.url, closed.url, 'answered 50'],
      [denying.url, plain.url, 'answered 403 Forbidden'],
      [gone.url, secure(plain), 'gave no connection'],
      [gone.url, plain.url, 'gave no connection'],
    ]) {
      const { outcome, text } = await runStep({ extension: post(url), env: { HTTP_PROXY } });
      expect(text).toContain(`The request was not sent: The proxy ${new URL(HTTP_PROXY).origin} ${why}`);
      expect(text).not.toContain(PROXY_PASSWORD);
      expect(text).not.toContain('[secret]');
      expect(outcome).toBe('error');
    }
    expect(plain.requests).toEqual([]);
  });

  test("a server's own error is its answer, and a write that the proxy lost has an unknown outcome", async () => {
    const proxy = await startTinyproxy();
    const refusing = (type) =>
      listen((_request, response) => response.writeHead(403, { 'content-type': type }).end('no'));
    const servers = [refusing('application/json'), refusing('text/html'), listen(({ socket }) => socket.destroy())];
    const [json, page, lost] = await Promise.all(
      servers.map(async (api) => runStep({ extension: post((await api).url), env: { HTTP_PROXY: proxy.url } })),
    );
    expect([json.text, json.warning]).toEqual(['HTTP 403. no', undefined]);
    expect([page.text, page.warning]).toEqual(['HTTP 403. no', expect.stringContaining(proxy.origin)]);
    expect(lost.outcome).toBe('unknown');
  });

  test.skipIf(lacks('curl'))('a script in another folder gets the proxy and the authority', async () => {
    const [proxy, api] = await Promise.all([startTinyproxy(), listenSecurely(hello)]);
    const script = `cd / && curl -sS ${api.url} && grep -c BEGIN "$NODE_EXTRA_CA_CERTS"`;
    const { text } = await runStep({ extension: custom({ run: ['sh', '-c', script] }), files: settings(proxy, api) });
    // The public authorities are still there.
    expect(text).toMatch(/^hello\d{2,}$/);
    expect(proxy.requests()).toEqual([`CONNECT ${api.host}`]);
  });

  test.skipIf(lacks('curl', 'bwrap'))('the sandbox gets them only with network: true', async () => {
    const [proxy, api] = await Promise.all([startTinyproxy(), listenSecurely(hello)]);
    const shell = (network, command) =>
      runStep({
        extension: { type: 'builtin', network },
        tool: 'developer__shell',
        args: { command },
        files: settings(proxy, api),
      });
    expect((await shell(true, `curl -sS ${api.url}`)).text).toBe('hello');
    expect(proxy.requests()).toEqual([`CONNECT ${api.host}`]);
    expect((await shell(false, 'env')).text).not.toMatch(/proxy|_CA_|CERT/i);
  });

  test("the proxy's password is masked in what a script prints", async () => {
    const extension = custom({ run: ['sh', '-c', 'echo "$https_proxy"'] });
    const { text } = await runStep({ extension, env: { HTTPS_PROXY: `skein:${PROXY_PASSWORD}@127.0.0.1:3128` } });
    expect(text).toBe('http://[secret]@127.0.0.1:3128');
  });

  test('a workspace is cloned through it', async () => {
    const { dir } = folderWith({ 'notes.txt': 'from git' });
    const git = (line) => execFileSync('git', line.split(' '), { cwd: dir, stdio: 'ignore' });
    for (const line of ['init', 'add .', '-c user.name=a -c user.email=a@a.test commit -m a', 'update-server-info'])
      git(line);
    const proxy = await startTinyproxy();
    const host = await listenSecurely(({ url }, response) => {
      const file = join(dir, url.split('?')[0]);
      return existsSync(file) ? response.end(readFileSync(file)) : response.writeHead(404).end();
    });
    const { text } = await runStep({
      extension: { type: 'builtin', sandbox: 'none' },
      config: { workspaces: { notes: { source: `${host.url}/.git`, recipes: ['it'] } } },
      ...{ tool: 'developer__shell', args: { command: 'cat notes.txt' }, files: settings(proxy, host) },
    });
    expect(text).toBe('from git');
    expect(proxy.requests()).toContain(`CONNECT ${host.host}`);
  });

  test("AWS's credential client goes through it, and trusts the authority", async () => {
    const asked = [];
    const proxy = await startTinyproxy();
    const sts = await listenSecurely(({ method }, response) => {
      asked.push(method);
      response.writeHead(403).end('<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>');
    });
    const env = {
      ...proxy.firewall,
      SKEIN_MODEL: 'bedrock/some-model',
      AWS_REGION: 'us-east-1',
      AWS_ROLE_ARN: 'arn:aws:iam::123456789012:role/skein',
      AWS_WEB_IDENTITY_TOKEN_FILE: 'token',
      AWS_ENDPOINT_URL_STS: sts.url,
      AWS_ENDPOINT_URL_BEDROCK_RUNTIME: sts.url,
      AWS_EC2_METADATA_DISABLED: 'true',
    };
    const { dir } = folderWith({ ...settings(proxy, sts), token: 'identity' });
    const { stdout } = await skein(['doctor'], { dir, env: { ...env, HOME: dir }, ownProcess: true });
    expect(asked, stdout).toContain('POST');
    expect(proxy.requests()).toContain(`CONNECT ${sts.host}`);
  });

  test('web_scrape gives the proxy the address that it checked, and never a private one', async () => {
    const [proxy, secure, plain] = await Promise.all([startTinyproxy(), listenSecurely(hello), listen(hello)]);
    const before = currentNetwork();
    onTestFinished(() => setNetwork(before));
    setNetwork({
      ...readProxies({ HTTP_PROXY: proxy.url }),
      secureContext: createSecureContext({ ca: secure.authority }),
    });
    const { signal } = new AbortController();
    await expect(download(secure.url, isPublicAddress, signal)).rejects.toThrow('not a public address');
    expect(proxy.requests()).toEqual([]);

    const urls = [secure.url, plain.url.replace('127.0.0.1', 'localhost')];
    for (const url of urls) expect(`${(await download(url, () => true, signal)).bytes}`).toBe('hello');
    expect(proxy.requests()).toEqual(urls.map((url) => `CONNECT 127.0.0.1:${new URL(url).port}`));
    expect(plain.requests).toMatchObject([{ host: new URL(urls[1]).host }]);
  });
});

test.skipIf(lacks('openssl'))('with no proxy, each unknown authority comes with the same hint', async () => {
  const { url } = await listenSecurely(hello);
  const env = {
    ...{ SKEIN_MODEL: 'anthropic/some-model', ANTHROPIC_API_KEY: 'a-key-for-a-test', ANTHROPIC_BASE_URL: url },
    ...{ SLACK_BOT_TOKEN: 'xoxb-1-test', SLACK_APP_TOKEN: 'xapp-1-test', SLACK_API_URL: `${url}/api/` },
    ...{ DISCORD_TOKEN: 'a.discord.token', DISCORD_API_URL: `${url}/api` },
  };
  const { dir } = folderWith({ 'skein.yaml': { extensions: { crm: { type: 'streamable_http', uri: url } } } });
  const { stdout } = await skein(['doctor'], { dir, env, ownProcess: true });
  for (const subject of ['Slack bot token', 'Discord', 'model', 'extension crm'])
    expect(stdout).toMatch(new RegExp(`^FAIL  ${subject}.* of localhost .*NODE_EXTRA_CA_CERTS`, 'm'));
});

test.each([
  [403, 'ERR_ACCESS_DENIED 0', 'ProxyError'],
  [503, 'ERR_DNS_FAIL 0', 'ProxyError'],
  [504, 'ERR_READ_TIMEOUT 0', 'Error'],
  [503, undefined, undefined],
])("of Squid's page %i %s, only a refusal says that nothing was sent", (status, cause, name) => {
  const head = { status, headers: { 'x-squid-error': cause } };
  expect(proxyPageError(new URL('http://proxy.test'), 'api.test', head)?.name).toBe(name);
});
