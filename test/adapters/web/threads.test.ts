import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { needsBrowser, openPlayground } from '../../support/browser.ts';
import { launch, until } from '../../support/process.ts';
import { call, deferred, sent, stepsOf } from '../../support/scenario.ts';

beforeEach(needsBrowser);

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

test('on a phone, Stop and new replies are in view or marked, a table scrolls and an image is shown', async () => {
  const t = await openPlayground({}, { viewport: { width: 390, height: 700 } });
  const row = (cell) => `|${` ${cell} |`.repeat(12)}\n`;
  t.ops.tools.status.run = () => ({ content: [{ type: 'image', mimeType: 'image/png', data: PIXEL }] });
  const text = `${'A line.\n\n'.repeat(30)}${row('a')}${row('-')}${row('1234567.89')}\nR &amp; D`;
  t.model.script(call('ops__status'), { text, ...call('ops__watch') }, 'Later.');
  await t.say('go');
  await t.sees('R & D');
  expect(await t.log.locator('.table').evaluate((one) => one.scrollWidth > one.clientWidth)).toBe(true);
  await expect.poll(() => t.log.locator('img').evaluate((image) => image.naturalWidth)).toBe(1);
  const { y, height } = await t.page.getByLabel('Stop the run').boundingBox();
  expect(y + height).toBeLessThan(700);
  await t.log.evaluate((log) => log.scrollTo(0, 0));
  (await until(() => t.ops.held[0])).finish();
  await t.page.getByText('New messages').click();
  await t.sees('Later.');
  expect(await t.page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
});

test('a refused send keeps its text and files, and says the true cause', async () => {
  const t = await openPlayground();
  const path = join(t.dir, 'app.log');
  writeFileSync(path, 'before');
  await t.page.getByLabel('Attach files').setInputFiles(path);
  await t.say('/skein help');
  await t.page.getByText('A slash command takes no files').waitFor();
  expect(await t.input.inputValue()).toBe('/skein help');
  await t.page.evaluate(() => {
    File.prototype.arrayBuffer = () => Promise.reject(new DOMException('changed', 'NotReadableError'));
  });
  await t.say('read it');
  await t.page.getByText('app.log has changed or moved').waitFor();
  await t.page.getByLabel('Remove app.log').waitFor();
});

test('pasted and dropped files are sent, and a short message does not pass their upload', async () => {
  const t = await openPlayground();
  const upload = deferred();
  await t.page.route('**/api/file?*', (route) => upload.promise.then(() => route.continue()));
  await t.input.evaluate((input) => {
    const holding = (name) => {
      const data = new DataTransfer();
      data.items.add(new File([`text of ${name}`], name));
      return data;
    };
    input.dispatchEvent(new ClipboardEvent('paste', { clipboardData: holding('pasted.txt') }));
    input.dispatchEvent(new DragEvent('drop', { dataTransfer: holding('dropped.txt'), bubbles: true }));
  });
  await t.say('first');
  await t.say('second');
  upload.resolve();
  await until(() => /first.*text of pasted.*text of dropped.*second/s.test(sent(t.model.requests.at(-1))));
});

test('a slash recipe opens a thread, and a draft and a form stay with theirs', async () => {
  const t = await openPlayground({
    recipes: { ship: { steps: stepsOf('deploy').map((step) => ({ ...step, args: { service: 'api' } })) } },
  });
  t.model.script('Hello.');
  await t.say('hi');
  await t.sees('Hello.');
  await t.command('ship');
  await t.sees('Approval needed');
  expect(await t.log.innerText()).not.toContain('Hello.');
  expect(await t.page.locator('#threads mark').allInnerTexts()).toEqual(['waiting', '']);
  await t.input.fill('a draft');
  await t.log.getByRole('button', { name: 'Edit' }).dblclick();
  await t.field('service').fill('web');
  expect(await t.page.locator('dialog').count()).toBe(1);
  await t.page.goBack();
  await t.sees('Hello.');
  expect([await t.dialog.count(), await t.input.inputValue()]).toEqual([0, '']);
  await t.page.goForward();
  await t.dialog.waitFor();
  expect([await t.field('service').inputValue(), await t.page.locator('#text').inputValue()]).toEqual([
    'web',
    'a draft',
  ]);
});

test('seven tabs work at once, and after a restart an old thread says that it has ended', async () => {
  const t = await openPlayground();
  t.model.script('Hello.');
  await t.input.waitFor();
  for (let tabs = 1; tabs < 7; tabs++) {
    const [tab] = await Promise.all([t.page.waitForEvent('popup'), t.page.evaluate(() => void open(location.href))]);
    await tab.locator('#text').waitFor();
  }
  await t.say('hi');
  await t.sees('Hello.');
  await t.bot.kill();
  await t.page.getByText('The playground has stopped').waitFor();
  const again = launch(['playground', '--port', new URL(t.link).port], t.options);
  const [token] = await until(() => again.output.stdout.match(/#\S+(?=\n)/));
  await t.page.goto(t.page.url() + token);
  await t.page.getByText('This thread ended').waitFor();
  expect(await t.input.count()).toBe(0);
});
