import { formatTime } from '../../config/duration.ts';
import { InputError } from '../../config/errors.ts';
import type { TimeWindow } from '../../session/events.ts';

export const missed = ({ from, until }: TimeWindow): string =>
  `Its time was ${formatTime(from)}, and no write had succeeded by ${formatTime(until)}, so none is sent after that. Run the recipe anew, with another time.`;

export function refuseIfPast(window: TimeWindow, label: string, now: number): void {
  if (now >= window.until)
    throw new InputError(
      `The time for "${label}", ${formatTime(window.from)}, is past. Run the recipe anew, with a later time.`,
    );
}
