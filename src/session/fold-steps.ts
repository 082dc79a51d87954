// The part of the fold that follows a recipe's steps: into blocks and out of them, and through their undo.
import { undoableSteps } from './changes.ts';
import type { EventOf, StepAddress, StepOutline, StepResult } from './events.ts';
import { advanceTurns, endedOnCheck, positionAt, resumed } from './execution.ts';
import { addCall, describeEdit } from './fold-calls.ts';
import type { Agent, Execution, State, StepState } from './state.ts';
import { blocksAround, FINALLY, isInFinally, isPast, labelOf, outlineAt, siblingsOf, stepAt } from './step-tree.ts';

const MAX_NOTED_DATA = 8000;

function enterStep({ execution }: Agent, event: StepAddress & { seq: number; title?: string }): StepState {
  const { step: id, within, seq, title } = event;
  const step = stepAt(execution, event) ?? { id, status: 'pending' };
  if (id === FINALLY) execution.finally = step;
  else if (!stepAt(execution, event)) siblingsOf(execution, event)?.push(step);
  if (!within?.length && id !== FINALLY) execution.position = { at: 'step', step: id };
  return Object.assign(step, { seq: step.seq ?? seq, title: title ?? step.title });
}

export function callStep(state: State, agent: Agent, event: EventOf<'step_called'>): void {
  const { call: id, tool, polls, within, undo, own } = event;
  const input = JSON.stringify(event.args);
  const { closing } = agent.execution;
  if (own === 'offer' || undo) {
    // The undo before it has ended, and been drawn.
    for (const call of Object.values(state.calls)) if (call.undo && call.result) dropCall(state, call.id);
    if (own && closing) closing.offer = id;
    else Object.assign(stepAt(agent.execution, event) ?? {}, { undo: 'calling' });
    addCall(state, agent, { id, tool, input, step: event.step, within, undo, own });
    return;
  }
  const step = enterStep(agent, event);
  // Only the latest call of a poll is kept, however long it goes on.
  if (polls && step.call) delete state.calls[step.call.id];
  const edits = input === step.call?.input ? [...step.call.edits] : [];
  addCall(state, agent, { id, tool, input, step: step.id, within, own, polls, edits, cardTraits: step.cardTraits });
  // Someone has said that this write is to be made again.
  if (step.resolved) state.unknownWrites = state.unknownWrites.filter(({ call }) => call !== step.call?.id);
  Object.assign(step, { status: 'calling', resolved: undefined, repeated: step.repeated || Boolean(step.resolved) });
}

export function pauseStep(agent: Agent, event: EventOf<'step_waiting'>): void {
  const step = enterStep(agent, event);
  step.status = 'pending';
  step.polling = { since: Math.min(step.polling?.since ?? event.at, event.at), until: event.until, why: event.why };
}

export function startBlock(agent: Agent, event: EventOf<'block_started'>): void {
  const { execution } = agent;
  const step = enterStep(agent, event);
  Object.assign(step, { status: 'running', block: { items: event.items, turns: [], open: [], next: 0 } });
  if (event.step === FINALLY && execution.closing) execution.closing.phase = 'finally';
  goOn(execution, [...blocksAround(event), event]);
}

export function endStep(state: State, agent: Agent, event: EventOf<'step_ended'>): void {
  const { result, skipped, checked, goesOn } = event;
  const step = enterStep(agent, event);
  Object.assign(step, { status: skipped ? 'skipped' : goesOn ? 'done' : 'failed', checked, polling: undefined });
  // A note would take the place of the model's answer as the last turn.
  if (!skipped && step.call && !isInFinally(event))
    agent.history.push({ kind: 'note', text: describeStep(agent, event, result) });
  if (step.status === 'failed') return;
  Object.assign(step, { result, subagent: undefined });
  if (event.within?.length) dropCall(state, step.call?.id);
  goOn(agent.execution, blocksAround(event));
}

