// Judges how a run has ended: what its thread claims, and what it has left behind.
import {
  APPROVALS,
  has,
  historyOf,
  isCleanUp,
  isInDoubt,
  ofKind,
  since,
  stands,
  startsOf,
  surelyStands,
  writesOf,
} from './history.ts';
import { mayCallOff } from './press-oracle.ts';

const CHECKS = [
  falseClaims,
  falseSuccess,
  hiddenFailures,
  leftChanges,
  untriedUndo,
  leftAccess,
  ignoredApproval,
  cancelledCleanUp,
  lostToLookUp,
  falseAlarm,
];

/**
 * `ending` is that of the `run_ended` event, and `messages` are those that the thread has gained since the last ending
 * that was judged.
 */
export function objectionsToEnding(world, { runbook, ending, messages }) {
  const own = historyOf(world, runbook);
  const recent = since(ofKind(own, 'ending').at(-1), own);
  const facts = { world, runbook, shape: world.shapes[runbook], own, recent, ending, messages };
  return CHECKS.flatMap((check) => check(facts) ?? []);
}

const needsAttention = ({ ending }) => ending === 'needs_attention';

const CLAIM = /^(Undone|Changed|Changed, and left in place|Finally): (.*)$|^Its steps changed nothing\./gm;

/** The text of the last card that says what became of the steps. The offer to undo is no ending. */
const endingText = (messages) =>
  messages.findLast(({ shown }) => !shown.startsWith('Undo what was done?') && shown.match(CLAIM))?.shown ?? '';

const claimsIn = (messages) =>
  [...endingText(messages).matchAll(CLAIM)].map(([sentence, verb = 'Nothing', steps = '']) => ({
    sentence,
    verb,
    steps,
  }));

const isHealthy = (own, target) => ofKind(own, 'health check').findLast((one) => one.target === target)?.healthy;

/** Whether something outside Skein may have kept a call from being sent, since `entry`. */
const wasHindered = ({ history }, entry) =>
  has(since(entry, history), 'servers go away', 'failed look-up') || Boolean(entry.move.held);

function falseClaims({ world, shape, own, messages }) {
  // A parent's ending names the steps that started its sub-recipes, and not their writes.
  if (shape.delegates) return undefined;
  const claims = claimsIn(messages);
  const isTrueOf = (target, { verb, steps }) => {
    if (verb === 'Nothing') return !surelyStands(world, own, target);
    if (!steps.includes(`set (${target})`)) return true;
    if (verb !== 'Undone') return stands(own, target);
    return !stands(own, target) && writesOf(own, 'undo', target).some(({ applied }) => applied);
  };
  const isTrue = (claim) =>
    shape.targets.every((target) => isTrueOf(target, claim)) &&
    !(claim.verb === 'Finally' && /\brevoke\b/.test(claim.steps) && openDoors(own).length > 0);
  const isNamed = (target) => messages.some(({ shown }) => shown.includes(`set (${target})`));
  const unnamed = shape.targets.filter((target) => surelyStands(world, own, target) && !isNamed(target));
  const hasFailed = claims.some(({ verb }) => verb === 'Undone' || verb === 'Changed, and left in place');
  return [
    ...claims.filter((claim) => !isTrue(claim)).map(({ sentence }) => `it falsely says "${sentence}"`),
    ...(hasFailed ? unnamed.map((target) => `it does not say that ${target} is left changed`) : []),
  ];
}

function falseSuccess({ shape, own, recent, ending, messages }) {
  // A clean-up that is tried again can succeed, whatever became of the steps.
  if (has(recent, 'Try clean-up again')) return undefined;
  const hasPassed = ending === 'passed' || messages.some(({ shown }) => shown.startsWith('Checked and passed'));
  if (!hasPassed && ending !== 'finished') return undefined;
  return shape.targets.flatMap((target) => {
    if (!stands(own, target)) return `it ended as ${ending}, and ${target} is not changed`;
    const hasFailedCheck = shape.check !== 'none' && !isHealthy(own, target);
    return hasPassed && hasFailedCheck ? `it passed, and the check of ${target} never held` : [];
  });
}

function hiddenFailures({ shape, own, recent, ending, messages }) {
  if (ending !== 'finished' || shape.check !== 'tolerant poll' || shape.delegates) return undefined;
  const text = endingText(messages).replace(CLAIM, '');
  return shape.targets
    .filter((target) => ofKind(recent, 'health check').some((check) => check.target === target))
    .filter((target) => !isHealthy(own, target) && !new RegExp(`\\b${target}\\b`).test(text))
    .map((target) => `it does not say that the check of ${target} failed`);
}

