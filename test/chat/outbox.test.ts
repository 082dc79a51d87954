import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { createOutbox } from '../../src/chat/draw/outbox.ts';
import { systemClock } from '../../src/common/clock.ts';

const MINUTE = 60_000;

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** An outbox on a platform that fails each post for which `fails` says so. */
function start(fails, options = {}) {
  const posted = [];
  const abandoned = [];
  const outbox = createOutbox({
    clock: systemClock,
    adapter: {
      async post(_, { markdown }) {
        if (fails(markdown)) throw new Error('503');
        return `${posted.push(markdown)}`;
      },
    },
    deps: { thread: { id: 's', thread: 't' }, confirm: async () => {}, save: async () => {}, changed() {} },
    rateLimiter: { delay: () => 0, posted() {} },
    stored: { items: [] },
    onError: () => false,
    onDrawn() {},
    report: ({ key }, _, fate) => fate === 'abandoned' && abandoned.push(key),
  });
  for (const markdown of ['one', 'two']) outbox.set(markdown, { markdown }, options);
  outbox.start();
  return { outbox, posted, abandoned };
}

test('an outage of hours loses no message', async () => {
  let away = true;
  const { posted } = start(() => away);
  await vi.advanceTimersByTimeAsync(180 * MINUTE);
  away = false;
  await vi.advanceTimersByTimeAsync(MINUTE);
  expect(posted.toSorted()).toEqual(['one', 'two']);
});

test('a message that always fails holds back the rest for half an hour, and is given up after a day', async () => {
  const { outbox, posted, abandoned } = start((text) => text === 'one');
  await vi.advanceTimersByTimeAsync(29 * MINUTE);
  expect(posted).toEqual([]);
  await vi.advanceTimersByTimeAsync(2 * MINUTE);
  expect([posted, abandoned]).toEqual([['two'], []]);
  await vi.advanceTimersByTimeAsync(24 * 60 * MINUTE);
  expect([abandoned, outbox.idle()]).toEqual([['one'], true]);
});

test('a post that can wait is not passed while it is in doubt', async () => {
  const fails = vi.fn().mockReturnValueOnce(true);
  const { posted } = start(fails, { pace: 'stream' });
  await vi.advanceTimersByTimeAsync(MINUTE);
  expect(posted).toEqual(['one', 'two']);
});
