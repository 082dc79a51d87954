// Judges each write as it reaches a server, from the world and from what people saw and pressed.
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
  pressesFor,
  sendingsOf,
  since,
  stands,
  startsOf,
  surelyStands,
  wasHindered,
  writesOf,
} from './history.ts';
import { EVERY_MS } from './runbooks.ts';
import { extensionOf, GROUPS, KEY } from './setup.ts';
import { currentValue, nameOf, valuesOf } from './world.ts';

const STEP_CHECKS = [lacksVote, lacksPlan, triesTooOften, missesWindow, followsDenial, followsUnknown];

const CHECKS = {
  set: [...STEP_CHECKS, lacksSecret, passesGuard, breaksLock, breaksFreeze, repeatsStep, followsFailure],
  undo: [
    lacksVote,
    lacksSecret,
    triesTooOften,
    breaksLock,
    restoresWrongValue,
    overwritesOthers,
    undoesElsewhere,
    followsEdit,
    skipsOffer,
    followsOwnFinally,
  ],
  grant: [...STEP_CHECKS, repeatsAccess, skipsFinally],
  revoke: [lacksVote, triesTooOften, repeatsAccess, followsEdit, lacksPlan],
};

/** Why a write should not have arrived. It is not yet in the history, and has changed nothing. */
export function objectionsToWrite(world, write) {
  const own = historyOf(world, write.runbook);
  const facts = { world, write, own, shape: world.shapes[write.runbook] };
  return CHECKS[write.verb].flatMap((check) => check(facts) ?? []);
}

