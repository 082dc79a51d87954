import { expect, test } from 'vitest';
import { signIn } from '../../../adapters/slack/client.ts';
import { listen } from '../../support/servers/index.ts';

const log = { debug() {}, info() {}, warn() {}, error() {} };

test("a redirect from Slack's API is not followed, so the token goes nowhere else", async () => {
  const paths = [];
  const server = await listen(({ url }, response) => {
    paths.push(url);
    response.writeHead(307, { location: '/elsewhere' }).end();
  });
  await expect(signIn({ botToken: 'xoxb-test', apiUrl: `${server.url}/` }, log)).rejects.toThrow('307');
  expect(paths).toEqual(['/auth.test']);
});
