import { expect, onTestFinished, vi } from 'vitest';
import { createDiscord } from '../../../adapters/discord/index.ts';
import { ID, startDiscord } from '../../support/discord/index.ts';

export const MENTION = `<@${ID.bot}>`;

let keys = 0;
export const fresh = () => ({ key: `key-${++keys + 1000}`, unsure: false });

export const card = (text, ...buttons) => ({ lines: [[text]], buttons });

/** A promise that the test resolves. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** A fake Discord that must end the test with no violations, and a way to make adapters with recording hosts. */
export async function prepare(options?) {
  const discord = await startDiscord(options);
  const adapters = [];
  onTestFinished(async () => {
    await Promise.all(adapters.map((adapter) => adapter.stop()));
    await discord.close();
    expect(discord.violations).toEqual([]);
  });

  function create({ token = discord.env.DISCORD_TOKEN, shortcuts = [] } = {}) {
    const adapter = createDiscord({ token, apiUrl: discord.env.DISCORD_API_URL });
    adapters.push(adapter);
    const answering = (value?) => vi.fn(async () => value);
    const host = {
      ...{ message: answering(), command: answering(), click: answering(), submit: answering() },
      ...{ shortcuts: answering(shortcuts), completions: answering([]), missed: answering(), heardUntil: answering() },
      log: { debug: vi.fn(), info: vi.fn(), warn: vi.fn(), error: vi.fn() },
    };
    /** Waits until the host's `method` has been called `count` times, and returns what it was given. */
    async function received(method, count = 1) {
      await expect.poll(() => host[method].mock.calls.length).toBeGreaterThanOrEqual(count);
      return host[method].mock.calls.map(([input]) => input);
    }
    return { adapter, host, received };
  }

  async function start(settings?) {
    const bot = create(settings);
    await bot.adapter.start(bot.host);
    return bot;
  }

  async function ephemeral(text) {
    const find = () => discord.ephemerals.findLast(({ shown }) => shown.includes(text));
    await expect.poll(find).toBeDefined();
    return find();
  }

  const placeUnder = (fields = {}) => {
    const { channel, thread } = discord.seed({ text: 'A question', ...fields });
    return { channel, thread };
  };

  return { discord, create, start, ephemeral, placeUnder };
}

export async function running({ shortcuts = [], ...options } = {}) {
  const setup = await prepare(options);
  return { ...setup, ...(await setup.start({ shortcuts })) };
}
