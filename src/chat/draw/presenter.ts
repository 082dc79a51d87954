import type { Clock } from '../../common/clock.ts';
import type { Presenter, PresenterDeps } from '../../runtime/bridge.ts';
import type { Call } from '../../session/calls.ts';
import { awaitsAnswer, awaitsApproval, isToolCall } from '../../session/calls.ts';
import { type Event, type EventOf, type Headline, isFailure, MAIN, type Trigger } from '../../session/events.ts';
import { unknownWrite } from '../../session/execution.ts';
import { isPaused } from '../../session/pauses.ts';
import type { FailedRun } from '../../session/state.ts';
import { mainAgent, openCalls, type Run, type State } from '../../session/state.ts';
import { heldNote } from '../cards/aside.ts';
import { stalledCard } from '../cards/attention.ts';
import { cardContext } from '../cards/context.ts';
import { eventCard } from '../cards/event.ts';
import { freezeCard } from '../cards/freeze.ts';
import { questionCard } from '../cards/question.ts';
import { firstCard, runLines, updateCard } from '../cards/recipe.ts';
import { stepQuestionCard } from '../cards/step-question.ts';
import { say } from '../cards/text.ts';
import type { ChatContext } from '../context.ts';
import { ChatError, type Line } from '../port.ts';
import { upgradeItem } from '../upgrade.ts';
import { ANSWER, type AnswerWriter, createAnswerWriter } from './answer.ts';
import { approvalsChannelOf, createApprovalCards, isApprovedPlan } from './approvals.ts';
import { createAsideStatus } from './aside-status.ts';
import { createCardWriter } from './card-writer.ts';
import { drawEscalation } from './escalations.ts';
import { createNotes } from './notes.ts';
import { createOutbox, type FailureOutcome, type Item, type OutboxState, type View } from './outbox.ts';
import { standInFor } from './refusals.ts';
import { createStatus, endsAWait, STATUS } from './status.ts';

/** Masking comes before drawing, and a list of tools is long. */
const NOT_DRAWN: Event['type'][] = [
  'aside',
  'page_started',
  'extension_configured',
  'extension_connected',
  'tools_visible',
];

/** Their cards lose their buttons once those are of no more use. */
const STAY_OPEN: Event['type'][] = [
  'run_ended',
  'outcome_resolved',
  'sign_in_requested',
  'stop_requested',
  'database_restored',
];

const UNDRAWN =
  'Skein failed to draw a message here, and its log says why. If the run now waits, mention me with "stop".';

/** How far a thread has been drawn: a fold of the log like any other, with the ids of the messages still in play. */
interface Drawing extends OutboxState {
  seq: number;
  /** The last run to start, which the state forgets when it ends. */
  run?: Run;
  /** The `seq` of the last message that has been told that it is held. */
  held?: number;
  /** What the first message shows, in a thread that a webhook opened. */
  first?: { headline?: Headline; run: Line[] };
  refusedNotes?: Record<string, string>;
}