/** A run that did not succeed leaves a change behind only on someone's word, or with a call for attention. */
function leftChanges(facts) {
  const { world, shape, own, recent, ending } = facts;
  if (ending === 'finished' || ending === 'passed' || needsAttention(facts) || !has(recent, 'write')) return undefined;
  const wasDenied = ofKind(recent, 'Deny').some(({ card }) => card.verb === 'undo');
  if (wasDenied || has(recent, 'Leave as is', 'Try clean-up again')) return undefined;
  // A sub-recipe that has succeeded is not undone, so only an undo that was tried shows that one was due.
  const isDue = (target) => !shape.delegates || writesOf(recent, 'undo', target).length > 0;
  const left = shape.targets.filter((target) => surelyStands(world, own, target) && isDue(target));
  return left.length > 0 ? `it ended as ${ending} with ${left} not undone, and asks for no attention` : undefined;
}

/** Asking for attention is no way out of an undo that could have run, as when only the requester has left. */
function untriedUndo(facts) {
  const { world, shape, own, recent } = facts;
  const step = writesOf(recent, 'set').findLast(({ target }) => surelyStands(world, own, target));
  if (!needsAttention(facts) || shape.delegates || !step || wasHindered(world, step)) return undefined;
  if (ofKind(recent, 'Skip clean-up…').some(({ isEntitled }) => isEntitled)) return undefined;
  const wasTried = writesOf(since(step, own), 'undo').length > 0 || has(since(step, world.history), 'question');
  // Where the steps succeeded, it is `finally` that needs the attention.
  const mayHaveSucceeded = shape.grants !== 'never' && shape.targets.every((target) => stands(own, target));
  return wasTried || mayHaveSucceeded
    ? undefined
    : `nothing stood in the way of undoing ${step.id}, and it was not tried`;
}

/** The grants that no revoke has followed. */
const openDoors = (own) =>
  writesOf(own, 'grant').filter(
    (grant) => grant.applied && !writesOf(since(grant, own), 'revoke', grant.target).some(({ applied }) => applied),
  );

function leftAccess(facts) {
  const { world, runbook, shape, own, recent, ending } = facts;
  if (!has(recent, 'write')) return undefined;
  const isCalledOff = ({ kind, card, user }) =>
    (kind === 'Skip clean-up…' || (kind === 'Deny' && card.verb === 'revoke')) && mayCallOff(world, runbook, user);
  return openDoors(own).flatMap((grant) => {
    const later = since(grant, own);
    if (later.some(isCalledOff)) return [];
    if (!needsAttention(facts)) return `it ended as ${ending} with ${grant.id} not revoked, and asks for no attention`;
    const wasTried = later.some(({ verb }) => verb === 'revoke');
    // This revoke reads the result of its grant, which Skein may not have.
    const lacksTicket =
      shape.checksGrant && writesOf(own, 'grant').some((one) => !one.applied || isInDoubt(world, one));
    if (wasTried || lacksTicket || wasHindered(world, grant)) return [];
    return `nothing stood in the way of revoking ${grant.id}, and it was not tried`;
  });
}

/** One vote is enough for any card here, so a run that ends on it must have sent the call. */
function ignoredApproval({ world, recent }) {
  if (world.freeze || world.serversAreAway) return undefined;
  const vote = ofKind(recent, ...APPROVALS).findLast(({ card, move }) => move === world.move && isCleanUp(card));
  if (!vote || wasHindered(world, vote)) return undefined;
  const wasSent = ofKind(recent, 'write').some(({ id, move }) => id === vote.card.id && move === world.move);
  return wasSent ? undefined : `${vote.card.id} was approved, and not sent`;
}

function cancelledCleanUp({ recent }) {
  if (has(recent, 'Skip clean-up…')) return undefined;
  return ofKind(recent, 'write')
    .filter((write) => isCleanUp(write) && write.wasCancelled && !write.move.wasKilled)
    .map(({ id }) => `a Stop cancelled ${id}`);
}

/** A look-up that fails makes a call wait. The run may still end on it later, when that wait expires. */
function lostToLookUp({ world, messages }) {
  const isNow = ofKind(world.history, 'failed look-up').some(({ move }) => move === world.move);
  const last = messages.findLast(({ shown }) => /^Step .* could not be looked up/m.test(shown));
  return isNow && last ? 'a look-up that failed ended it' : undefined;
}

function falseAlarm(facts) {
  const { world, shape, own, messages } = facts;
  if (!needsAttention(facts)) return undefined;
  const hasCard = messages.some(({ shown }) => shown.includes('Needs attention'));
  if (!hasCard && startsOf(own).at(-1).kind !== 'Try clean-up again') return 'no card says "Needs attention"';
  const writes = ofKind(own, 'write');
  const isAllWell =
    startsOf(own).length === 1 &&
    !world.history.some(({ kind, move }) => kind === 'servers go away' || move.held) &&
    !shape.targets.some((target) => stands(own, target)) &&
    (shape.grants === 'never' || (shape.grants === 'once' && writesOf(own, 'revoke').length > 0)) &&
    writes.every(({ verb, applied }) => applied || verb === 'set');
  return isAllWell ? 'it asks for attention, and has left nothing' : undefined;
}
