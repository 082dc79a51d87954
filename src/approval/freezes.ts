// The freezes that hold for a call.

import { messageOf } from '../config/errors.ts';
import { WEEK_MS } from '../config/freezes.ts';
import { freezePeriods, isOn } from '../policy/freezes.ts';
import type { Call } from '../session/calls.ts';
import { cleanUpOf } from '../session/clean-up.ts';
import type { FreezePeriod } from '../session/events.ts';
import type { State } from '../session/state.ts';
import { readFreezes } from '../store/freezes.ts';
import type { ApprovalContext } from './context.ts';
import { editorsOf } from './requesters.ts';

type FreezeContext = Pick<ApprovalContext, 'config' | 'database' | 'clock'>;

/** The database failed, and may not the next time. */
export class UnreadFreezes extends Error {}

/** Read afresh each time, since another replica may have started one. */
export async function readPeriods({ config: { freezes }, database, clock }: FreezeContext): Promise<FreezePeriod[]> {
  const byHand = Object.keys(freezes).filter((name) => freezes[name]?.by);
  const started = await readFreezes(database.db, byHand).catch((cause) => {
    throw new UnreadFreezes(`The freezes could not be read: ${messageOf(cause)}`);
  });
  return freezePeriods(freezes, started, clock.now());
}

/** A run that had written before a freeze began may still undo, and run its `finally`. */
export async function periodsOn(context: FreezeContext, state: State, call?: Call): Promise<FreezePeriod[]> {
  const periods = await readPeriods(context);
  const wroteAt = firstWriteBeforeCleanUp(state, call) ?? Infinity;
  return periods.filter((one) => isOn(one, context.clock.now()) && one.since <= wroteAt);
}

export const freezesOn = async (context: FreezeContext, state: State, call?: Call): Promise<string[]> =>
  (await periodsOn(context, state, call)).map(({ name }) => name);

function firstWriteBeforeCleanUp(state: State, call: Call | undefined): number | undefined {
  const cleanUp = cleanUpOf(state, call);
  // An edit makes it a call of someone's own choosing.
  if (call && editorsOf(state, call).length > 0) return undefined;
  return cleanUp && state.agents[cleanUp.agent]?.execution.firstWriteAt;
}

/** The first of these freezes to begin before a card expires, or within a week if it never does. */
export function comingFreeze({ config }: FreezeContext, names: string[] = [], now: number, expiresAt = now + WEEK_MS) {
  return freezePeriods(config.freezes, [], now).find(
    ({ name, since }) => names.includes(name) && since > now && since < expiresAt,
  );
}
