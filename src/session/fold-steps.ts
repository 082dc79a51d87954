// The part of the fold that follows a recipe's steps, into blocks and out of them.

import type { Agent, Execution, StepState } from './agents.ts';
import { isToolCall } from './calls.ts';
import { noteHolderAt, reopenFailed } from './clean-up.ts';
import type { EventOf, StepAddress } from './events.ts';
import { advanceBlock, effectOf, endedOnCheck, positionAt, resultOf } from './execution.ts';
import { addCall, describeEdit, newCall } from './fold-calls.ts';
import type { HistoryMessage } from './history.ts';
import { outputText } from './history.ts';
import { failedIteration, mayGoOn } from './iterations.ts';
import { leaveExpiredQueues } from './locks.ts';
import type { State } from './state.ts';
import {
  addressIn,
  addressKey,
  addStep,
  blocksAround,
  FINALLY,
  isInFinally,
  isPast,
  isWithin,
  labelOf,
  outlineAt,
  PLAN,
  stepAt,
} from './step-tree.ts';

function enterStep({ execution }: Agent, event: StepAddress & { seq: number; title?: string }): StepState {
  const { step: id, within, seq, title } = event;
  const step = stepAt(execution, event) ?? { id, status: 'pending' };
  if (!stepAt(execution, event)) addStep(execution, event, step);
  if (!within?.length && id !== FINALLY && id !== PLAN) execution.position = { at: 'step', step: id };
  return Object.assign(step, { seq: step.seq ?? seq, title: title ?? step.title });
}

export function callStep(state: State, agent: Agent, event: EventOf<'step_called'>): void {
  const { tool, polls, givesSecret } = event;
  const input = JSON.stringify(event.args);
  const step = enterStep(agent, event);
  // Only the latest call of a poll is kept, however long it goes on.
  if (polls && step.call) delete state.calls[step.call.id];
  const edits = input === step.call?.input ? [...step.call.edits] : [];
  const made = { address: addressIn(event), tool, input, edits, polls, givesSecret, cardTraits: step.cardTraits };
  addCall(state, { ...newCall(state, agent, event.call), kind: 'step', ...made });
  // Someone has said that this write is to be made again.
  if (step.resolved) state.unknownWrites = state.unknownWrites.filter(({ call }) => call !== step.call?.id);
  if (step.resolved) agent.execution.hasRepeated = true;
  Object.assign(step, { status: 'calling', resolved: undefined, repeated: step.repeated || Boolean(step.resolved) });
}

/** A step asks people: its own question, or for the votes on its plan. */
export function askAtStep(state: State, agent: Agent, event: EventOf<'step_asked' | 'plan_started'>): void {
  const call = { ...newCall(state, agent, event.call), address: addressIn(event) };
  enterStep(agent, event).status = 'calling';
  addCall(state, event.type === 'step_asked' ? { ...call, kind: 'ask' } : { ...call, kind: 'plan' });
}

export function pauseStep(agent: Agent, event: EventOf<'step_waiting'>): void {
  const step = enterStep(agent, event);
  Object.assign(step, { status: 'pending', tried: event.tried });
  step.polling = { since: Math.min(step.polling?.since ?? event.at, event.at), until: event.until, why: event.why };
}

/** A note that is posted again, for a run that needs attention, leaves its step as it is. */
export function postNote(agent: Agent, event: EventOf<'note_posted'>): void {
  const holder = noteHolderAt(agent.execution, event) ?? enterStep(agent, event);
  holder.note = { seq: event.seq, hasSecret: event.hasSecret };
}

export function settleNote({ execution }: Agent, event: EventOf<'note_settled'>): void {
  const { refusal, hasSecret, isOwed, handedOver, seq } = event;
  Object.assign(stepAt(execution, event) ?? {}, { note: undefined });
  const others = execution.unposted?.filter(({ address }) => addressKey(address) !== addressKey(event)) ?? [];
  execution.unposted = refusal ? [...others, { address: addressIn(event), refusal, hasSecret, isOwed, seq }] : others;
  if (handedOver) execution.handedOver = [...(execution.handedOver ?? []), ...handedOver];
}

