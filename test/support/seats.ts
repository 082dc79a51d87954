// One person in one conversation, on any adapter: the verbs that even a terminal has.

import { beforeEach } from 'vitest';
import { startBot } from './bot.ts';
import { needsBrowser, openPlayground } from './browser.ts';
import { BOTH } from './drivers.ts';
import { launch, until } from './process.ts';
import { matches, prepare } from './scenario.ts';

async function inChat(platform, setup) {
  const t = await startBot(platform, setup);
  let thread;
  return {
    model: t.model,
    ops: t.ops,
    async say(text) {
      if (thread) await thread.say(text);
      else thread = await t.mention(text);
    },
    /** `/skein text`, and the answers to the form that it opens, if it opens one. */
    async command(text, answers?) {
      thread = await t.opened(() => t.slash(text).then(() => answers && t.fill(answers)));
    },
    async press(label, answers?) {
      await thread.click(label);
      if (answers) await t.fill(answers);
    },
    /** Sends each page of the Edit form as it opens, but for one field. */
    async editOnly(key, value) {
      await thread.click('Edit');
      for (let isLast = false; !isLast; ) {
        const view = await until(() => t.fake.views.at(-1));
        isLast = JSON.stringify(view.blocks ?? view.components).includes(`_id":"${key}"`);
        await t.fill(isLast ? { [key]: value } : {});
        const next = t.fake.ephemerals.at(-1);
        if (!isLast) await t.fake.click(next, next.buttons[0]);
      }
    },
    sees: (wanted) => thread.showing(wanted),
  };
}

async function atTerminal(setup) {
  const { model, ops, options } = await prepare(setup);
  const { child, output } = launch(['chat'], options);
  const type = (...lines) => void child.stdin.write(lines.map((line) => `${line}\n`).join(''));
  return {
    model,
    ops,
    say: type,
    command: (text, answers = {}) => type(`/skein ${text}`, ...Object.values(answers)),
    press: (label, answers = {}) => type(label, ...Object.values(answers)),
    async editOnly(key, value) {
      const prompts = Object.keys(ops.tools.job.inputSchema.properties);
      type('Edit', ...prompts.map((one) => (one === key ? value : '')));
    },
    sees: (wanted) =>
      until(
        () => matches(output.stdout, wanted),
        () => `${wanted} in:\n${output.stdout}${output.stderr}`,
      ),
  };
}

const PLAYGROUND = 'The playground';

// A suite that is named for a seat runs in it, and this one cannot be taken without a browser.
beforeEach((context) => {
  if (context.task.suite?.name === PLAYGROUND) needsBrowser(context);
});

export const SEATS = {
  ...Object.fromEntries(BOTH.map((platform) => [platform, (setup = {}) => inChat(platform, setup)])),
  'The terminal': (setup = {}) => atTerminal(setup),
  [PLAYGROUND]: (setup = {}) => openPlayground(setup),
};
