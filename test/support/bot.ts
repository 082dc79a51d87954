// Skein between a fake chat platform, a scripted model and a real MCP server.
import { expect, onTestFinished } from 'vitest';
import { DRIVERS } from './drivers.ts';
import { peopleOn } from './people.ts';
import { launch, until } from './process.ts';
import { prepare } from './scenario.ts';
import { launchService } from './service.ts';

/** With `ownProcess` it is the built command, and otherwise the same service in this process, which starts far quicker. */
export const launchBot = (options) => (options.ownProcess ? launch(['start'], options) : launchService(options));

/** Starts Skein, and resolves once each of `chats` can reach it. */
export async function serve(options, chats) {
  const bot = launchBot(options);
  const connected = () => bot.logs().filter(({ msg }) => msg === 'connected').length === chats.length;
  await until(connected, () => `the bot to connect:\n${bot.output.stderr}`);
  const url = `http://127.0.0.1:${bot.logs().find(({ msg }) => msg === 'listening').port}`;
  for (const chat of chats) await chat.attach(url);
  return { ...bot, url };
}

export async function startBot(
  platform,
  { fake: fakeOptions = undefined, ownProcess = false, checkout = undefined, ...setup } = {},
) {
  const chat = await DRIVERS[platform](fakeOptions);
  const { fake } = chat;
  onTestFinished(fake.close);
  const parts = await prepare(setup, chat);
  Object.assign(parts.options, { ownProcess, checkout });
  onTestFinished(() => expect([...fake.violations, ...parts.model.violations]).toEqual([]));

  const t = {
    ...parts,
    ...peopleOn(chat, () => t.bot.output.stderr.slice(-3000)),
    chat,
    fake,
    bot: await serve(parts.options, [chat]),
    async restart(signal = 'SIGKILL') {
      await t.bot.kill(signal);
      t.bot = await serve(parts.options, [chat]);
    },
  };
  return t;
}

/** For what only a process has: signals, an exit code, limits, memory. */
export const startProcess = (platform, setup = {}) => startBot(platform, { ...setup, ownProcess: true });
