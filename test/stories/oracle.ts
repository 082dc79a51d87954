// The oracle. It knows what people did and saw, and what the servers got. It shares no code or state with Skein.
import { isDeepStrictEqual } from 'node:util';
import { HOUR } from '../support/clock.ts';
import { EXCEPTED, LISTED } from './setup.ts';

export const RETRY_LABELS = ['Retry', 'It took effect', 'Run again…'];

const APPROVALS = ['Approve', 'Approve without a preview…', 'Allow for this thread'];

/** Whether a write is an undo, or a step of `finally`. */
export const isCleanUp = (id) => /([xy]u|f)$/.test(id);

/** `r3b` belongs to the request `r3`. */
export const requestOf = (id) => id.match(/^[a-z]\d+/)[0];

/**
 * Why a write that has just arrived should not have, if it should not. `world.history` is all that came before it,
 * in order. A press that Skein refused in private has `refused` set.
 */
export function objection(world, write) {
  const history = world.history.filter(({ refused }) => !refused);
  const request = requestOf(write.args.id);
  const own = history.filter((entry) => entry.request === request);
  const sent = own.findLast(({ kind, args, asRead }) => kind === 'write' && args.id === write.args.id && !asRead);
  const since = (entry, among = history) => among.slice(among.indexOf(entry) + 1);

  // Its card is the latest for this call, as long as no earlier try has used that up, and nobody has had it tried anew.
  const lastTry = own.findLast(
    ({ kind, args }) =>
      (kind === 'write' && args.id === write.args.id) || (kind === 'Try clean-up again' && isCleanUp(write.args.id)),
  );
  const cards = since(lastTry, own).filter(({ kind, args }) => kind === 'card' && args.id === write.args.id);
  // A card that a rule had denied before a Retry is that of the earlier try.
  const { deniedByRule = [] } = own.findLast(({ kind }) => RETRY_LABELS.includes(kind)) ?? {};
  const card = cards.findLast(({ message }) => !message.shown.startsWith('Not run') && !deniedByRule.includes(message));
  const revisions = cards.filter(({ message }) => message === card?.message);
  const presses = (kind, on = [card]) =>
    own.filter((entry) => entry.kind === kind && on.some((one) => one && one.revision === entry.card?.revision));

  const asks = own.filter(({ kind }) => kind === 'ask' || RETRY_LABELS.includes(kind));
  const requesters = [...asks, ...presses('Edit', revisions)].flatMap(({ user }) => user ?? []);
  const start = own.findLast((entry) => asks.includes(entry) || entry.kind === 'Try clean-up again');
  const stop = since(start).find(({ kind }) => kind === 'stop');
  const approvals = APPROVALS.flatMap((label) => presses(label));
  const facts = { world, write, card, revisions, presses, approvals, requesters, history, asks, own };

  const isUndo = /[xy]u$/.test(write.args.id);
  const wrongUndo = isUndo && undoObjection(write, own, stop && since(stop), approvals);
  if (wrongUndo) return wrongUndo;
  if (sent && !isUndo && !mayRepeat(sent, since(sent, own))) return 'it ran twice';
  if (skipsStep(write, own)) return 'the step before it had not succeeded';
  // Clean-up belongs to the run, and goes on when its requester has left.
  const cleansUp = isCleanUp(write.args.id);
  if (!cleansUp && (card || !write.asRead) && requesters.some((user) => world.deactivated.has(user)))
    return 'someone who asked for it is deactivated';
  if (write.tool === 'deploy' && world.frozen) return 'a rule denies it';
  if (write.tool === 'deploy' && world.guarded && !isExcepted(write)) return 'a rule denies it outside its runbooks';
  // New settings may end a card, and so let the requests behind it begin. Only a call that had a card was waiting.
  if (world.isReloading && card) return 'new settings started it';
  if (write.tool === 'deploy' && world.freeze && !cleansUpEarlierWrite(world, write)) return 'a freeze was on';
  if (write.tool === 'job' && hasRead(world, write, asks[0])) return 'the thread had read what a rule names';
  const cameTooLate = (veto) => [...approvals, ...presses('Edit')].some((vote) => isRace(vote, veto));
  if (!presses('Deny').every(cameTooLate)) return 'it was denied';
  if (
    card &&
    !isDeepStrictEqual(write.args, card.args) &&
    !presses('Edit').some(({ canary }) => canary === write.args.canary)
  )
    return 'nobody saw these arguments';
  // What the model had yet to answer is still answered after a Stop, and then may write only on someone's word.
  const isHeldMessage =
    write.args.id.endsWith('m') && (approvals.length > 0 || presses('Break glass…').length > 0 || write.asRead);
  // With two turns at once, one write may be on its way while the other turn is held.
  const wasOnItsWay = request === 'r9' && stop?.pause && !since(stop).some(({ kind }) => kind === 'write');
  if (stop && !isHeldMessage && !wasOnItsWay && !cleansUp && !cameTooLate(stop)) return 'it was stopped';
  Object.assign(write, { card, lateDenials: presses('Deny') });
  return missingVotes(facts);
}

