// Answers a message while a run waits. It is an ordinary run with a state of its own, so the same moves and gate serve it.

import type { ModelTool } from '../models/index.ts';
import type { Call } from '../session/calls.ts';
import { nameOf } from '../session/calls.ts';
import type { Draft } from '../session/events.ts';
import { takesAsides } from '../session/pauses.ts';
import type { Session } from '../session/session.ts';
import { mainAgent, type State } from '../session/state.ts';
import type { MoveContext } from './context.ts';
import { briefingOn } from './model/briefing.ts';

/** No extension has it, so a call to it holds the message, as a call to any tool that was not offered does. */
export const HOLD: ModelTool = {
  name: 'hold',
  description:
    'Keep this message until the wait is over. Call it when the message asks for more than reading and explaining.',
  inputSchema: { type: 'object', properties: {} },
};

const MAX_CALL_MS = 20_000;

export async function startAside({ session, secrets, clock }: MoveContext, of: number): Promise<void> {
  await session.append((state): Draft[] => {
    if (!state.queue.some(({ seq, aside }) => aside && seq === of)) return [];
    if (!takesAsides(state)) return [{ type: 'aside_ended', of }];
    return [{ type: 'aside_started', of, briefing: briefingOn(state, secrets, clock.now()) }];
  });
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
    const text = `It was cut off at the limit of ${MAX_CALL_MS / 1000} s for a call while a run waits.`;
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
