// These move megabytes, which is too slow for test/core.
import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { call, sent, toolResults } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';

test('big results are bounded, and can be paged and searched', async () => {
  const t = await startCore();
  t.ops.tools.echo.run = ({ bytes }) => say(`${'x\n'.repeat(bytes / 4)}the needle\n${'y\n'.repeat(bytes / 4)}`);
  const idIn = (request) => toolResults(request)[0].match(/id "(.+?)"/)[1];
  t.model.script(
    call('ops__echo', { bytes: 8_000_000 }),
    (request) => call('results__read', { id: idIn(request), search: 'NEEDLE' }),
    (request) => call('results__read', { id: idIn(request), offset: 4_000_000, length: 10 }),
    { calls: Array.from({ length: 10 }, (_, index) => ({ name: 'ops__echo', args: { bytes: 100_000 + index * 4 } })) },
    'Still here.',
  );
  expect((await t.ask('read the logs')).text()).toContain('Still here.');
  const [first, found, page, ...ten] = toolResults(t.model.requests.at(-1));
  expect(first.length).toBeLessThan(17_000);
  expect(found).toContain('4000004: the needle');
  expect(page).toMatch(/:\nthe needle$/);
  expect(ten.join('').length).toBeLessThan(52_000);
});

test('an image that the model refuses is left out from then on, and one too big is never sent', async () => {
  const t = await startCore();
  const hasImage = (request) => JSON.stringify(request).includes('data:image/png');
  t.model.respond((request) => (hasImage(request) ? { status: 400, error: 'bad image' } : 'no picture'));
  const broken = t.chat.file({ name: 'graph.png', type: 'image/png', content: '<html>404</html>' });
  const thread = await t.mention('see this', { files: [broken] });
  await thread.shown('no picture');
  await thread.shown(/refused an image/);

  const data = Buffer.alloc(4 * 2 ** 20).toString('base64');
  t.ops.tools.status.run = () => ({ content: [{ type: 'image', mimeType: 'image/png', data }] });
  t.model.respond((request) => (sent(request).includes('over 3.5 MiB') ? 'too big' : call('ops__status')));
  await thread.say('graph it');
  await thread.shown(/^too big/);
  expect(t.model.requests.map(hasImage)).toEqual([true, false, false, false]);
});