/** Turns a thread's events into messages. Seeing an event twice draws nothing twice. */
export function createPresenter(chat: ChatContext, deps: PresenterDeps): Presenter {
  const { adapter, rateLimiter, secrets, log } = chat;
  const clock: Clock = {
    now: chat.clock.now,
    after: (ms, callback, options) => chat.clock.after(ms, () => contained('progress', callback), options),
  };
  const context = cardContext(chat, deps.thread.id);
  const { members } = context;
  const drawing: Drawing = deps.drawing ? JSON.parse(deps.drawing) : { seq: 0, items: [] };
  drawing.items = drawing.items.map(upgradeItem);
  const outbox = createOutbox({
    adapter,
    clock,
    deps,
    rateLimiter,
    stored: drawing,
    onError,
    onDue: catchUp,
    onDrawn,
    currentReader,
    isNew,
    report,
  });
  const cards = createCardWriter(chat, outbox);
  const reservation = rateLimiter.reservationOf(deps.thread.channel, deps.thread.id);
  const status = createStatus(context, outbox, cards, clock, reservation);
  const asideStatus = createAsideStatus(context, outbox, cards, clock);
  const approvals = createApprovalCards(chat, deps.thread, context, outbox, cards);
  const notes = createNotes(deps.thread, context, outbox, cards, drawing);
  const answers: AnswerWriter[] = [];
  let current: State | undefined;
  let hasEndedCall = false;

  function onEvent(stored: Event, state: State) {
    if (stored.seq <= drawing.seq) return;
    drawing.seq = stored.seq;
    contained('aside', () => current && asideStatus.refresh(state));
    if (NOT_DRAWN.includes(stored.type)) return;
    hasEndedCall ||= Boolean(current) && stored.type === 'call_finished';
    contained(stored.type, () => drawEvent(stored, state));
  }

  /** A fault in drawing costs one message, and the thread is told so, once in a run. */
  function contained(what: string, draw: () => void) {
    try {
      draw();
    } catch (error) {
      report({ key: what }, error, 'abandoned');
      outbox.set(`undrawn ${drawing.run?.id}`, { card: say(UNDRAWN) }, { open: true });
    }
  }

  function drawEvent(stored: Event, state: State) {
    // Masked before any card is made, since half of a secret that was clipped can no longer be found.
    const event = { ...secrets.maskData(stored), type: stored.type } as Event;
    if (event.type === 'approval_escalated') return drawEscalation(event, state, context, outbox, cards);
    const call = 'call' in stored && stored.type !== 'page_finished' && state.calls[stored.call];
    if (call) drawCall(call, event, state);
    else drawRun(event, state);
    // One reason serves every card that waits for it, and a word on a write changes the offer to undo it.
    if (event.type === 'reason_given' || event.type === 'outcome_resolved')
      for (const other of openCalls(state)) if (other !== call) drawCall(other, event, state);
    if (event.type === 'call_finished' && event.outcome === 'denied')
      for (const plan of Object.values(state.calls).filter(isApprovedPlan)) {
        const masked = secrets.maskData(plan);
        if (masked.approval) approvals.draw(masked, masked.approval, event, state);
      }
    if (event.type === 'vote_refused')
      cards.notice(`${event.seq}`, { text: event.reason, block: event.typed, to: event.by.id, where: event.where });

    const card = eventCard(event, state, drawing.run, context);
    const open = STAY_OPEN.includes(event.type) && Boolean(card?.buttons);
    if (card) cards.showWhole(`${event.type} ${event.seq}`, card, { open }, 'message.txt', true);
    if (event.type === 'trigger_failed') tellOwner(event.trigger, event);
    if (event.type === 'trigger_updated' && event.problem) tellOwner(state.trigger, event, true);
    if (event.type === 'run_ended' && isFailure(event.ending)) tellOwner(drawing.run?.trigger, event);
    noteHeld(event, state, Boolean(card));
    if (endsAWait(stored, state)) status.moveDown(state, stored.seq);
    status.refresh(state);
  }

  /** A message that came while a step ran has had no word yet, and the pause that follows may be long. */
  function noteHeld({ type, seq }: Event, state: State, isTold: boolean) {
    const last = state.queue.findLast(({ kind, aside }) => kind === 'message' && !aside)?.seq ?? 0;
    if (last <= (drawing.held ?? 0)) return;
    const isAboutIt = type === 'message' || type === 'aside_ended';
    const note = !isAboutIt && isPaused(state) && heldNote(state);
    if (note) cards.show(`held ${seq}`, say(note));
    if (note || (isAboutIt && isTold)) drawing.held = last;
  }

  function drawRun(event: Event, state: State) {
    switch (event.type) {
      case 'run_started': {
        drawing.run = state.run && { ...state.run };
        cards.closeItems('refused');
        cards.closeItems('undrawn');
        return closeEndings(state);
      }
      case 'attention_settled':
        return closeEndings(state);
      case 'outcome_resolved':
        // Their buttons name the write that is settled now.
        cards.closeItems('outcome_resolved');
        return closeEndings(state, event.of);
      case 'database_restored':
        // The messages show what happened after the copy was made.
        return outbox.redrawOpen();
      case 'restore_accepted':
        return cards.closeItems('database_restored');
      case 'model_replied': {
        const text = event.parts.map((part) => (part.type === 'text' ? part.text : '')).join('');
        if (event.agent === MAIN) answerFor(state, mainAgent(state).modelTurns - 1).finish(text.replaceAll('\r', ''));
        return;
      }
      case 'aside_ended': {
        if (!event.answer) return;
        const answer = createAnswerWriter(`aside ${event.of}`, undefined, outbox, chat);
        // The last is the run's own.
        answers.unshift(answer);
        return answer.finish(event.answer.replaceAll('\r', ''));
      }
      case 'run_ended':
        answers.at(-1)?.abandon();
        approvals.closeAll();
        cards.closeItems(ANSWER);
        cards.closeItems('sign_in');
        cards.closeItems('stop_requested');
        if (!state.restored) cards.closeItems('database_restored');
        return drawing.run && status.end(state, drawing.run, event.ending, event.at);
      case 'sign_in_ended':
        return cards.closeItems('sign_in');
      case 'recipe_requested':
        if (event.announced && event.trigger?.id.startsWith('webhook:'))
          drawing.first ??= { headline: event.headline, run: runLines(event) };
        return;
      case 'note_posted':
        return notes.draw(event, state);
      case 'trigger_updated':
        return drawUpdate(event, state);
      case 'freeze_started':
      case 'freeze_lifted':
        return announceFreeze(event);
      case 'notice':
        return event.file
          ? outbox.set(`file ${event.seq}`, { upload: event.file })
          : cards.notice(`${event.seq}`, event);
    }
  }

  /** The channel shows only the first message, so that must not go on saying "firing". */
  function drawUpdate(event: EventOf<'trigger_updated'>, state: State) {
    const options = { open: true, pace: event.closed ? undefined : 'progress' } as const;
    const { first } = drawing;
    if (first && (event.headline || event.closed)) {
      first.headline = event.headline ?? first.headline;
      const closing: Line[] = event.closed ? [[{ strong: 'Closed' }, ' ', { time: event.at }]] : [];
      const card = firstCard(first.headline, [...first.run, ...closing]);
      cards.show('first', card, { ...options, message: deps.thread.thread });
    }
    cards.show('updates', updateCard(event, state), options);
  }

  /** An ending keeps its buttons while its run can be retried, or needs attention. */
  function closeEndings({ failed, queue, unclean, run }: State, settled?: string) {
    const retriable = [...failed, ...queue.flatMap(({ retries }) => retries ?? [])];
    const hasMoreUnknown = (one: FailedRun) => one.run === settled && unknownWrite(one.execution);
    const open = [
      ...retriable.filter((one) => !hasMoreUnknown(one)),
      ...unclean.filter((one) => one.run !== run?.cleansUp?.of),
    ];
    cards.closeItems(
      'run_ended',
      open.map(({ seq }) => `run_ended ${seq}`),
    );
    if (retriable.length === 0) cards.closeItems('outcome_resolved');
  }

  /** Where it was typed, and in the channel for approvals. */
  function announceFreeze(event: EventOf<'freeze_started' | 'freeze_lifted'>) {
    const { channel: here, thread } = deps.thread;
    const card = freezeCard(event);
    if (thread) cards.show(`freeze ${event.seq}`, card);
    else outbox.set(`freeze ${event.seq}`, { whisper: card, to: event.by.id });
    for (const channel of new Set([thread ? undefined : here, approvalsChannelOf(chat)])) {
      const key = `freeze ${event.seq} ${channel}`;
      if (channel) cards.show(key, card, { elsewhere: { channel, under: key, title: `Freeze ${event.name}` } });
    }
  }

  function drawCall(call: Call, event: Event, state: State) {
    const stalls = outbox.items.filter(({ open, key }) => open && key.startsWith(`stalled ${call.id} `));
    // Most calls have no card, and masking one costs more than the rest of its drawing.
    if (call.approval || call.questions.length > 0 || stalls.length > 0 || event.type === 'call_stalled')
      drawCardsOf(secrets.maskData(call), stalls, event, state);
    if (event.type !== 'call_finished') return;
    for (const [index, upload] of (event.files ?? []).entries()) outbox.set(`file ${call.id} ${index}`, { upload });
  }

  /** `call` is masked, and `stalls` are the open cards that say that it has stalled. */
  function drawCardsOf(call: Call, stalls: Item[], event: Event, state: State) {
    const { id, approval, questions } = call;
    // Between an edit and the gate's verdict on it there is nothing true to show.
    if (approval && (approval.hash || !awaitsApproval(call))) approvals.draw(call, approval, event, state);
    // A call that stalls again gets a new card, which notifies again.
    if (event.type !== 'approval_reminded')
      for (const { key } of stalls) cards.show(key, stalledCard({ ...call, stalled: undefined }, state, context));
    if (event.type === 'call_stalled')
      cards.show(`stalled ${id} ${event.seq}`, stalledCard(call, state, context), { open: true });
    for (const index of questions.keys()) {
      const key = `question ${id} ${index}`;
      const isNew = event.type === 'question_asked' && index === questions.length - 1;
      if (!isNew && !outbox.get(key)) continue;
      const card = !isToolCall(call)
        ? stepQuestionCard(call, state, context)
        : questionCard(call, index, state, context, adapter.limits.buttons);
      cards.showWhole(key, card, { open: awaitsAnswer(call, index) }, 'question.txt', isNew);
    }
  }

  function tellOwner(trigger: Trigger | undefined, { seq, reason }: { seq: number; reason?: string }, once = false) {
    const [owner] = members(trigger?.owner ? [trigger.owner] : []);
    if (!trigger || !owner) return;
    const text = `The ${trigger.id.replace(':', ' ')} failed`;
    if (deps.thread.thread)
      cards.show(once ? 'owner' : `owner ${seq}`, say({ mention: owner }, ` ${text}, and you are its owner.`), {
        open: once,
      });
    else cards.notice(`owner ${seq}`, { text: `${text}. ${reason}`, to: owner });
  }

  function answerFor({ run }: State, modelTurn: number): AnswerWriter {
    const key = `${ANSWER} ${run?.id} ${modelTurn}`;
    const to = run?.unattended ? undefined : run?.requester.id;
    if (answers.at(-1)?.key !== key) answers.push(createAnswerWriter(key, to, outbox, chat));
    return answers.at(-1) as AnswerWriter;
  }

  function onDrawn(key: string, view: View | null) {
    for (const answer of answers) answer.onDrawn(key, view);
    catchUp();
  }

  function catchUp() {
    contained('progress', status.catchUp);
  }

  function onError(item: Item, error: unknown, failures: number): boolean {
    if (answers.some((answer) => answer.onError(item, error, failures))) return true;
    if (error instanceof ChatError && error.kind === 'refused' && !notes.onRefused(item, error.message))
      contained(item.key, () => standInFor(chat, outbox, item, error.message));
    return false;
  }

  /**
   * Looking for a post is slow and rate-limited. A worker that died in a call cannot have posted what follows from the
   * call's end, unlike a status, which it draws at any time.
   */
  function isNew(key: string) {
    return hasEndedCall && !key.startsWith(STATUS);
  }

  function currentReader() {
    const { unattended, requester, trigger } = drawing.run ?? {};
    return unattended ? members(trigger?.owner ? [trigger.owner] : [])[0] : requester?.id;
  }

  function report({ key }: Pick<Item, 'key'>, error: unknown, outcome: FailureOutcome) {
    const about = { session: deps.thread.id, item: key, fate: outcome, err: error };
    log[outcome === 'abandoned' ? 'error' : 'warn'](about, 'could not draw');
    chat.onDrawFailure?.(adapter.platform, outcome);
  }

  return {
    onEvent,
    onLive(live) {
      contained(live.type, () => {
        if (!current) return;
        if (live.type === 'text')
          answerFor(current, mainAgent(current).modelTurns).add(live.delta.replaceAll('\r', ''));
        else status.onLive(secrets.maskData(live), current);
      });
    },
    start(state) {
      current = state;
      contained('aside', () => asideStatus.refresh(state));
      outbox.start();
    },
    isReadable: approvals.isReadable,
    deliveryOf: notes.deliveryOf,
    idle: outbox.idle,
    snapshot: () => JSON.stringify(drawing),
    stop() {
      current = undefined;
      status.stop();
      asideStatus.stop();
      return outbox.stop();
    },
  };
}
