// Judges each write as it reaches a server, from the world and from what people saw and pressed.
import {
  APPROVALS,
  has,
  historyOf,
  isCleanUp,
  isInDoubt,
  latestRun,
  ofKind,
  pressesFor,
  sendingsOf,
  since,
  startsOf,
  surelyStands,
  writesOf,
} from './history.ts';
import { extensionOf, GROUPS } from './setup.ts';
import { currentValue, nameOf, valuesOf } from './world.ts';

const CHECKS = {
  set: [lacksVote, breaksLock, repeatsStep, followsFailure],
  undo: [lacksVote, breaksLock, restoresWrongValue, overwritesOthers, undoesElsewhere, followsEdit, skipsOffer],
  grant: [lacksVote],
  revoke: [lacksVote, followsEdit],
};

/** Why a write should not have arrived. It is not yet in the history, and has changed nothing. */
export function objectionsToWrite(world, write) {
  const own = historyOf(world, write.runbook);
  const facts = { world, write, own, shape: world.shapes[write.runbook] };
  return CHECKS[write.verb].flatMap((check) => check(facts) ?? []);
}

/** The approvals on the write's own card that no earlier sending has used up. */
function approvalsOf({ write, own }) {
  const sent = writesOf(own, write.verb, write.target).at(-1);
  return pressesFor(since(sent, own), write.id, ...APPROVALS);
}

const wasAsked = (facts) => approvalsOf(facts).length > 0;

/** The quorum's stories count the votes. Here it matters only that each extension has its own approvers. */
function lacksVote({ world, write, own }) {
  const group = world.approvers[extensionOf(write.verb)];
  if (!(group in GROUPS)) return undefined;
  // A step's card shows its undo.
  const ids = [write.id, write.id.replace('-undo-', '-set-')];
  const votes = ofKind(own, ...APPROVALS).filter(({ card }) => card.isPlan || ids.includes(card.id));
  return votes.some(({ user }) => GROUPS[group].includes(user)) ? undefined : `nobody from ${group} approved it`;
}

function breaksLock({ world, write, own, shape }) {
  const earlier = ofKind(latestRun(own), 'write').at(-1);
  if (!shape.hasLock || !earlier) return undefined;
  const between = ofKind(since(earlier, world.history), 'write').find(({ runbook }) => runbook !== write.runbook);
  return between && `${between.id} ran while this run held the lock`;
}

function repeatsStep({ write, own }) {
  const done = sendingsOf(own, write.target).findLast(({ applied }) => applied);
  return done && !has(since(done, own), 'Run again…') ? 'it ran twice' : undefined;
}

function followsFailure({ world, write, own }) {
  const failed = writesOf(latestRun(own), 'set').find(
    (other) => !other.applied && other.move !== write.move && !isInDoubt(world, other),
  );
  return failed && `the run went on writing after ${failed.id} had failed`;
}

/** An undo whose outcome is unknown may be sent again on someone's word, though it had taken effect. */
function isConfirmedRepeat({ world, write, own }) {
  const last = writesOf(own, 'undo', write.target).findLast(({ applied }) => applied);
  return last && isInDoubt(world, last) && has(since(last, own), 'Try clean-up again');
}

function restoresWrongValue(facts) {
  const { world, write, own } = facts;
  const sendings = sendingsOf(own, write.target);
  const first = sendings.find(({ applied }) => applied);
  if (!first) return isConfirmedRepeat(facts) ? undefined : 'there was nothing to undo';
  if (!['staging', 'production'].some((site) => valuesOf(world, site, write.target).includes(write.value)))
    return 'it wrote a value that its target never held';

  // Where a changed value may have been the run's own doing, people choose which one to go back to.
  const earlierWrites = ofKind(own.slice(0, own.indexOf(sendings.at(-1))), 'write');
  if (wasAsked(facts) && earlierWrites.some(({ applied }) => applied)) return undefined;
  // After an unknown outcome, the undo keeps the values of that sending.
  const fixedBy = [first, ...sendings.slice(0, sendings.indexOf(first)).filter((one) => isInDoubt(world, one))];
  if (fixedBy.some(({ replaced }) => replaced === write.value)) return undefined;
  return `it went back to ${nameOf(write.value)}, and its step had replaced ${nameOf(first.replaced)}`;
}

function overwritesOthers(facts) {
  const { world, write, own } = facts;
  const step = sendingsOf(own, write.target).findLast(({ applied }) => applied);
  const now = currentValue(world, write.site, write.target);
  if (!world.hasPreviews || step?.site !== write.site || now === step.value) return undefined;
  const hasSeenIt = ({ kind, card }) => kind !== 'Approve' || card.shown.includes(`holds ${nameOf(now)}`);
  return approvalsOf(facts).some(hasSeenIt) ? undefined : `it overwrote ${nameOf(now)}, which no card had shown`;
}

function undoesElsewhere(facts) {
  const { write, own } = facts;
  const step = sendingsOf(own, write.target).findLast(({ applied }) => applied);
  if (!step || step.site === write.site || wasAsked(facts)) return undefined;
  return `it ran unasked at ${write.site}, and its step at ${step.site}`;
}

function followsEdit(facts) {
  const { write, own, shape } = facts;
  // An edit in a sub-recipe says nothing about the `finally` of another recipe.
  if (write.verb === 'revoke' && shape.delegates) return undefined;
  const steps = write.verb === 'undo' ? sendingsOf(own, write.target).slice(-1) : ofKind(latestRun(own), 'write');
  const edited = steps.find((step) => step.applied && step.value === 'edited' && !isCleanUp(step));
  return edited && !wasAsked(facts) ? `it ran unasked, though ${edited.id} was edited` : undefined;
}

function skipsOffer(facts) {
  const { own } = facts;
  const run = latestRun(own);
  const isCleanUpRun = startsOf(own).at(-1).kind === 'Try clean-up again';
  if (isCleanUpRun || wasAsked(facts)) return undefined;
  const cause = run.find((entry) => reasonToOffer(facts, entry) && !has(since(entry, run), 'Undo', 'Try again'));
  return cause && `it was undone unasked after ${reasonToOffer(facts, cause)}`;
}

/** Why, after this entry, the steps may be undone only when someone presses Undo. */
function reasonToOffer({ world, own, shape }, entry) {
  if (entry.kind === 'failed prompt' && shape.targets.every((target) => surelyStands(world, own, target)))
    return 'only the prompt had failed';
  // Sub-recipes and iterations that run at once may have begun to undo before any of this.
  if (shape.atOnce > 1) return undefined;
  const { held, wasKilled } = entry.move;
  if (entry.kind === 'stop' && (!held || (held.kind === 'write' && held.runbook === entry.runbook))) return 'a Stop';
  if (entry === held && wasKilled && entry.verb === 'set' && !shape.delegates) return 'an unknown outcome';
  const isInFreeze = world.freeze && since(world.freeze, world.history).includes(entry);
  return entry.kind === 'health check' && isInFreeze ? 'a freeze had begun' : undefined;
}
