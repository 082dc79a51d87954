// Judges how a run has ended: what its thread claims, and what it has left behind.
import {
  APPROVALS,
  has,
  hasStrictCheck,
  historyOf,
  isCleanUp,
  isHealthy,
  isInDoubt,
  latestRun,
  ofKind,
  openDoors,
  since,
  stands,
  startsOf,
  surelyStands,
  wasHindered,
  writesOf,
} from './history.ts';
import { mayCallOff } from './press-oracle.ts';

const CHECKS = [
  falseClaims,
  falseSuccess,
  hiddenFailures,
  wrongItemsGivenUp,
  falseGoingOn,
  falseDoubt,
  falseTime,
  falseLock,
  falseGuard,
  wrongNote,
  leftChanges,
  untriedUndo,
  leftAccess,
  ignoredApproval,
  cancelledCleanUp,
  lostToLookUp,
  staleLeftovers,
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

const revokeOf = (door) => (door === 'db' ? 'revoke' : `revoke (${door})`);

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
    !(claim.verb === 'Finally' && openDoors(own).some(({ target }) => claim.steps.includes(revokeOf(target))));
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
  const unchanged = shape.targets.filter((target) => !stands(own, target));
  if (unchanged.length > (hasPassed ? 0 : shape.maxFailures))
    return `it ended as ${ending}, and ${unchanged} is not changed`;
  if (shape.hasLastCheck && !isHealthy(own, 'all')) return `it ended as ${ending}, and its last check never held`;
  const mustHold = hasPassed ? shape.check !== 'none' : hasStrictCheck(shape);
  return shape.targets
    .filter((target) => mustHold && stands(own, target) && !isHealthy(own, target))
    .map((target) => `it ended as ${ending} with ${target} changed, whose check never held`);
}

/** The items that a loop has given up are those whose targets are unchanged, and each is named with its error. */
function wrongItemsGivenUp({ shape, own, recent, ending, messages }) {
  if (shape.maxFailures === 0 || !['finished', 'passed'].includes(ending) || has(recent, 'Try clean-up again'))
    return undefined;
  const text = endingText(messages);
  const unchanged = shape.targets.filter((target) => !stands(own, target));
  if (!text.includes(`given_up: [${unchanged.join(' ')}]`)) return `its outputs do not give up just [${unchanged}]`;
  return unchanged
    .filter((target) => !new RegExp(`^\\w+ \\(${target}\\).*: \\S`, 'm').test(text))
    .map((target) => `it does not say why ${target} was given up`);
}

/** With one failure, the loop has either stopped at it or gone on. */
function falseGoingOn({ shape, messages }) {
  const text = endingText(messages);
  const saysBoth = text.includes('The loop stopped') && text.includes('1 step failed, and the run went on');
  return saysBoth && !shape.delegates ? 'it says that the loop stopped, and that the run went on' : undefined;
}

/** Skein knows how each write has ended, unless a Stop or a kill came in between. It fetches the result of a task. */
function falseDoubt({ world, shape, own, messages }) {
  const [unknown = ''] = endingText(messages).match(/^Outcome unknown: .*$/m) ?? [];
  const writes = (target) => [...writesOf(own, 'set', target), ...writesOf(own, 'undo', target)];
  return shape.targets
    .filter((target) => unknown.includes(`set (${target})`) && writes(target).length > 0)
    .filter((target) => !writes(target).some((write) => isInDoubt(world, write)))
    .filter(
      () =>
        !has(world.history, 'servers go away') && (shape.atOnce === 1 || !world.history.some(({ move }) => move.held)),
    )
    .map((target) => `it does not know what became of ${target}, and it could`);
}

function falseTime({ world, shape: { window }, own, messages }) {
  const text = messages.map(({ shown }) => shown).join('\n');
  const isMissed = text.includes('no write had succeeded');
  if ((isMissed || text.includes('is past')) && world.now() < window.until) return 'it says that its time is past';
  if (text.includes('Not by day.') && window?.from >= world.dayEndsAt)
    return 'a freeze that ends before its time denied it';
  const sent = ofKind(latestRun(own), 'write').find((write) => write.applied && !isCleanUp(write));
  return isMissed && sent ? `it says that no write had succeeded, and ${sent.id} had` : undefined;
}

/** The lock of a block or a called recipe is free once the run has gone on to its later steps. */
function falseLock({ world, runbook, shape, messages }) {
  if (shape.lock === 'run' || !messages.some(({ shown }) => /lock "[\w-]+" is held/.test(shown))) return undefined;
  const last = historyOf(world, runbook === 'alpha' ? 'beta' : 'alpha').at(-1);
  const hasLeft = last?.target === 'left' && last.healthy && last.move !== world.move;
  return hasLeft && !wasHindered(world, last) ? 'it was kept out by a run that had left its block' : undefined;
}

function hiddenFailures({ shape, own, recent, ending, messages }) {
  if (ending !== 'finished' || shape.check !== 'tolerant poll' || shape.delegates) return undefined;
  const text = endingText(messages).replace(CLAIM, '');
  return shape.targets
    .filter((target) => ofKind(recent, 'health check').some((check) => check.target === target))
    .filter((target) => !isHealthy(own, target) && !new RegExp(`\\b${target}\\b`).test(text))
    .map((target) => `it does not say that the check of ${target} failed`);
}

function falseGuard({ shape, own, messages }) {
  const isExcepted = !shape.calls && !shape.delegates && !has(own, 'Edit');
  const wasDenied = messages.some(({ shown }) => shown.includes('Use a runbook.'));
  return isExcepted && wasDenied ? 'a rule denied a step that it makes an exception for' : undefined;
}

/** The note of `finally` is posted once, and says how the run has ended. */
function wrongNote(facts) {
  const { shape, recent, ending, messages } = facts;
  const notes = messages.flatMap(({ shown }) => shown.match(/^A note of its ending: (\w+)\./m)?.[1] ?? []);
  if (notes.length > 1) return 'its note was posted twice';
  if (notes.length === 1) return needsAttention(facts) || notes[0] === ending ? undefined : `its note says ${notes[0]}`;
  const isDue = shape.hasNote && has(recent, 'write') && !has(recent, 'Skip clean-up…', 'Try clean-up again');
  return isDue ? 'its note was not posted' : undefined;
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
  const { world, shape, own, recent, messages } = facts;
  const step = writesOf(recent, 'set').findLast(({ target }) => surelyStands(world, own, target));
  if (!needsAttention(facts) || shape.delegates || !step || wasHindered(world, step)) return undefined;
  if (ofKind(recent, 'Skip clean-up…').some(({ isEntitled }) => isEntitled)) return undefined;
  if (shape.lock !== 'run' && /^The undo stopped.* is held by/m.test(endingText(messages))) return undefined;
  const wasTried = writesOf(since(step, own), 'undo').length > 0 || has(since(step, world.history), 'question');
  // Where the steps succeeded, it is `finally` that needs the attention.
  const mayHaveSucceeded =
    shape.grants !== 'never' && shape.targets.filter((target) => !stands(own, target)).length <= shape.maxFailures;
  return wasTried || mayHaveSucceeded
    ? undefined
    : `nothing stood in the way of undoing ${step.id}, and it was not tried`;
}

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

function staleLeftovers({ messages }) {
  const isStale = ({ shown }) => shown.startsWith('The clean-up is done') && shown.includes('Still to ');
  return messages.some(isStale) ? 'it says that its clean-up is done, and that some is still to do' : undefined;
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