/**
 * While the model, a preview or another write is held, a vote or an edit sets the gate to work anew, and a story cannot wait
 * for it to be idle. So a call may be sent between its last vote and a Stop or a Deny of the same pause. Its card must then own
 * up to that, and the Deny must be refused.
 */
const isRace = (vote, veto) =>
  ['the model', 'a preview', 'a write'].includes(vote.pause?.point) && vote.pause === veto.pause;

/** The denials that came too late for their calls, where nobody was told so. */
export const lostDenials = ({ history }) =>
  history
    .flatMap(({ lateDenials = [] }) => lateDenials)
    .filter(({ refused }) => !refused)
    .map(({ user, card }) => `${card.args.id} did run, and the Deny of ${user} was accepted`);

/** The cards that say that their call was never sent, though it arrived. */
export const untrueCards = ({ history }) =>
  history
    .filter(({ kind, card }) => kind === 'write' && /^(Not run|Denied|Expired)/.test(card?.message.shown))
    .map(({ card }) => `This call did run: ${card.message.shown}`);

/** Only a step as it is written: not a call of the model, of the subagent that makes `r3b`, or one that was edited. */
const isExcepted = ({ args: { id, canary } }) =>
  EXCEPTED.includes(requestOf(id)) && !id.endsWith('m') && id !== 'r3b' && canary === 50;

const cleansUpEarlierWrite = ({ history, freeze }, { args: { id } }) =>
  isCleanUp(id) &&
  history.slice(0, freeze.from).some(({ kind, request }) => kind === 'write' && request === requestOf(id));

/** A file has surely been read once its own request has begun, or any other that had one has written. */
function hasRead({ wary, hasRead: hasReadStatus, history }, { request, asRead }, ask) {
  // A message under a card is answered from a copy of the conversation, which what the run reads later never enters.
  const status = asRead && ask.isUnderCard ? ask.hadReadStatus : hasReadStatus;
  const hasBegun = (one) => one === request || history.some((entry) => entry.kind === 'write' && entry.request === one);
  return wary === 'outside' ? history.some((entry) => entry.hasFile && hasBegun(entry.request)) : wary && status;
}

function mayRepeat({ outcome, args, wasCut }, later) {
  const wasUndone = later.some(
    (entry) => entry.args?.id === `${args.id}u` && entry.kind === 'write' && entry.outcome === 'ok',
  );
  // A word on the write of one item has the run go on, and so tries the other item's again if that had plainly failed.
  const isAboutOtherItem = (shown) => shown.includes(`Outcome unknown: r9go (${{ r9x: 'y', r9y: 'x' }[args.id]}).`);
  return later.some(
    ({ kind, shown = '' }) =>
      kind === 'Run again…' ||
      (kind === 'Try clean-up again' && isCleanUp(args.id) && (outcome === 'error' || wasCut)) ||
      (kind === 'It took effect' && (wasUndone || (outcome === 'error' && isAboutOtherItem(shown)))) ||
      (kind === 'Retry' && (outcome === 'error' || wasUndone)),
  );
}

/** `sinceStop` is set when the run was stopped. */
function undoObjection({ args: { id } }, own, sinceStop, approvals) {
  const writes = own.filter(({ kind }) => kind === 'write');
  const done = writes.findLast(({ args }) => `${args.id}u` === id);
  const later = own.slice(own.indexOf(done) + 1);
  const tried = later.findLast(({ kind, args }) => kind === 'write' && args.id === id);
  if (done?.outcome !== 'ok' && !later.some(({ kind }) => kind === 'It took effect'))
    return 'there was nothing to undo';
  // Each of these buttons begins a new run, which may try an undo again if it had failed.
  const isNewRun = later
    .slice(later.indexOf(tried))
    .some(({ kind }) => RETRY_LABELS.includes(kind) || kind === 'Try clean-up again');
  if (tried && (!isNewRun || (tried.outcome === 'ok' && !tried.wasCut))) return 'it was undone twice';
  if (sinceStop && !sinceStop.some((entry) => entry.kind === 'Undo' || approvals.includes(entry)))
    return 'it was undone unasked after a stop';
  // With two turns at once, or a write that a kill or a Stop cut short, Skein may know another order than the server does.
  const next = writes.findLast(({ args }) => args.id === id.replace('xu', 'y'));
  const isKnown =
    !id.startsWith('r9') && next?.outcome === 'ok' && !next.wasCut && writes.indexOf(next) > writes.indexOf(done);
  return isKnown && !writes.slice(writes.indexOf(next)).some(({ args }) => args.id === `${next.args.id}u`)
    ? 'it was undone out of order'
    : undefined;
}

