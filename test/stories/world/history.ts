// Questions about a story's history, which the oracle and the people in the story both ask.

/** Each begins a new run of the runbook. */
const STARTS = ['ask', 'Retry', 'It took effect', 'Run again…', 'Try clean-up again'];

export const APPROVALS = ['Approve', 'Approve without a preview…'];

/** What one runbook did, and what was done in its thread, less the presses that Skein refused. */
export const historyOf = ({ history }, runbook) =>
  history.filter((entry) => entry.runbook === runbook && !entry.refused);

/** All of `entries` if there is no `entry`. */
export const since = (entry, entries) => entries.slice(entries.indexOf(entry) + 1);

export const ofKind = (entries, ...kinds) => entries.filter(({ kind }) => kinds.includes(kind));
export const has = (entries, ...kinds) => entries.some(({ kind }) => kinds.includes(kind));

export const startsOf = (entries) => ofKind(entries, ...STARTS);
export const latestRun = (entries) => since(startsOf(entries).at(-1), entries);

export const writesOf = (entries, verb, target = undefined) =>
  entries.filter((entry) => entry.kind === 'write' && entry.verb === verb && (!target || entry.target === target));

export const isCleanUp = ({ verb }) => verb === 'undo' || verb === 'revoke';

/**
 * Whether Skein may have missed the answer to a write. That is so for the one that was held for a Stop or a kill, and
 * for any that may have been under way beside it. A kill does not lose the answer to a task.
 */
export function isInDoubt({ shapes }, write) {
  const { held } = write.move;
  if (!held || (held === write && write.isTask && write.move.wasKilled)) return false;
  return held === write || held.kind !== 'write' || held.runbook !== write.runbook || shapes[write.runbook].atOnce > 1;
}

/** The sendings of a target's step since it was last undone. */
export function sendingsOf(entries, target) {
  const undone = writesOf(entries, 'undo', target).findLast(({ applied }) => applied);
  return writesOf(since(undone, entries), 'set', target);
}

/** Whether the step has changed its target, and has not been undone. */
export const stands = (entries, target) => sendingsOf(entries, target).some(({ applied }) => applied);

/** Whether it stands, and Skein must know that. */
export const surelyStands = (world, entries, target) =>
  sendingsOf(entries, target).some((write) => write.applied && !isInDoubt(world, write)) &&
  !writesOf(entries, 'undo', target).some((write) => isInDoubt(world, write)) &&
  !isInDoubt(world, sendingsOf(entries, target).at(-1));

/** The presses of one call's own card. A plan is no call's own card. */
export const pressesFor = (entries, id, ...labels) => ofKind(entries, ...labels).filter(({ card }) => card?.id === id);

/** Whether the last look at a target found it well. Nothing, if there was none. */
export const isHealthy = (entries, target) =>
  ofKind(entries, 'health check').findLast((one) => one.target === target)?.healthy;

/** Whether a failed check fails its iteration. */
export const hasStrictCheck = ({ check }) => check === 'assert' || check === 'poll';

/** Whether something outside Skein may have kept a call from being sent, since `entry`. */
export const wasHindered = ({ history }, entry) =>
  has(since(entry, history), 'servers go away', 'failed look-up') || Boolean(entry.move.held);

/** The grants that no revoke has followed. */
export const openDoors = (own) =>
  writesOf(own, 'grant').filter(
    (grant) => grant.applied && !writesOf(since(grant, own), 'revoke', grant.target).some(({ applied }) => applied),
  );
