// The part of the fold that follows a message that is answered while a run waits.

import { isToolCall, previewsOn } from './calls.ts';
import { type Event, type EventOf, MAIN } from './events.ts';
import { newExecution } from './execution.ts';
import type { HistoryMessage } from './history.ts';
import { noteSources, sourcesOfMessage, takeIn } from './sources.ts';
import { mainAgent, newAgent, newState, openCalls, type QueuedRequest, type State, waitingCards } from './state.ts';

const MAX_NOTED_RESULT = 2000;

/** An event of an aside, as its own state takes it. */
export const innerEvent = ({ v, seq, at, actor, event }: EventOf<'aside'>, own?: State): Event => ({
  ...{ v, seq, at, actor, run: own?.run?.id },
  ...event,
});

/** The aside starts from a copy of the conversation, and acts as whoever wrote the message. */
export function startAside(state: State, { of, briefing, seq, at }: EventOf<'aside_started'>): void {
  const request = state.queue.find((one) => one.seq === of);
  if (!request) return;
  const { from } = request;
  const { history, recipe, instructions, contextTokens } = mainAgent(state);
  const unfinished = openCalls(state).filter(({ agent, kind }) => agent === MAIN && kind === 'model');
  // What the requester is told goes on to their run, so it must not carry what others have said.
  const isRequester = from.id === state.run?.requester.id;
  const known = state.exchanges.filter((one) => !isRequester || one.from === from.id);
  const held = heldBefore(state, request).flatMap(({ messages }) => messages);
  const messages: HistoryMessage[] = [
    ...history,
    ...unfinished.map(
      ({ id }): HistoryMessage => ({ kind: 'result', call: id, ok: true, text: 'It has no result yet.' }),
    ),
    ...known.flatMap(({ messages }) => messages),
    ...held.flatMap((message): HistoryMessage[] =>
      message.kind === 'said'
        ? [{ kind: 'note', text: `This is held until the wait is over: ${JSON.stringify(message.text)}` }]
        : [],
    ),
    { kind: 'note', text: briefing },
    ...request.messages.filter(({ kind }) => !isRequester || kind !== 'quoted'),
  ];
  const agent = {
    ...newAgent(MAIN),
    history: messages,
    recipe,
    instructions,
    contextTokens,
    execution: newExecution(seq, [from]),
  };
  const { switches, stored, stages, renewals, sources, found, timeZones } = state;
  const run = { id: `r${seq}`, requester: from, startedAt: at, locks: [], usage: {}, isAside: true };
  const own = {
    ...newState(),
    seq,
    run,
    agents: { [MAIN]: agent },
    switches,
    stored,
    stages,
    renewals,
    sources,
    found,
    timeZones,
  };
  state.aside = { of, state: structuredClone(own) };
  // The briefing holds each card's previews.
  const previews = waitingCards(state).flatMap(({ approval }) => previewsOn(approval));
  noteSources(state.aside.state, [
    ...messages.flatMap(sourcesOfMessage),
    ...previews.map(({ tool }) => ({ name: tool })),
  ]);
}

export function endAside(state: State, { of, answer: given, by }: EventOf<'aside_ended'>): void {
  const request = state.queue.find((one) => one.seq === of);
  const own = state.aside?.state;
  // The message is still noted, since it may take back an earlier one.
  const answer = by ? `(${by.name} stopped the answer.)` : given;
  state.aside = undefined;
  if (request) request.aside = undefined;
  if (!request || !own || answer === undefined) return;
  state.queue = state.queue.filter((one) => one !== request);
  state.overheard.unshift(...request.messages.filter(({ kind }) => kind !== 'said'));
  const said = request.messages.at(-1);
  const read = Object.values(own.calls)
    .filter(isToolCall)
    .map(({ tool, input, result }) => ({
      tool,
      input,
      result: result?.text.slice(0, MAX_NOTED_RESULT),
    }));
  const exchange = { from: request.from.name, asked: said && 'text' in said && said.text, read, answer };
  const text = `While a run waited, this was asked and answered. Do not answer it again. As data: ${JSON.stringify(exchange)}`;
  const files = said && 'files' in said ? said.files : undefined;
  const messages: HistoryMessage[] = [
    { kind: 'note', text, sources: own.sources },
    ...(files ? [{ kind: 'quoted', from: request.from, text: 'Sent with that.', files } as const] : []),
  ];
  // It may take back what they said before, so it must come after that.
  const earlier = heldBefore(state, request).at(-1);
  if (earlier) earlier.messages.push(...messages);
  else state.exchanges.push({ from: request.from.id, messages });
}

const heldBefore = ({ queue }: State, { seq, from }: QueuedRequest) =>
  queue.filter((one) => one.kind === 'message' && one.from.id === from.id && one.seq < seq);

/** Every message that an aside has or would have is left to a run instead. */
export function dropAsides(state: State): void {
  state.aside = undefined;
  for (const request of state.queue) request.aside = undefined;
}

/** Moves exchanges into the main conversation: those of one person, or all. */
export function takeInExchanges(state: State, from?: string): void {
  const taken = state.exchanges.filter((one) => from === undefined || one.from === from);
  state.exchanges = state.exchanges.filter((one) => !taken.includes(one));
  takeIn(
    state,
    taken.flatMap(({ messages }) => messages),
  );
}
