import { expect, test } from 'vitest';
import { sharingOneLimit, withTimeLimit } from '../../src/common/event-loop.ts';

test('work that outlasts a shared limit is judged by its own limits, and refused in their words', () => {
  const limited = (work) => () => sharingOneLimit(() => withTimeLimit(200, 'Its own limit.', work));
  const endless = () => {
    for (;;);
  };
  expect(limited(() => 7)()).toBe(7);
  expect(limited(endless)).toThrow('Its own limit.');
});
