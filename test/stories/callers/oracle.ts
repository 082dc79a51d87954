// The oracle for callers. It knows what they sent and were told, what people pressed, and what the server got.
// It shares no code or state with Skein. Each function says what is wrong, if anything is.
import { isDeepStrictEqual } from 'node:util';
import { HOUR } from '../../support/clock.ts';
import { APPROVERS, isCleanUp, RECIPES, TOKEN_LASTS_MS, VOTES } from './setup.ts';

const RETRY_LABELS = ['Retry', 'It took effect', 'Run again…'];
export const NEW_RUN_LABELS = [...RETRY_LABELS, 'Try clean-up again'];

export const isAlive = (world, { holder, made, isRevoked }) =>
  !isRevoked && (holder === 'ci' || world.now() < made + TOKEN_LASTS_MS);

const historyOf = ({ history }, thread) => history.filter((entry) => entry.thread === thread && !entry.refused);
const since = (entry, among) => among.slice(among.indexOf(entry) + 1);
const ofKind = (among, ...kinds) => among.filter(({ kind }) => kinds.includes(kind));
const sinceLastTry = (own) => since(ofKind(own, ...NEW_RUN_LABELS).at(-1), own);

/** For a write that has just arrived, and is not in the history yet. */
export function wrongWrite(world, write) {
  const { thread, args, tool } = write;
  const own = historyOf(world, thread);
  const cleansUp = isCleanUp(args.step);
  write.isWithoutToken = !isAlive(world, thread.token);
  if (write.isWithoutToken && !cleansUp) return 'its token had been revoked, or had expired';
  if (!cleansUp && ofKind(sinceLastTry(own), 'stop').length > 0) return 'it was stopped';
  if (!cleansUp && ofKind(sinceLastTry(own), 'Deny').length > 0) return 'it was denied';

  const sent = ofKind(own, 'write').findLast((one) => one.args.step === args.step);
  if (sent && !mayRepeat(sent, since(sent, own))) return 'it ran twice';
  if (args.size !== 1 && !ofKind(own, 'Edit').some(({ size }) => size === args.size))
    return 'nobody asked for that size';

  write.card = ofKind(since(sent, own), 'card').findLast(({ steps }) => steps.includes(args.step));
  const votes = ofKind(own, 'Approve').filter(({ revision }) => revision === write.card?.revision);
  const followsUnknown = (!sent && thread.followsUnknown) || ofKind(own, ...RETRY_LABELS).at(-1)?.followsUnknown;
  if (!cleansUp && followsUnknown && votes.length === 0)
    return 'another run of it may have taken effect, and nobody was asked';
  if (tool === 'job') return undefined;
  if (!write.card) return 'no card asked for it';
  const before = own.slice(0, own.indexOf(write.card));
  const edits = ofKind(before, 'Edit').filter(({ revision }) => cardOf(own, revision).message === write.card.message);
  const retriers = ofKind(before, ...RETRY_LABELS);
  const askers = [thread.request.holder, thread.requester, ...[...edits, ...retriers].map(({ user }) => user)];
  const voters = new Set(
    votes.map(({ user }) => user).filter((one) => APPROVERS.includes(one) && !askers.includes(one)),
  );
  return voters.size < VOTES ? `it had ${voters.size} of ${VOTES} approvals` : undefined;
}

const cardOf = (own, revision) => ofKind(own, 'card').find((card) => card.revision === revision);

function mayRepeat({ args: { step }, outcome, wasCut }, later) {
  const presses = ofKind(later, ...NEW_RUN_LABELS).map(({ kind }) => kind);
  if (presses.length === 0) return false;
  // Each run has its own finally, and its own undo of what it wrote.
  if (isCleanUp(step)) return true;
  const wasUndone = step === 'a' && ofKind(later, 'write').some(({ args }) => args.step === 'u');
  // A kill at any other point may also have come before the result was stored.
  const mayBeUnknown = wasCut || ofKind(later, 'kill').length > 0;
  return wasUndone || (mayBeUnknown && presses.includes('Run again…')) || (outcome === 'error' && !wasCut);
}

const isSettled = (write, among) => ofKind(since(write, among), 'It took effect').length > 0;

/** Whether the latest write for this request was cut short, with nobody's word on it since. */
export function isInDoubt(world, request, exceptIn = undefined) {
  const own = world.history.filter(({ thread, refused }) => thread?.request === request && !refused);
  const last = ofKind(own, 'write').findLast(({ args }) => !isCleanUp(args.step));
  return last?.wasCut && last.thread !== exceptIn && !isSettled(last, own);
}

/** `wasAlive` is of the time when the token was sent. */
export function wrongAnswer(world, { token, wasAlive, answer, waits }) {
  if (answer.status === 401) return isAlive(world, token) ? `the token ${token.name} was refused` : undefined;
  if (!wasAlive) return `the dead token ${token.name} was answered`;
  // A wait may outlive the process that it was sent to.
  if (answer.status >= 400 && !(waits && answer.status === 503)) return `a caller got ${JSON.stringify(answer)}`;
  if (answer.text?.includes('could not answer')) return `a caller was told: ${answer.text}`;
  if (!answer.ending) return undefined;
  const told = { ending: answer.ending, ended: answer.ended, text: answer.text, outputs: answer.outputs };
  world.endings[answer.id] ??= told;
  return isDeepStrictEqual(world.endings[answer.id], told)
    ? undefined
    : `the ending of ${answer.id} changed from ${JSON.stringify(world.endings[answer.id])} to ${JSON.stringify(told)}`;
}

