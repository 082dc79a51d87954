// The real `skein start` between a fake chat platform, a scripted model and a real MCP server.
import { expect, onTestFinished } from 'vitest';
import { DRIVERS } from './drivers.ts';
import { peopleOn } from './people.ts';
import { launch, until } from './process.ts';
import { prepare } from './scenario.ts';

/** Starts `skein start`, and resolves once each of `chats` can reach it. */
export async function serve(options, chats) {
  const bot = launch(['start'], options);
  const connected = () => bot.logs().filter(({ msg }) => msg === 'connected').length === chats.length;
  await until(connected, () => `the bot to connect:\n${bot.output.stderr}`);
  const url = `http://127.0.0.1:${bot.logs().find(({ msg }) => msg === 'listening').port}`;
  for (const chat of chats) await chat.attach(url);
  return { ...bot, url };
}

export async function startBot(platform, { fake: fakeOptions = undefined, ...setup } = {}) {
  const chat = await DRIVERS[platform](fakeOptions);
  const { fake } = chat;
  onTestFinished(fake.close);
  const parts = await prepare(setup, chat);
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
