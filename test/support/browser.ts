// The real `skein playground`, in real Chromium.

import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { launch, until } from './process.ts';
import { matches, prepare } from './scenario.ts';

// The shell has no user interface to draw, and takes a third less time.
const NAMES = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome'];

const onPath = NAMES.flatMap((name) => (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name)));
const executablePath = (process.env.CHROMIUM ? [process.env.CHROMIUM] : onPath).find((path) => existsSync(path));

/** Why tests that need a browser are skipped, if they are. */
export const NO_BROWSER = executablePath ? undefined : 'no Chromium: install it, or set CHROMIUM to its path';

/** For `beforeEach`. */
export const needsBrowser = ({ skip }) => skip(Boolean(NO_BROWSER), NO_BROWSER);

export async function startPlayground(setup = {}, args = []) {
  const parts = await prepare(setup);
  const bot = launch(['playground', ...args], parts.options);
  const [link] = await until(
    () => bot.output.stdout.match(/^http\S+(?=\n)/m),
    () => `a link in:\n${bot.output.stdout}${bot.output.stderr}`,
  );
  return { ...parts, bot, link };
}

let browser;

/** Playwright ends it when this process exits. */
async function launchBrowser() {
  const { chromium } = await import('playwright-core');
  // The browser, like the bot, can reach nothing but loopback.
  const args = ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  return chromium.launch({ executablePath, args });
}

/** A page that shares no cookies or storage. The test fails if a script there throws or breaks the content security policy. */
export async function newPage(options = {}) {
  browser ??= launchBrowser();
  const page = await (await (await browser).newContext(options)).newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  onTestFinished(async () => {
    await page.context().close();
    expect(faults).toEqual([]);
  });
  return page;
}

export async function openPlayground(setup = {}, pageOptions = {}) {
  const [playground, page] = await Promise.all([startPlayground(setup), newPage(pageOptions)]);
  await page.goto(playground.link);
  const input = page.getByRole('textbox', { name: 'Message' });
  const log = page.getByRole('log');
  const dialog = page.getByRole('dialog');
  const field = (key) => dialog.locator(`[name="${key}"]`);

  async function say(text) {
    await input.fill(text);
    await input.press('Enter');
  }

  /** Fills in the open form, and submits it. */
  async function fill(answers) {
    for (const [key, value] of Object.entries(answers)) {
      const type = await field(key).evaluate((control) => control.type);
      if (type.startsWith('select')) await field(key).selectOption([value].flat().map(String));
      else if (type === 'file') await field(key).setInputFiles(value);
      else await field(key).fill(value);
    }
    await dialog.locator('button.primary').click();
  }

  async function sees(wanted) {
    let shown;
    await until(
      async () => {
        shown = await log.innerText();
        return matches(shown, wanted);
      },
      () => `${wanted} in:\n${shown}\n${playground.bot.output.stderr}`,
    );
  }

  return {
    ...playground,
    ...{ page, input, log, dialog, field, say, fill, sees },
    actAs: (name) => page.getByLabel('Acting as').selectOption({ label: name }),
    async command(text, answers?) {
      await say(`/skein ${text}`);
      if (answers) await fill(answers);
    },
    async editOnly(key, value) {
      await log.getByRole('button', { name: 'Edit', exact: true }).click();
      await fill({ [key]: value });
    },
    async press(label, answers?) {
      await log.getByRole('button', { name: label, exact: true }).last().click();
      if (answers) await fill(answers);
    },
  };
}
