// A Stop covers every request that came before it: the run, the queue, and inputs that are still being read.
import { messageToText } from '../../agent/model/messages.ts';
import type { UnreadInputs } from '../../runtime/bridge.ts';
import type { Draft, Person } from '../../session/events.ts';
import { mainAgent, type QueuedRequest, type State } from '../../session/state.ts';
import { keywordOf } from '../keywords.ts';
import type { Message } from '../port.ts';
import type { Input } from './input.ts';
import { isOnlyMentions, speaksToOthers } from './mentions.ts';

export type EarlierInputs = UnreadInputs<Input>;

/** With one person there, it needs no mention, unless they turn to someone else. */
export function follows(state: State, message: Message): boolean {
  const { muted, present, talking } = state;
  if (muted || !talking.includes(message.user) || present.length !== 1) return false;
  return !speaksToOthers(message) || (isOnlyMentions(message) && openQuestion(state) !== undefined);
}

/** The model's last words, if they ask something. */
export function openQuestion(state: State): string | undefined {
  const last = mainAgent(state).history.at(-1);
  const text = last?.kind === 'reply' ? messageToText(last) : '';
  return text.includes('?') ? text : undefined;
}

/** Who would get a run from an input, if anyone would. */
export function requesterOf(input: Input, state: State): string | undefined {
  switch (input.kind) {
    case 'message': {
      const { user, text, addressed } = input.message;
      return (addressed || follows(state, input.message)) && !keywordOf(text) ? user : undefined;
    }
    case 'recipe':
      return input.user;
    case 'resolved':
    case 'token':
      return input.from.id;
    case 'trigger':
      return input.creator?.id ?? input.trigger.id;
    default:
      return undefined;
  }
}

/** Everyone whose request a Stop would cover now. */
export function openRequesters(state: State, unread: Input[]): string[] {
  const begun = [state.run?.requester.id, ...state.queue.map(({ from }) => from.id)];
  return [...begun, ...unread.map((input) => requesterOf(input, state))].filter((id) => id !== undefined);
}

/** Empty when there is nothing to stop. With `own`, other people's requests stay. Call it only as a `Change`. */
export function stopEvents(state: State, by: Person, earlier: EarlierInputs, own = false): Draft[] {
  const { run, queue } = state;
  const covers = (id: string | undefined) => id !== undefined && (!own || id === by.id);
  // A request that is about to begin counts as running, so that it ends as a run does.
  const next = run ? undefined : queue[0];
  const stopsRun = covers(run?.requester.id ?? next?.from.id);
  // A message that waited behind the run often says what to do instead, so it is still answered.
  const isHeld = ({ kind, unattended }: QueuedRequest) => run && stopsRun && kind === 'message' && !unattended;
  const queued = queue.filter((one) => one !== next && covers(one.from.id) && !isHeld(one)).map(({ seq }) => seq);
  const unread = earlier.withdraw((input) => covers(requesterOf(input, state)));

  const events: Draft[] = [];
  if (stopsRun && next) events.push({ type: 'run_started', requester: next.from });
  // The model would take up a request that it failed to answer along with the next one.
  const { requesters = [], predatesStop } = state.unanswered ?? {};
  const stopsUnanswered = !run && !next && !predatesStop && requesters.some(({ id }) => covers(id));
  if (stopsRun || stopsUnanswered) events.push({ type: 'stop_requested', by });
  if (queued.length + unread.length > 0) events.push({ type: 'requests_withdrawn', by, queued, unread: unread.length });
  for (const input of unread) {
    if (input.kind === 'trigger')
      events.push({ type: 'trigger_failed', trigger: input.trigger, reason: `Stopped by ${by.name} before it began.` });
  }
  return events;
}
