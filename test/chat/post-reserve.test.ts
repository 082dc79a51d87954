import { expect, test } from 'vitest';
import { createPostReserve } from '../../src/chat/draw/post-reserve.ts';

test('a status waits for a burst to end, and gets only the posts that no run will need', () => {
  const reserve = createPostReserve(60);
  const leave = Array.from({ length: 25 }, () => reserve.enter('C1', 0));
  expect([reserve.hasRoomForStatus('C1', 100), reserve.hasRoomForStatus('C2', 100)]).toEqual([false, true]);
  let statuses = 0;
  for (; reserve.hasRoomForStatus('C1', 4000); statuses++) reserve.posted('C1', 4000);
  expect(statuses).toBe(10);
  leave[0]();
  expect(reserve.hasRoomForStatus('C1', 4000)).toBe(true);
});
