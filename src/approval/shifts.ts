// A group's tool is asked as a vote is cast, and what it said then stays good when the shift changes.

import { type Groups, type ToolGroup, toolGroupNamed } from '../config/groups.ts';
import type { Vote } from '../session/events.ts';
import { sha256 } from '../session/session.ts';

/** Changes when the group comes to be read in another way. */
export const sourceHashOf = ({ tool, args, members }: ToolGroup): string =>
  sha256(JSON.stringify([tool, args, members])).slice(0, 12);

/** Those of a vote's shifts whose groups are still read as they were. */
export const shiftsStillGood = (groups: Groups, { shifts = {} }: Vote): Record<string, string> =>
  Object.fromEntries(
    Object.entries(shifts).filter(([name, hash]) => {
      const group = toolGroupNamed(groups, name);
      return group && sourceHashOf(group) === hash;
    }),
  );

/** For a vote, which has the field only where a tool named its voter. */
export const withShifts = (shifts: Record<string, string>): Pick<Vote, 'shifts'> => ({
  shifts: Object.keys(shifts).length > 0 ? shifts : undefined,
});