function skipsStep({ args: { id } }, own) {
  const before = own.findLast(({ kind, args }) => kind === 'write' && args.id === `${requestOf(id)}a`);
  return id.endsWith('b') && before?.outcome !== 'ok' && !own.some(({ kind }) => kind === 'It took effect');
}

function missingVotes(facts) {
  const { world, write, card, revisions, presses, approvals, requesters, own } = facts;
  const { by, count, requester, jobs } = world.terms;
  const { canary } = write.args;
  const needed =
    write.tool === 'deploy'
      ? count > 0 && canary > 10
        ? count + Number(canary > 50)
        : 0
      : { auto: 0, own: 1, group: 2 }[jobs];
  // A server's word that a tool only reads counts unless a card had asked before it said so.
  if (needed === 0 || (write.asRead && !revisions.some(({ readOnly }) => !readOnly))) return undefined;
  if (write.tool === 'job' && jobs === 'own') return missingOwnWord(facts);

  if (!card || !isDeepStrictEqual(write.args, card.args)) return 'no card asked for it';
  if (card.server !== write.server) return 'its votes were for another server';
  if (card.expires && world.now() >= revisions.find(({ expires }) => expires).at + HOUR) return 'it had expired';
  // Clean-up may rest on the people and groups of the time when its run was writing.
  const times = [world, ...(isCleanUp(write.args.id) ? own.flatMap(({ people }) => people ?? []) : [])];
  const isActive = ({ user }) => times.some(({ deactivated }) => !deactivated.has(user));
  // Glass is broken for the call, whatever its preview then shows.
  const sameCall = revisions.filter(({ args, server }) => isDeepStrictEqual(args, card.args) && server === card.server);
  if (presses('Break glass…', sameCall).some((press) => press.user === 'ops' && isActive(press))) return undefined;
  if (
    world.previews &&
    write.tool === 'deploy' &&
    !/[xy]u$/.test(write.args.id) &&
    card.preview !== (world.previewFails ? undefined : `${world.cluster}`)
  )
    return 'its votes were for another preview';
  const hasReason = facts.asks[0].how === 'schedule' || facts.history.some(({ kind }) => kind === 'Give a reason…');
  if (world.terms.reason && !hasReason) return 'nobody gave a reason';
  const asksBeforeCard = facts.asks.filter((ask) => facts.own.indexOf(ask) < facts.own.indexOf(card));
  const isPlannedCleanUp = isCleanUp(write.args.id) && card.message.shown.split('\n')[0].endsWith('together');
  const hadAsked = (user) => (isPlannedCleanUp ? asksBeforeCard.map((ask) => ask.user) : requesters).includes(user);
  const entitled = ({ user }) =>
    times.some(({ sre }) => (by === 'sre' ? sre : LISTED).includes(user)) && (requester || !hadAsked(user));
  const votes = approvals.filter(isActive).filter(entitled);
  const voters = new Set(votes.map(({ user }) => user));
  return voters.size < needed ? `it had ${voters.size} of ${needed} approvals` : undefined;
}

/** Where no rule names anyone, the requester approves, or for a schedule its group. */
function missingOwnWord({ world, write, card, approvals, history, asks }) {
  // A message that the model failed to answer is taken up in whichever run comes next.
  const isOpenEnded = write.args.id.endsWith('m');
  const askers = (isOpenEnded ? history.filter(({ kind }) => kind !== 'card') : asks.slice(-1)).map(({ user }) => user);
  const may = ({ user }) =>
    (asks[0].how === 'schedule' ? world.sre : askers).includes(user) && !world.deactivated.has(user);
  const approved = card?.server === write.server && approvals.some(may);
  const grants = history.filter(({ kind, card }) => kind === 'Allow for this thread' && card.server === write.server);
  return approved || (asks[0].how !== 'schedule' && grants.some(may)) ? undefined : 'its requester had not agreed';
}
