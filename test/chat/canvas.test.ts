import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { createCanvas } from '../../src/chat/draw/canvas.ts';

const MINUTE = 60_000;

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** A canvas on a platform that fails each post for which `fails` says so. */
function start(fails, options = {}) {
  const posted = [];
  const abandoned = [];
  const canvas = createCanvas({
    adapter: {
      async post(_, { markdown }) {
        if (fails(markdown)) throw new Error('503');
        return `${posted.push(markdown)}`;
      },
    },
    stage: { thread: { id: 's', thread: 't' }, confirm: async () => {}, save: async () => {}, changed() {} },
    traffic: { delay: () => 0 },
    sheet: { items: [] },
    onError: () => false,
    onDrawn() {},
    report: ({ key }, _, fate) => fate === 'abandoned' && abandoned.push(key),
  });
  for (const markdown of ['one', 'two']) canvas.set(markdown, { markdown }, options);
  canvas.start();
  return { canvas, posted, abandoned };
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
  const { canvas, posted, abandoned } = start((text) => text === 'one');
  await vi.advanceTimersByTimeAsync(29 * MINUTE);
  expect(posted).toEqual([]);
  await vi.advanceTimersByTimeAsync(2 * MINUTE);
  expect([posted, abandoned]).toEqual([['two'], []]);
  await vi.advanceTimersByTimeAsync(24 * 60 * MINUTE);
  expect([abandoned, canvas.idle()]).toEqual([['one'], true]);
});

test('a post that can wait is not passed while it is in doubt', async () => {
  const fails = vi.fn().mockReturnValueOnce(true);
  const { posted } = start(fails, { pace: 'stream' });
  await vi.advanceTimersByTimeAsync(MINUTE);
  expect(posted).toEqual(['one', 'two']);
});
