import { expect, test } from 'vitest';
import { proxyFor } from '../../src/common/network/routes.ts';
import { proxySecrets, readProxies } from '../../src/config/network.ts';
import { folderWith, skein } from '../support/process.ts';

const routeOf = (url, env) => proxyFor(new URL(url), readProxies(env))?.host;

test('each scheme has its proxy, in either case, with or without http://', () => {
  const both = { HTTP_PROXY: 'plain.test:1', HTTPS_PROXY: 'http://upper.test:2', https_proxy: 'http://lower.test:3/' };
  const routes = (env) => ['http', 'ws', 'https', 'wss'].map((scheme) => routeOf(`${scheme}://a.test`, env));
  expect(routes(both)).toEqual(['plain.test:1', 'plain.test:1', 'lower.test:3', 'lower.test:3']);
  expect(routes({ HTTPS_PROXY: 'p.test:1' })).toEqual([undefined, undefined, 'p.test:1', 'p.test:1']);
  expect(new Set(routes({ HTTP_PROXY: 'p.test:1' }))).toEqual(new Set(['p.test:1']));
});

test.each([
  ['corp.test', ['corp.test', 'a.b.corp.test', 'corp.test.'], ['notcorp.test', 'corp.test.evil.test']],
  ['other.test, .CORP.test', ['corp.test', 'a.corp.test'], ['a.test']],
  ['*.corp.test', ['a.corp.test'], ['a.test']],
  ['corp.test:443', ['corp.test'], ['corp.test:8443']],
  ['10.0.0.0/8 192.168.1.5:8443', ['10.9.8.7', '192.168.1.5:8443'], ['11.0.0.1', '192.168.1.5', '10.test']],
  ['::1,fd00::/8,[2001:db8::1]:8443', ['[::1]', '[fd12::1]', '[2001:db8::1]:8443'], ['[2001:db8::1]']],
  ['10.0.0.0/99,10.0.0.0/,0.1', [], ['10.0.0.1']],
  ['a.test,*', ['b.test', '10.0.0.1'], []],
])('NO_PROXY=%s', (NO_PROXY, direct, proxied) => {
  const isDirect = (host) => !routeOf(`https://${host}`, { HTTPS_PROXY: 'p.test:1', NO_PROXY });
  expect([...direct, ...proxied].filter(isDirect)).toEqual(direct);
});

test("a proxy's password is a secret, as it is written and as it is meant", () => {
  expect(proxySecrets({ https_proxy: 'kim:p%40ss@p.test:1', HTTP_PROXY: 'http://p.test:1' })).toEqual([
    'kim:p%40ss',
    'kim:p@ss',
    'p%40ss',
    'p@ss',
  ]);
});

test.each([
  ['HTTPS_PROXY=socks5://kim:Hunter22@p.test:1', 'HTTPS_PROXY is not the address of an HTTP proxy'],
  ['HTTP_PROXY="http://kim:12#Hunter22@p.test:1"', 'write # as %23'],
  ['NODE_EXTRA_CA_CERTS=gone.pem', /NODE_EXTRA_CA_CERTS: .*gone\.pem/],
  ['NODE_EXTRA_CA_CERTS=.env', 'holds no certificate'],
])('%s stops the start, and fails doctor', async (line, problem) => {
  const options = { dir: folderWith({ '.env': line }).dir, ownProcess: true };
  const [start, doctor] = await Promise.all([skein(['start'], options), skein(['doctor'], options)]);
  expect([start.code, doctor.code]).toEqual([2, 1]);
  for (const said of [start.stderr, doctor.stdout]) {
    expect(said).toMatch(problem);
    expect(said).not.toContain('Hunter22');
  }
});