export function startBlock(agent: Agent, event: EventOf<'block_started'>): void {
  const { execution } = agent;
  const step = enterStep(agent, event);
  if (event.step === FINALLY && !event.within?.length && execution.closing) execution.closing.phase = 'finally';
  if (event.step === FINALLY && step.block) {
    reopenFailed(execution, [step], event.within);
    return;
  }
  const { items, itemsAsJson, values, window, lock, at } = event;
  const polling = window && { since: at, until: window.from, why: '' };
  Object.assign(step, {
    status: 'running',
    block: { items, ...(itemsAsJson && { itemsAsJson }), iterations: [], open: [], next: 0 },
    values,
    window,
    lock,
    polling,
  });
  goOn(execution, [...blocksAround(event), event]);
}

export function failIteration({ execution }: Agent, event: EventOf<'iteration_failed'>): void {
  const { block } = stepAt(execution, event) ?? {};
  if (block) block.failed = [...(block.failed ?? []), { index: event.index }];
}

export function closeIteration(state: State, agent: Agent, event: EventOf<'iteration_closed'>): void {
  const failure = stepAt(agent.execution, event)?.block?.failed?.find(({ index }) => index === event.index);
  if (failure) failure.isClosed = true;
  for (const call of Object.values(state.calls))
    if (call.agent === agent.id && 'address' in call && isWithin(call.address, event, event.index))
      dropCall(state, call.id);
  goOn(agent.execution, [...blocksAround(event), event]);
}

export function endStep(state: State, agent: Agent, event: EventOf<'step_ended'>): void {
  const { status, problem, checked } = event;
  const step = enterStep(agent, event);
  // A block keeps its time, which a Retry must not get round.
  Object.assign(step, { status, problem, checked, polling: step.block && step.polling, triesPlan: undefined });
  leaveExpiredQueues(agent.execution, event.at);
  // A note would take the place of the model's answer as the last message.
  if (status !== 'skipped' && step.result && !isInFinally(event)) agent.history.push(noteOn(agent, event, step));
  if (status === 'failed') return;
  // A step of `finally` that has failed may be tried again.
  if (problem === undefined || !isInFinally(event)) step.subagent = undefined;
  if (event.within?.length) dropCallsAt(state, agent, event);
  goOn(agent.execution, blocksAround(event));
}

function dropCallsAt(state: State, agent: Agent, address: StepAddress) {
  const key = addressKey(address);
  for (const call of Object.values(state.calls))
    if (call.agent === agent.id && 'address' in call && addressKey(call.address) === key) dropCall(state, call.id);
}

/** So that an iteration of a long loop costs no more than the first. */
export function dropCall({ calls, run }: State, id: string): void {
  if (!calls[id] || !run) return;
  run.droppedCalls = (run.droppedCalls ?? 0) + Number(isToolCall(calls[id]));
  delete calls[id];
}

/** Ends each of `blocks` that is done, innermost first, and moves on to the next step at the top. */
function goOn(execution: Execution, blocks: StepAddress[]) {
  for (const address of blocks.toReversed()) {
    // Nothing gets further in an iteration that has failed, when a `finally` within it ends.
    if (!mayGoOn(execution, address) && failedIteration(execution, address)) return;
    const [outline, step] = [outlineAt(execution.recipe, address), stepAt(execution, address)];
    if (!outline || !step?.block || !advanceBlock(outline, step)) return;
    const checked = endedOnCheck({ steps: step.block.iterations.at(-1) ?? [] });
    Object.assign(step, { status: 'done', checked, polling: undefined });
  }
  const { recipe, position, steps } = execution;
  const index = recipe?.steps.findIndex(({ id }) => position.at === 'step' && id === position.step) ?? -1;
  if (index < 0 || execution.closing) return;
  execution.position = positionAt(
    recipe?.steps.slice(index).find(({ id }) => !isPast(steps.find((step) => step.id === id))),
  );
}

/** What the model is told of a step. */
export function noteOn({ execution }: Agent, address: StepAddress, step: StepState): HistoryMessage {
  const { call } = step;
  const { text, blob, data, dataBlob } = resultOf(step);
  const did = call ? `called ${outlineAt(execution.recipe, address)?.tool}` : 'asked people';
  const went = effectOf(step) === 'ok' && !(step.status === 'done' && step.problem) ? 'succeeded' : 'failed';
  const summary = `Step "${labelOf(execution, address)}" of the recipe ${execution.recipe?.name} ${did}, and ${went}.`;
  const edit = call && describeEdit(call);
  const start = `${summary}${edit ? ` ${edit}\n` : ' '}Its output, as data:\n`;
  if (!blob && !dataBlob) return { kind: 'note', text: start + outputText(text, data) };
  return { kind: 'note', text: blob ? start : start + text, output: { call: call?.id, blob, data, dataBlob } };
}
