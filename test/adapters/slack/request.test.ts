import { expect, test } from 'vitest';
import { request } from '../../../adapters/slack/request.ts';
import { listen } from '../../support/servers/index.ts';

const post = (url, init = {}) => request(url, { method: 'POST', body: 'text=für', ...init });

test('a form goes out with its length in bytes, and text comes back whole however it is cut', async () => {
  const server = await listen(async (incoming, response) => {
    const body = Buffer.concat(await incoming.toArray());
    const { 'content-length': length, authorization } = incoming.headers;
    response.writeHead(429, { 'Retry-After': '7' });
    for (const byte of Buffer.from(`${body} ${length} ${authorization}`)) response.write(Buffer.of(byte));
    response.end();
  });
  const response = await post(server.url, { headers: { Authorization: 'token' } });
  expect([response.status, await response.text()]).toEqual([429, 'text=für 9 token']);
  expect(['Retry-After', 'absent', 'constructor'].map(response.headers.get)).toEqual(['7', null, null]);
});

test('a redirect is not followed, so the token goes nowhere else', async () => {
  const paths = [];
  const server = await listen(({ url }, response) => {
    paths.push(url);
    response.writeHead(307, { location: '/elsewhere' }).end();
  });
  expect([(await post(server.url)).status, paths]).toEqual([307, ['/']]);
});

test.each(['before', 'during'])('a call fails that is given up or cut off %s its answer', async (when) => {
  const timeout = new AbortController();
  const server = await listen(({ url, socket }, response) => {
    const end = () => (url === '/cut' ? socket.destroy() : timeout.abort());
    if (when === 'before') end();
    else response.write('{"ok":', end);
  });
  await expect(post(`${server.url}/cut`)).rejects.toMatchObject({ code: 'ECONNRESET' });
  await expect(post(server.url, { signal: timeout.signal })).rejects.toThrow('aborted');
});
