import { expect, onTestFinished, test, vi } from 'vitest';
import { prepare } from './harness.ts';

const TICK_MS = 30_000;

test('a read that failed is tried again, and only then does the mark of what was heard move on', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const { discord, create } = await prepare({ heartbeatMs: 3_600_000 });
  const { adapter, host, received } = create();
  host.missed.mockResolvedValue({ since: Date.now() - 1000, conversations: [] });
  discord.seed({ text: 'missed' });
  // A start reads twice: for the session, and for its server.
  discord.fail('list_messages', { drop: 'before' });
  discord.fail('list_messages', { drop: 'before' });
  await adapter.start(host);
  expect(host.message).not.toHaveBeenCalled();

  vi.advanceTimersByTime(TICK_MS);
  expect(await received('message')).toMatchObject([{ text: 'missed', late: true }]);
  expect(host.heardUntil).not.toHaveBeenCalled();

  vi.advanceTimersByTime(TICK_MS);
  const [time] = await received('heardUntil');
  expect(time).toBeLessThan(Date.now() - 100_000);
});

test('it reads back over several pages, oldest first, and no further than the mark', async () => {
  const { discord, create } = await prepare();
  const { adapter, host, received } = create();
  discord.seed({ text: 'heard' });
  const since = Date.now() + 1;
  await expect.poll(Date.now).toBeGreaterThan(since);
  const texts = Array.from({ length: 230 }, (_, index) => `message ${index}`);
  for (const text of texts) discord.seed({ text });
  host.missed.mockResolvedValue({ since, conversations: [] });
  await adapter.start(host);
  expect((await received('message')).map(({ text }) => text)).toEqual(texts);
});
