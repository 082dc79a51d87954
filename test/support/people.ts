import { until } from './process.ts';
import { matches } from './scenario.ts';

/** What people do and see on the platform that `chat` drives. `recentLog` is added to a failure. */
export function peopleOn(chat, recentLog = () => '') {
  const { fake, ids, channels } = chat;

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
          )}\n${recentLog()}`,
      );
    const card = (label) => find(({ buttons }) => buttons.includes(label), `a button "${label}"`);
    return {
      id,
      ...more,
      replies,
      texts: () => replies().map(({ shown }) => shown),
      text: () =>
        replies()
          .map(({ shown }) => shown)
          .join('\n'),
      shown: (wanted) => find(({ shown, streaming }) => matches(shown, wanted) && !streaming, wanted),
      showing: (wanted) => find(({ shown }) => matches(shown, wanted), wanted),
      card,
      click: async (label, user = 'dev') => fake.click(await card(label), label, { user: ids[user] }),
      say: (text, options = {}) => say(text, { channel, thread: id, ...options }),
      mention: (text, options = {}) => say(`${chat.mention} ${text}`, { channel, thread: id, ...options }),
    };
  }

  const t = {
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
