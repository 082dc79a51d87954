import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { createApi } from '../../../adapters/discord/api.ts';

test("a proxy's redirect is a failure, and is not followed", async () => {
  const paths = [];
  const proxy = createServer((request, response) => {
    paths.push(request.url);
    response.writeHead(request.url === '/elsewhere' ? 200 : 301, { location: '/elsewhere' }).end();
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());

  const api = createApi({ token: 'token', apiUrl: `http://127.0.0.1:${proxy.address().port}/api` });
  await expect(api.post('/channels/1/messages', { body: {} })).rejects.toThrow();
  expect(paths).toEqual(['/api/v10/channels/1/messages']);
});
