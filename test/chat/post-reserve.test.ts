import { expect, test } from 'vitest';
import { createPostReserve } from '../../src/chat/draw/post-reserve.ts';

/** So many runs, all begun at time 0 in one channel. */
function crowd(count) {
  const reserve = createPostReserve(60);
  const runs = Array.from({ length: count }, (_, index) => reserve.reservationOf('C1', `t${index}`));
  for (const run of runs) run.hold(0, false);
  return { reserve, runs };
}

test('a status waits for a burst to end, and gets only the posts that no run will need', () => {
  const { reserve, runs } = crowd(25);
  expect([runs[0].takeStatus(100), reserve.reservationOf('C2', 'other').takeStatus(100)]).toEqual([false, true]);
  // None of them has been sent yet.
  expect(runs.filter((run) => run.takeStatus(4000))).toHaveLength(10);
  for (let index = 0; index < 10; index++) reserve.posted('C1', 4000, `t${index}`);
  expect(runs[10].takeStatus(4000)).toBe(false);
  runs[24].release();
  expect(runs.slice(10, 24).filter((run) => run.takeStatus(4000))).toHaveLength(2);
});

test('a run that waits for a person keeps its posts for a minute, also once its worker has ended', () => {
  const { runs } = crowd(50);
  const [going, ...others] = runs;
  for (const run of others) run.hold(10_000, true);
  for (const run of others) run.leave();
  expect([going.takeStatus(69_000), going.takeStatus(70_000)]).toEqual([false, true]);
});

test('a run whose worker ends while it is going keeps nothing', () => {
  const [going, ...others] = crowd(50).runs;
  for (const run of others) run.leave();
  expect(going.takeStatus(100)).toBe(true);
});
