import { readFile } from 'node:fs/promises';
import { beforeEach, expect, test } from 'vitest';
import { needsBrowser, newPage, openPlayground } from '../../support/browser.ts';
import { call, sent } from '../../support/scenario.ts';

beforeEach(needsBrowser);

const HTML = '<img src=x><b>bold</b>';
const textFile = (name, text) => ({ name, mimeType: 'text/plain', buffer: Buffer.from(text) });
const parameter = (key, input_type, more = {}) => ({
  key,
  input_type,
  requirement: 'required',
  description: key,
  ...more,
});

/** A recipe that shows the values it is given. */
const echoing = (...parameters) => {
  const args = Object.fromEntries(parameters.map(({ key }) => [key, `{{ ${key} }}`]));
  return { parameters, steps: [{ id: 'show', tool: 'ops__echo', args }] };
};

test('a used link lets no second browser in, and the first stays in', async () => {
  const t = await openPlayground();
  await t.input.waitFor();
  expect(t.page.url()).not.toContain('#');
  const second = await newPage();
  await second.goto(t.link);
  await second.getByText('works once').waitFor();
  await t.page.goto('about:blank');
  await t.page.goto(t.link);
  await t.command('help');
  await t.sees('Run a recipe');
});

test('text stays text, in messages, answers, cards and the trace', async () => {
  const t = await openPlayground();
  const answer = `${HTML} **strong** [no](javascript:void(0)) ![chart](http://127.0.0.1/c.png)\n\n<h1>raw</h1>\n\nEnd.`;
  t.model.script(call('ops__deploy', { service: HTML }), answer);
  await t.say(HTML);
  await t.press('Approve');
  await t.sees(`${HTML} strong [no](javascript:void(0)) chart`);
  await t.sees('<h1>raw</h1>');
  await t.page.locator('#trace').getByText(`deployed ${HTML}`).waitFor();
  expect(await t.page.locator('#app :is(img, h1, b:text("bold"))').count()).toBe(0);
  expect(
    await t.log.getByRole('link', { name: /^(?!this message)/ }).evaluateAll((links) => links.map(({ href }) => href)),
  ).toEqual(['http://127.0.0.1/c.png']);
});

test('a recipe is completed, filled in and approved with the keyboard alone', async () => {
  const ship = { parameters: [parameter('service', 'string')], steps: [{ id: 'go', tool: 'ops__job' }] };
  const t = await openPlayground({ recipes: { ship } });
  const { keyboard } = t.page;
  await t.input.waitFor();
  await keyboard.type('/sh');
  await t.page.getByRole('option', { name: '/skein ship' }).waitFor();
  for (const key of ['ArrowDown', 'Enter', 'Enter']) await keyboard.press(key);
  await t.dialog.waitFor();
  await keyboard.type('api');
  await keyboard.press('Control+Enter');
  await t.sees('Approval needed');

  const focused = () => t.page.evaluate(() => document.activeElement.textContent);
  for (let presses = 0; presses < 10 && (await focused()) !== 'Approve'; presses++) await keyboard.press('Shift+Tab');
  await keyboard.press('Enter');
  await t.sees('Finished: ship');
  expect(await focused()).toContain('ops__job');
});

test('a form takes every kind of field, and shows each error on its field', async () => {
  const all = echoing(
    parameter('tag', 'string', { pattern: 'v\\d+' }),
    parameter('note', 'string'),
    parameter('count', 'number'),
    parameter('force', 'boolean'),
    parameter('day', 'date'),
    parameter('size', 'select', { options: ['small', 'large'] }),
    parameter('list', 'file'),
  );
  const t = await openPlayground({ recipes: { all } });
  const invalid = () => t.dialog.locator('[aria-invalid=true]').evaluateAll((fields) => fields.map(({ name }) => name));
  await t.command('all', { tag: 'one', note: 'a\nb', count: 'many', force: true, day: '2030-01-02', size: 'large' });
  await expect.poll(invalid).toEqual(['list']);
  await t.fill({ list: textFile('list.txt', 'from a file') });
  await expect.poll(invalid).toEqual(['tag', 'count']);
  await t.fill({ tag: 'v1', count: '3' });
  await t.sees('Finished: all');
  expect(t.ops.callsTo('echo')).toEqual([
    { tag: 'v1', note: 'a\nb', count: 3, force: true, day: '2030-01-02', size: 'large', list: 'from a file' },
  ]);
});

test("a picked time is in the browser's zone, and one that its clocks skip is refused", async () => {
  const recipes = { night: echoing(parameter('when', 'datetime')) };
  const t = await openPlayground({ recipes }, { timezoneId: 'Europe/Berlin' });
  await t.command('night', { when: '2031-03-30T02:30' });
  await expect.poll(() => t.dialog.innerText()).toContain('Europe/Berlin skips');
  expect(await t.field('when').getAttribute('type')).toBe('datetime-local');
  await t.fill({ when: '2031-03-30T03:30' });
  await t.sees('Finished: night');
  expect(t.ops.callsTo('echo')).toEqual([{ when: '2031-03-30T01:30:00Z' }]);
});

test('a shortcut runs its recipe, which is shown with its values and without secrets', async () => {
  const t = await openPlayground({
    recipes: { repeat: echoing(parameter('word', 'string')) },
    config: { commands: { again: 'repeat' } },
    env: { OTHER_API_KEY: 'not-for-the-page' },
  });
  await t.say('/again "hello not-for-the-page"');
  await t.sees('Finished: repeat');
  await t.page.locator('#recipe').getByText('word: hello [secret]').waitFor();
  expect(await t.page.locator('aside').innerText()).not.toContain('not-for-the-page');
});

test('Back and Forward move between threads', async () => {
  const t = await openPlayground();
  t.model.script('First answer.', 'Second answer.');
  await t.say('first');
  await t.sees('First answer.');
  await t.page.locator('#new').click();
  await t.say('second');
  await t.sees('Second answer.');
  await t.page.goBack();
  await t.sees('First answer.');
  expect(await t.log.innerText()).not.toContain('Second answer.');
  await t.page.goForward();
  await t.sees('Second answer.');
});

test('files go both ways', async () => {
  const t = await openPlayground();
  t.ops.tools.status.run = () => ({ content: [{ type: 'image', mimeType: 'image/png', data: btoa('pixels') }] });
  t.model.script(call('ops__status'), 'Drawn.');
  await t.page.getByLabel('Attach files').setInputFiles(textFile('app.log', 'disk is full'));
  await t.say('read this');
  const [download] = await Promise.all([
    t.page.waitForEvent('download'),
    t.log.getByRole('link', { name: '.png' }).click(),
  ]);
  expect(await readFile(await download.path(), 'utf8')).toBe('pixels');
  expect(sent(t.model.requests[0])).toContain('disk is full');
});