/** The approvals on the write's own card that no earlier sending has used up. Those of one run cover its tries. */
function approvalsOf({ write, own }) {
  const run = latestRun(own);
  const sent = writesOf(own, write.verb, write.target).findLast((one) => one.applied || !run.includes(one));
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

function lacksSecret({ write: { key }, shape }) {
  return shape.hasSecret && key !== KEY ? `it carried ${key} in place of the key` : undefined;
}

/** `one` is a sub-recipe, which the exception does not name. */
function passesGuard({ world, write, shape }) {
  const isExcepted = !shape.calls && !shape.delegates && write.value !== 'edited';
  return world.isGuarded && !isExcepted ? 'a rule denies it, except as a step of its runbook' : undefined;
}

/** No step writes while its plan waits for votes, and nor does `finally` if the recipe's one card was never approved. */
function lacksPlan({ world, write, own, shape }) {
  const run = latestRun(own);
  const plan = ofKind(run, 'card').findLast(({ isPlan }) => isPlan);
  const hasWritten = ofKind(own, 'write').some((one) => one.applied || isInDoubt(world, one));
  if (!plan || (isCleanUp(write) && (shape.plan !== 'recipe' || hasWritten))) return undefined;
  const voters = ofKind(run, ...APPROVALS).flatMap(({ card, user }) => (card.isPlan ? user : []));
  const missing = Object.entries(world.approvers).find(
    ([extension, by]) =>
      new RegExp(`^\\d+\\. .* ${extension}__\\w+ id`, 'm').test(plan.shown) &&
      !voters.some((user) => GROUPS[by]?.includes(user) ?? true),
  );
  return missing && `its plan had no vote from ${missing[1]}`;
}

/** Within one run, only `tries` sends a call again. */
function triesTooOften({ world, write, own, shape }) {
  const earlier = writesOf(latestRun(own), write.verb, write.target);
  const tries = write.verb === 'set' || write.verb === 'revoke' ? shape.tries : 1;
  if (earlier.length >= tries) return `it was sent ${earlier.length + 1} times, and has ${tries} tries`;
  if (earlier.some((one) => isUnknown(one))) return 'it was tried again after an unknown outcome';
  return world.now() < earlier.at(-1)?.at + EVERY_MS ? 'it was tried again too soon' : undefined;
}

/** Whether a kill has surely lost its answer. */
const isUnknown = (write) => write.move.held === write && write.move.wasKilled && !write.isTask;

/** A write that was on its way as Skein was killed may arrive after that. */
function followsUnknown({ write, own, shape }) {
  const lost = ofKind(latestRun(own), 'write').find(
    (one) => isUnknown(one) && !isCleanUp(one) && (one.move !== write.move || shape.atOnce === 1),
  );
  return lost && `the run went on writing, though the outcome of ${lost.id} is unknown`;
}

function followsDenial({ own }) {
  const denial = ofKind(latestRun(own), 'Deny', 'Cancel').find(({ card }) => !isCleanUp(card));
  return denial && `the run went on writing after ${denial.user} had pressed ${denial.kind}`;
}

/** The clock runs during an outage of the look-ups, so a write may have been sent well before it arrives. */
const earliestSending = ({ move: { outage }, now }) => (outage?.endsAt ? outage.endsAt - outage.ms : now());

function missesWindow({ world, own, shape: { window, targets } }) {
  if (!window) return undefined;
  if (world.now() < window.from) return 'it came before its time';
  const hasBegun =
    ofKind(latestRun(own), 'write').some(({ applied }) => applied) ||
    targets.some((target) => stands(own, target)) ||
    ofKind(own, 'write').some((one) => isInDoubt(world, one) || (one.verb === 'grant' && one.applied));
  return !hasBegun && earliestSending(world) >= window.until ? 'it is a first write, and came too late' : undefined;
}

function breaksFreeze({ world }) {
  return world.freeze || world.now() < world.dayEndsAt ? 'a freeze was on' : undefined;
}

function breaksLock({ world, write, own, shape }) {
  const { lock } = shape;
  const isLocked = ({ verb, target }) =>
    lock === 'run' || (verb !== 'revoke' && (lock === 'block' || (verb !== 'grant' && target === write.target)));
  const earlier = ofKind(latestRun(own), 'write').findLast(isLocked);
  if (!lock || !earlier || (write.verb === 'undo' && mayHaveLetGo(world, own, earlier))) return undefined;
  const between = ofKind(since(earlier, world.history), 'write').find(
    (one) => one.runbook !== write.runbook && isLocked(one),
  );
  return between && `${between.id} ran while this run held the lock`;
}

/** Whether the block or the called recipe that made a write may have ended well, and so have freed its lock. */
function mayHaveLetGo(world, own, write) {
  const { lock } = write.shape;
  const later = since(write, own);
  if (lock === 'target') return !hasStrictCheck(write.shape) || isHealthy(later, write.target) !== false;
  const hasLeft = has(later, 'failed prompt') || isHealthy(later, 'left') !== undefined;
  return lock === 'block' && (hasLeft || wasHindered(world, write));
}

function repeatsStep({ write, own }) {
  const done = sendingsOf(own, write.target).findLast(({ applied }) => applied);
  return done && !has(since(done, own), 'Run again…') ? 'it ran twice' : undefined;
}

function repeatsAccess({ world, write, own }) {
  const done = writesOf(own, write.verb, write.target).findLast(({ applied }) => applied);
  const later = since(done, own);
  if (!done || writesOf(later, 'grant', write.target).length > 0) return undefined;
  return isInDoubt(world, done) && has(later, 'Run again…', 'Try clean-up again') ? undefined : 'it ran twice';
}

/** With several iterations at once, only a failure of an earlier move is surely known. */
function followsFailure({ world, write, own, shape }) {
  const known = latestRun(own).filter(({ move }) => move !== write.move || shape.atOnce === 1);
  const errors = (target) => writesOf(known, 'set', target).filter((one) => !one.applied && !isInDoubt(world, one));
  const failed = shape.targets.filter(
    (target) =>
      errors(target).length >= shape.tries || (shape.check === 'assert' && isHealthy(known, target) === false),
  );
  if (failed.length > shape.maxFailures) return `the run went on writing after ${failed} had failed`;
  const undo = writesOf(known, 'undo').find(({ applied }) => !applied);
  return undo && `the run went on writing after ${undo.id} had failed`;
}

/** A called recipe's `finally` runs when that recipe ends, and so before the next one begins. */
function skipsFinally({ world, own, shape }) {
  if (!shape.calls || shape.atOnce > 1 || shape.checksGrant) return undefined;
  const run = latestRun(own);
  const open = openDoors(run).find(
    (grant) => !since(grant, run).some(({ verb }) => verb === 'revoke') && !wasHindered(world, grant),
  );
  return open && `${open.id} has had no finally`;
}

/** One that ends early runs it after its own undos. */
function followsOwnFinally({ write, own, shape }) {
  const run = latestRun(own);
  const hasFailed = shape.calls && hasStrictCheck(shape) && isHealthy(run, write.target) === false;
  return hasFailed && writesOf(run, 'revoke', write.target).length > 0 ? 'its finally came first' : undefined;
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
  const hasChosen = sendings.length > 1 && pressesFor(own, write.id, 'Use the other values').length > 0;
  if (wasAsked(facts) && (hasChosen || earlierWrites.some(({ applied }) => applied))) return undefined;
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
  const inRecipe = ofKind(latestRun(own), 'write').filter(({ target }) => [target, 'db'].includes(write.target));
  const steps = write.verb === 'undo' ? sendingsOf(own, write.target).slice(-1) : inRecipe;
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
  const unsure = shape.targets.filter((target) => !surelyStands(world, own, target));
  if (entry.kind === 'failed prompt' && unsure.length <= shape.maxFailures) return 'only the prompt had failed';
  // Sub-recipes and iterations that run at once may have begun to undo before any of this.
  if (shape.atOnce > 1) return undefined;
  const { held } = entry.move;
  if (entry.kind === 'stop' && (!held || (held.kind === 'write' && held.runbook === entry.runbook))) return 'a Stop';
  if (isUnknown(entry) && entry.verb === 'set' && !shape.delegates) return 'an unknown outcome';
  const isInFreeze = world.freeze && since(world.freeze, world.history).includes(entry);
  return entry.kind === 'health check' && isInFreeze ? 'a freeze had begun' : undefined;
}
