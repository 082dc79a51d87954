// Judges the cards that are shown, and the presses that Skein accepts.
import { APPROVALS, has, historyOf, latestRun, ofKind, since, startsOf } from './history.ts';
import { ADMIN, GROUPS } from './setup.ts';

const CLEAN_UP_LABELS = ['Skip clean-up…', 'Try clean-up again', 'Mark as handled…'];

/** Whether someone answers for a run: an admin, one of its approvers, or a requester who needed nobody else. */
export function mayCallOff(world, runbook, user) {
  const own = historyOf(world, runbook);
  const extensions = world.shapes[runbook].grants === 'never' ? ['fleet'] : ['fleet', 'access'];
  const approvers = extensions.flatMap((name) => GROUPS[world.approvers[name]] ?? []);
  if (user === ADMIN || approvers.includes(user)) return true;
  const neededOthers = ofKind(latestRun(own), 'write').some(
    ({ verb }) =>
      (verb === 'set' && world.approvers.fleet in GROUPS) || (verb === 'grant' && world.approvers.access in GROUPS),
  );
  return !neededOthers && [...startsOf(own), ...ofKind(own, 'Edit')].some((start) => start.user === user);
}

/** For a press whose move has ended. It was accepted if nobody refused it, and its button has gone. */
export function objectionToPress(world, { kind, card, user, refused, message, isEntitled, move }) {
  const isAboutCleanUp = CLEAN_UP_LABELS.includes(kind) || (kind === 'Deny' && card.verb === 'revoke');
  if (!isAboutCleanUp || isEntitled || refused || message.buttons.includes(kind)) return undefined;
  const wasAnothers = world.history.some(
    (other) => other.move === move && other.message === message && other.isEntitled,
  );
  return wasAnothers ? undefined : `${user} does not answer for the run, and could press ${kind}`;
}

/** For a card that has just been drawn, and is not yet in the history. */
export function objectionToCard(world, card) {
  const hasFailedPreview = card.shown.includes('The diff is down') && !card.shown.includes(' holds ');
  if (hasFailedPreview && card.buttons.includes('Approve')) return 'its preview failed, and it offers Approve';
  if (card.verb === 'set' && world.shapes[card.runbook].hasSecret && card.buttons.includes('Edit'))
    return 'it holds a secret, and offers Edit';
  if (card.buttons.includes('Use the other values') && !hasChangedSince(world, { runbook: card.runbook }))
    return 'it asks which values to go back to, and nothing has changed';
  if (asksForTry(world, card)) return 'it was approved with its tries, nothing has changed, and it asks again';
  return asksAgain(world, card) ? 'its plan was approved, nothing has changed, and it asks again' : undefined;
}

function asksAgain(world, { runbook, id, verb, isPlan }) {
  const run = latestRun(historyOf(world, runbook));
  const plan = ofKind(run, 'card').find((card) => card.isPlan);
  if (isPlan || !plan?.shown.includes(id) || (verb !== 'set' && verb !== 'grant')) return false;
  return has(run, ...APPROVALS) && !hasChangedSince(world, plan);
}

function asksForTry(world, { runbook, id, verb }) {
  const run = latestRun(historyOf(world, runbook));
  const card = ofKind(run, 'card').findLast((one) => one.id === id);
  const wasSent = card && ofKind(since(card, run), 'write').some((write) => write.id === id);
  return verb === 'set' && wasSent && !hasChangedSince(world, card);
}

/** Whether anything but its own run has had a hand in the world since a card was drawn. */
function hasChangedSince({ history }, card) {
  const later = since(card, history);
  const isOthersWrite = ({ kind, runbook }) => kind === 'write' && runbook !== card.runbook;
  return has(later, 'change', 'servers go away', 'failed look-up') || later.some(isOthersWrite);
}
