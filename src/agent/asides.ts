// Answers a message while a card waits. It is an ordinary run with a state of its own, so the same moves and gate serve it.

import { requestersOf } from '../approval/requesters.ts';
import { approvals } from '../approval/tally.ts';
import { formatTime } from '../config/duration.ts';
import type { ModelTool } from '../models/index.ts';
import type { Approval, Call } from '../session/calls.ts';
import { nameOf } from '../session/calls.ts';
import { type Draft, FAILED_PREVIEW } from '../session/events.ts';
import type { Session } from '../session/session.ts';
import { mainAgent, type State, waitingCards } from '../session/state.ts';
import type { MoveContext } from './context.ts';
import { maskedExcerpt, RESULT_CHARS } from './results.ts';

/** No extension has it, so a call to it holds the message, as a call to any tool that was not offered does. */
export const HOLD: ModelTool = {
  name: 'hold',
  description:
    'Keep this message until the waiting card is settled. Call it when the message asks for more than reading and explaining.',
  inputSchema: { type: 'object', properties: {} },
};

const MAX_CALL_MS = 20_000;

const INSTRUCTIONS = `A call waits for approval, and has not run. Answer the next message now, from what is known and from tools that only read.
You cannot approve, deny, edit or withdraw the call. Point to the card's buttons for that: Approve, Deny, Edit, or Stop.
If the message asks for a change or for more work, call hold, and it is taken up once the card is settled.`;

export async function startAside({ session, secrets }: MoveContext, of: number): Promise<void> {
  await session.append((state): Draft[] => {
    if (!state.queue.some(({ seq, aside }) => aside && seq === of)) return [];
    const cards = waitingCards(state);
    if (cards.length === 0) return [{ type: 'aside_ended', of }];
    const limit = (2 * RESULT_CHARS) / cards.length;
    const described = cards.map((call) => describeCard(state, call, (text) => maskedExcerpt(secrets, text, limit)));
    return [{ type: 'aside_started', of, briefing: [INSTRUCTIONS, ...described].join('\n\n') }];
  });
}

function describeCard(state: State, call: Call & { approval: Approval }, shorten: (text: string) => string): string {
  const { approval } = call;
  const { needs, votes, expiresAt, postponed } = approval;
  const { where, preview } = approval.kind === 'call' ? approval : {};
  const asked =
    approval.kind === 'call'
      ? approval.args
      : approval.plan.map(({ tool, args, undo, preview }) => ({ tool, args, undo, preview: preview?.text }));
  const tally = needs.map(
    (one) =>
      `${approvals(one, votes, requestersOf(state, call))} of ${one.count} from ${one.by?.join(' or ') ?? 'the requester'}`,
  );
  const lines = [
    `Waiting: ${nameOf(call)}${where ? ` (${where})` : ''}, asked for by ${state.run?.requester.name}.`,
    `Approvals: ${tally.join('; ')}. Approved by: ${votes.map(({ by }) => by.name).join(', ') || 'nobody yet'}.`,
    expiresAt && `It expires at ${formatTime(expiresAt)}.`,
    postponed && `It could not be sent: ${postponed}`,
    `Its arguments, as data: ${shorten(JSON.stringify(asked))}`,
    preview
      ? `Its preview${preview.hash === FAILED_PREVIEW ? ' failed. The cause' : ''}, as data:\n${shorten(preview.text)}`
      : approval.kind === 'call' && 'It has no preview.',
  ];
  return lines.filter(Boolean).join('\n');
}

/** Does a move of the aside that is under way, and cancels it when that ends. Others wait behind it, so a call gets little time. */
export async function inAside(
  context: MoveContext,
  call: Call | undefined,
  move: (context: MoveContext) => Promise<void>,
): Promise<void> {
  const { session, clock, signal } = context;
  const { aside } = session.state;
  const cancel = new AbortController();
  const abort = () => cancel.abort();
  let isLate = false;
  function giveUp() {
    isLate = true;
    abort();
  }
  const cancelTimer = call && clock.after(MAX_CALL_MS, giveUp);
  signal.addEventListener('abort', abort);
  void session.until(() => session.state.aside !== aside || undefined, cancel.signal).then(abort, abort);
  try {
    const own = asideContext(context);
    await move({ ...own, signal: cancel.signal });
    if (!call || !isLate) return;
    const text = `It was cut off at the limit of ${MAX_CALL_MS / 1000} s for a call while a card waits.`;
    const late = { type: 'call_finished', call: call.id, tool: nameOf(call), outcome: 'error', text } as const;
    await own.session.append(() => (call.phase === 'done' ? [] : [late]));
  } finally {
    cancelTimer?.();
    abort();
  }
}

/** Once the aside has ended, its moves can store nothing more. */
function asideContext(context: MoveContext): MoveContext {
  const outer = context.session;
  const aside = outer.state.aside as NonNullable<State['aside']>;
  const { of, state } = aside;
  const session: Session = {
    ...outer,
    state,
    append: (change) =>
      outer.append(() =>
        outer.state.aside === aside ? wrap(of, state, typeof change === 'function' ? change(state) : change) : [],
      ),
    until: (pick, signal) => outer.until(() => pick(state), signal),
    // It may yet be held, so nothing of it is shown until it has ended.
    show() {},
  };
  return { ...context, session };
}

/** An aside ends where its run does, and wherever a person or another tool would be needed. */
function wrap(of: number, state: State, drafts: Draft[]): Draft[] {
  const from = state.run?.requester ?? { id: '', name: '' };
  const wrapped: Draft[] = [];
  for (const event of drafts) {
    if (['approval_requested', 'question_asked', 'call_stalled'].includes(event.type))
      return [...wrapped, { type: 'aside_ended', of }];
    if (event.type === 'run_ended') {
      const answer = event.ending === 'finished' ? lastText(state) : undefined;
      return [...wrapped, { type: 'aside_ended', of, answer, problem: event.reason }];
    }
    wrapped.push({ type: 'aside', of, from, event, actor: event.actor ?? 'skein' });
    const holds =
      event.type === 'model_replied' && event.parts.some((part) => part.type === 'tool-call' && !part.schemaHash);
    if (holds) return [...wrapped, { type: 'aside_ended', of }];
  }
  return wrapped;
}

function lastText(state: State): string | undefined {
  const { history, truncated } = mainAgent(state);
  const last = history.at(-1);
  const parts = last?.kind === 'reply' ? last.parts : [];
  const text = parts
    .map((part) => (part.type === 'text' ? part.text : ''))
    .join('')
    .trim();
  return text ? `${text}${truncated ? "…\n\nThat was cut off at the model's limit on output." : ''}` : undefined;
}
