// The real `skein start` between a fake chat platform, a scripted model and a real MCP server.
import { expect, onTestFinished } from 'vitest';
import { DRIVERS } from './drivers.ts';
import { startModel } from './model.ts';
import { folderWith, jsonLines, launch, skein, until } from './process.ts';
import { startOps } from './servers/ops.ts';

export const call = (name, args = {}) => ({ calls: [{ name, args }] });

export const matches = (text, wanted) => (wanted instanceof RegExp ? wanted.test(text) : text.includes(wanted));

/** All that the model was sent in one request, as text. */
export const sent = (request) =>
  request.messages
    .map(({ content }) => (Array.isArray(content) ? content.map(({ text }) => text).join('\n') : content))
    .join('\n');

export const toolResults = (request) =>
  request.messages.filter(({ role }) => role === 'tool').map(({ content }) => content);

export const toolNames = (request) => (request.tools ?? []).map((tool) => tool.function.name);

/** The parts that every platform's tests share. `config` and `recipes` may be functions of `{ops, chat}`. */
export async function prepare(
  { config = {}, recipes = undefined, files = {}, env = {}, model: hasModel = true },
  chat?,
) {
  const [model, ops] = await Promise.all([startModel(), startOps()]);
  onTestFinished(model.close);
  const resolve = (value) => (typeof value === 'function' ? value({ ops, chat }) : value);
  const { dir, write } = folderWith(files);
  for (const [name, recipe] of Object.entries(resolve(recipes) ?? {})) {
    write(
      `recipes/${name}.yaml`,
      typeof recipe === 'string' ? recipe : { title: name, description: `Runs ${name}.`, ...recipe },
    );
  }
  const configure = (more = {}) => {
    const groups = chat && { sre: [chat.sreGroup] };
    const own = { ...resolve(config), ...more };
    write('skein.yaml', {
      ...(recipes && { recipes: ['recipes'] }),
      groups,
      ...own,
      extensions: { ops: ops.extension, ...own.extensions },
    });
  };
  configure();
  const options = { dir, env: { PORT: '0', ...(hasModel && model.env), ...chat?.fake.env, ...env } };
  const cli = (...args) => skein(args, options);
  const events = async () => jsonLines((await cli('trace', '--json')).stdout);
  return { model, ops, dir, write, configure, options, cli, events };
}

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
  const { fake, ids, channels } = chat;
  onTestFinished(fake.close);
  const parts = await prepare(setup, chat);
  onTestFinished(() => expect([...fake.violations, ...parts.model.violations]).toEqual([]));

  const say = (text, { user = 'dev', channel = 'general', ...more } = {}) =>
    fake.say({
      text,
      channel: channels[channel] ?? channel,
      ...(user === 'bot' ? chat.asBot : { user: ids[user] }),
      ...more,
    });

  function threadAt(id, channel, more = {}) {
    const replies = () => fake.replies(id);
    const find = (test, what) =>
      until(
        () => replies().findLast(test),
        () =>
          `${what} among ${JSON.stringify(
            replies().map(({ shown }) => shown.slice(0, 500)),
            null,
            1,
          )}\n${t.bot.output.stderr.slice(-3000)}`,
      );
    const card = (label) => find(({ buttons }) => buttons.includes(label), `a button "${label}"`);
    return {
      id,
      ...more,
      replies,
      texts: () => replies().map(({ shown }) => shown),
      shown: (wanted) => find(({ shown, streaming }) => matches(shown, wanted) && !streaming, wanted),
      showing: (wanted) => find(({ shown }) => matches(shown, wanted), wanted),
      card,
      click: async (label, user = 'dev') => fake.click(await card(label), label, { user: ids[user] }),
      say: (text, options = {}) => say(text, { channel, thread: id, ...options }),
      mention: (text, options = {}) => say(`${chat.mention} ${text}`, { channel, thread: id, ...options }),
    };
  }

  const t = {
    ...parts,
    chat,
    fake,
    bot: await serve(parts.options, [chat]),
    say,
    threadAt,
    /** `slack:UDEV` for `dev`. */
    principal: (user) => `${chat.platform}:${ids[user]}`,
    async mention(text, options = {}) {
      const said = await say(`${chat.mention} ${text}`, options);
      return threadAt(said.thread, said.channel, { said });
    },
    slash: (text, { user = 'dev', channel = 'general', ...more } = {}) =>
      fake.command({ text, user: ids[user], channel: channels[channel], ...more }),
    /** The thread that the bot opens for what `act` does. */
    async opened(act) {
      const before = chat.roots().length;
      await act();
      const { root, thread } = await until(
        () => chat.roots()[before],
        () => `a thread: ${JSON.stringify(fake.ephemerals.map(({ shown }) => shown))}`,
      );
      return threadAt(thread, root.channel, { root });
    },
    run: (text, options = {}) => t.opened(() => t.slash(text, options)),
    /** Submits the open form, and returns its errors. */
    fill: (values, user = 'dev') => chat.submit(ids[user], values),
    /** Waits for something that only `user` can see. */
    toldPrivately(user, wanted) {
      const direct = () => (fake.dmWith ? fake.replies(fake.dmWith(ids[user])) : []);
      const all = () => [...fake.ephemerals.filter((one) => one.user === ids[user]), ...direct()];
      return until(
        () => all().findLast(({ shown }) => matches(shown, wanted)),
        () => `${wanted} among ${JSON.stringify(all().map(({ shown }) => shown))}`,
      );
    },
    async restart(signal = 'SIGKILL') {
      await t.bot.kill(signal);
      t.bot = await serve(parts.options, [chat]);
    },
    /** Resolves once the bot has dealt with all that was said in `thread` so far. */
    async caughtUp(thread) {
      const count = () => thread.texts().filter((text) => text.includes('tokens')).length;
      const before = count();
      await thread.mention('usage');
      await until(() => count() > before);
    },
  };
  return t;
}
