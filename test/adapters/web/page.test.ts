import { readFile } from 'node:fs/promises';
import { beforeEach, expect, test } from 'vitest';
import { needsBrowser, newPage, openPlayground } from '../../support/browser.ts';
import { jsonLines, skein, until } from '../../support/process.ts';
import { FAILURE, giveReleases, manyReleases, ROLLBACK } from '../../support/releases.ts';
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

test('the reason for a refused press far up a thread comes into view', async () => {
  const config = { groups: { sre: ['slack:S1'] }, rules: [{ tool: 'ops__job', approve: { by: ['sre'] } }] };
  const t = await openPlayground({ config });
  t.model.script(call('ops__job'), `${'A line.\n\n'.repeat(80)}The end.`);
  await t.say('go');
  await t.sees('Approval needed');
  await t.say('what is this?');
  await t.sees('The end.');
  await t.press('Approve');
  const reason = t.log.getByText('Only sre can approve this call.');
  const isInView = async () => {
    const [inner, outer] = await Promise.all([reason.boundingBox(), t.log.boundingBox()]);
    return inner.y >= outer.y && inner.y + inner.height <= outer.y + outer.height;
  };
  await expect.poll(isInView).toBe(true);
});

test("each thread's draft outlasts a reload, until it is sent", async () => {
  const t = await openPlayground();
  t.model.script('First answer.', 'Second answer.');
  await t.say('first');
  await t.sees('First answer.');
  await t.input.fill('half a\nthought');
  await t.page.locator('#new').click();
  await t.input.fill('another');
  await t.page.reload();
  await expect.poll(() => t.input.inputValue()).toBe('another');
  await t.page.locator('#threads').getByText('first').click();
  await expect.poll(() => t.input.inputValue()).toBe('half a\nthought');
  await t.input.press('Enter');
  await t.sees('Second answer.');
  await t.page.reload();
  await t.sees('Second answer.');
  expect(await t.input.inputValue()).toBe('');
});

test("the trace's times are in the browser's zone, which it names", async () => {
  const t = await openPlayground({}, { timezoneId: 'Asia/Kolkata' });
  t.model.script('An answer.');
  await t.say('hello');
  await t.sees('An answer.');
  const { stdout } = await skein(['trace', '--json'], {
    ...t.options,
    env: { ...t.options.env, SKEIN_DATA_DIR: '.skein/playground' },
  });
  const { at } = jsonLines(stdout).find(({ type }) => type === 'run_started');
  const row = t.page.locator('#trace li', { hasText: 'for requester' });
  expect(await row.locator('time').innerText()).toBe(
    new Date(at).toLocaleTimeString('en-GB', { timeZone: 'Asia/Kolkata' }),
  );
  expect(await t.page.locator('#trace-title').innerText()).toContain('Times are in GMT+5:30');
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

test('a live list is searched, and the one that reads it is fetched at each change', async () => {
  const t = await openPlayground({ recipes: { rollback: ROLLBACK }, config: { mode: 'auto' } });
  const world = giveReleases(t.ops);
  world.releases = manyReleases(5000);
  await t.command('rollback');
  await t.dialog.getByText('Fill in service first.').waitFor();
  await t.dialog.getByText('100 of 5000 choices are shown.').waitFor();
  world.before = async () => FAILURE;
  await t.field('service').selectOption('service-1');
  await t.dialog.getByText('ops__history failed: The cluster is away.').waitFor();
  world.before = async () => undefined;
  await t.dialog.getByRole('searchbox', { name: 'Search service' }).fill('4999');
  await t.fill({ service: 'service-4999', revision: '5000' });
  expect(await until(() => t.ops.callsTo('job')[0])).toEqual({ service: 'service-4999', revision: '5000' });
});