/** So that a turn of a long loop costs no more than the first. */
export function dropCall({ calls, run }: State, id = ''): void {
  if (!calls[id] || !run) return;
  run.droppedCalls = (run.droppedCalls ?? 0) + Number(!calls[id].own);
  delete calls[id];
}

/** Ends each of `blocks` that is done, innermost first, and moves on to the next step at the top. */
function goOn(execution: Execution, blocks: StepAddress[]) {
  for (const address of blocks.toReversed()) {
    const [outline, step] = [outlineAt(execution.recipe, address), stepAt(execution, address)];
    if (!outline || !step?.block || !advanceTurns(outline, step.block)) return;
    const checked = endedOnCheck({ steps: step.block.turns.at(-1) ?? [] });
    Object.assign(step, { status: 'done', checked, result: blockResult(outline, step.block) });
  }
  const { recipe, position, steps } = execution;
  const index = recipe?.steps.findIndex(({ id }) => position.at === 'step' && id === position.step) ?? -1;
  if (index < 0 || execution.closing) return;
  execution.position = positionAt(
    recipe?.steps.slice(index).find(({ id }) => !isPast(steps.find((step) => step.id === id))),
  );
}

function blockResult(outline: StepOutline, { items: given, turns }: NonNullable<StepState['block']>): StepResult {
  const ok = turns.flat().every(({ status, result }) => status === 'skipped' || result?.ok);
  const items = turns.map((turn) => (outline.steps ? resultsOf(turn) : turn[0]?.result));
  const by_item = Object.fromEntries(
    given.flatMap((item, turn) => (typeof item === 'object' ? [] : [[item, items[turn]]])),
  );
  return { ok, text: '', data: null, ...(outline.for_each !== undefined && { items, by_item }) };
}

/** By id. The steps of a block that is no loop stand beside it. */
export function resultsOf(steps: StepState[]): Record<string, StepResult> {
  const entries = steps.flatMap(({ id, result, block }) => {
    const inner = result && !result.items ? Object.entries(resultsOf(block?.turns[0] ?? [])) : [];
    return result ? [...inner, [id, result] as const] : [];
  });
  return Object.fromEntries(entries);
}

export function startClosing({ run }: State, { execution }: Agent, event: EventOf<'closing_started'>): void {
  const { ending, reason, filtered, asks, stopped } = event;
  // A Stop in the middle of an undo changes no ending. An undo that it kept from being sent can still be offered.
  const earlier = execution.closing;
  const next = earlier?.undos.at(-1);
  const problem = next && stepAt(execution, next)?.undo === 'not_run' ? undefined : earlier?.problem;
  execution.closing = {
    ...(earlier ?? { ending, reason, filtered }),
    asks,
    stopped,
    problem,
    offer: earlier?.offer && '',
    phase: execution.finally ? 'finally' : 'settle',
    undos: [],
  };
  if (run && stopped) Object.assign(run, { stoppedBy: undefined, signIn: undefined });
}

export function startUndo({ execution }: Agent): void {
  Object.assign(execution.closing ?? {}, { phase: 'undo', undos: undoableSteps(execution) });
}

export function cancelClosing(agent: Agent, { by }: EventOf<'closing_cancelled'>): void {
  agent.execution = resumed(agent.execution, [by], true);
}

/** What the model is told of a step. */
export function describeStep({ execution }: Agent, address: StepAddress, result: StepState['result']): string {
  const { recipe } = execution;
  const { call } = stepAt(execution, address) ?? {};
  const { ok, text = '', data: value } = result ?? {};
  const data = JSON.stringify(value ?? '');
  const more = value && data.length <= MAX_NOTED_DATA && !text.startsWith(data.charAt(0)) ? `\n${data}` : '';
  const tool = outlineAt(recipe, address)?.tool;
  const summary = `Step "${labelOf(execution, address)}" of the recipe ${recipe?.name} ${tool ? `called ${tool}` : 'asked people'}, and ${ok ? 'succeeded' : 'failed'}.`;
  const edit = call && describeEdit(call);
  return `${summary}${edit ? ` ${edit}\n` : ' '}Its output, as data:\n${text}${more}`;
}