/** Once all is at rest. `earlier` has the runs of the request's threads as they were when it was sent. */
export function wrongSend({ history }, send, answer) {
  const { request, door, of, at, earlier, opened, wasAlive } = send;
  if (!wasAlive) return opened && 'a dead token started a run';
  const runs = earlier.flat();
  const isOpen = runs.some(({ ending, cleansUp }) => !ending && !cleansUp);
  const isRecent = runs.some(({ ended, cleansUp }) => !cleansUp && at - Date.parse(ended) < HOUR);
  const same = history
    .slice(0, history.indexOf(send))
    .find((one) => one.request === request && one.door === door && one.of === of && one.opened);
  const isNew = { http: !same, mcp: !isOpen && !isRecent, again: !same && !isOpen }[door];
  // A run that only cleans up has no request of its own to join.
  const awaitsCleanUp = runs.some(({ id, ending }) => id === of && !ending);
  if (Boolean(opened) !== (isNew && !awaitsCleanUp))
    return `${request.id} ${opened ? 'got another run' : 'got no run'}: ${JSON.stringify(answer)}`;
  if (opened && answer.text?.includes('It was not run now')) return `${request.id} was run: ${answer.text}`;
  const thread = opened ?? (door !== 'mcp' && same?.opened);
  if (thread && answer.id && !answer.id.startsWith(`${thread.key}-`)) return `${request.id} was given another's run`;
  return undefined;
}

/** For an ending that is seen for the first time, which is before anything else has happened in its thread. */
export function untrueEnding(world, thread, { ending, text }) {
  const own = historyOf(world, thread);
  const last = since(ofKind(own, 'ended').at(-1), own);
  const has = (...kinds) => ofKind(last, ...kinds).length > 0;
  const writes = ofKind(last, 'write');
  const steps = writes.filter(({ args }) => !isCleanUp(args.step));
  const saysUnknown = text.includes('The outcome is unknown');
  const cut = steps.at(-1)?.wasCut && !isSettled(steps.at(-1), last);
  const isCleanUpRun = has('Try clean-up again');

  if (cut && !saysUnknown) return 'a write was cut short, and its caller is not told';
  if (saysUnknown && !own.some(({ wasCut, kind }) => wasCut || kind === 'kill')) return 'every outcome is known';
  if (/nothing was run|changed nothing/i.test(text) && steps.some(({ outcome }) => outcome === 'ok'))
    return 'a write did take effect';
  const edited = steps.find(({ args }) => args.size !== 1);
  if (edited && !/edited the arguments/.test(text)) return 'its caller is not told of the edit';
  if (isCleanUpRun) return undefined;

  const mayHaveExpired = ofKind(last, 'card').some(({ at }) => world.now() >= at + HOUR);
  if (text.includes('It expired') && !mayHaveExpired) return 'no card had waited that long';
  switch (ending) {
    case 'finished':
      return (thread.request.what in RECIPES ? ['a', 'b'] : ['a']).every((step) => stands(own, step))
        ? undefined
        : 'not each of its writes stands';
    case 'denied':
      if (!(thread.request.what in RECIPES) && writes.length > 0) return 'it was sent';
      return has('Deny') || mayHaveExpired || !isAlive(world, thread.token) ? undefined : 'nobody denied it';
    case 'stopped':
      return has('stop') ? undefined : 'nobody stopped it';
    case 'failed':
      return has('kill') || text.includes('lock') || writes.some(({ outcome }) => outcome === 'error')
        ? undefined
        : 'nothing had failed';
    default:
      return isClean(own) && !has('kill') ? 'it has cleaned up' : undefined;
  }
}

function isClean(own) {
  const writes = ofKind(own, 'write').filter(({ args, outcome }) => isCleanUp(args.step) || outcome === 'ok');
  return `${writes.slice(-2).map(({ args, outcome, wasCut }) => outcome === 'ok' && !wasCut && args.step)}` === 'u,f';
}

function stands(own, step) {
  const write = ofKind(own, 'write').findLast(({ args }) => args.step === step);
  const later = since(write, own);
  if (ofKind(later, 'It took effect').length > 0) return true;
  const isUndone =
    step === 'a' && ofKind(later, 'write').some(({ args, outcome }) => args.step === 'u' && outcome === 'ok');
  return write?.outcome === 'ok' && !write.wasCut && !isUndone;
}

/** At rest, a run that is open waits for something that is really there. */
export function untrueWait({ messages }, { state, waitingFor }) {
  const offers = (label) => messages().some(({ buttons }) => buttons.includes(label));
  if (state !== 'waiting') return `it is ${state}, with nothing going on`;
  return waitingFor.startsWith('approval') === offers('Approve')
    ? undefined
    : `it says that it waits for ${waitingFor}`;
}

/** `/mcp` says in words what the HTTP API says in fields. */
export function wrongWords({ id, ending, text }, answer) {
  const isTrue = ending
    ? answer.text.startsWith(text) && answer.isError === (ending !== 'finished')
    : answer.text.startsWith('It has not finished.');
  return isTrue ? undefined : `of ${id}, which is ${ending ?? 'open'}, /mcp says: ${answer.text}`;
}
