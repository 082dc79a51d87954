import { createManualClock } from '../../src/common/manual-clock.ts';

export const createFakeClock = (start = Date.now()) => createManualClock(start);

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
