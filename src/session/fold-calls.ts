import { isDeepStrictEqual } from 'node:util';
import type { Call, ModelsCall, PlanCall, StepCall, ToolCall, UndoCall } from './calls.ts';
import { isToolCall } from './calls.ts';
import type { Args, CallCard, DraftOf, Event, EventOf, Requirement } from './events.ts';
import { noteSources } from './sources.ts';
import { type Agent, mainAgent, type State, type StepState, type UnknownWrite, waitingCards } from './state.ts';
import { addressKey, blocksAround, labelOf, outlineAt, planKey, stepAt } from './step-tree.ts';

const KEPT_CHARS = 1000;
const MAX_UNKNOWN_WRITES = 50;
const MAX_FOUND = 40;

/** The part of the fold that follows one tool call, from the gate to its result. */
export function foldCall(state: State, event: Extract<Event, { call: string }>): void {
  const call = state.calls[event.call];
  if (!call || call.phase === 'done' || event.type === 'vote_refused') return;
  const { approval } = call;
  const step = stepOf(state, call);
  call.seq = event.seq;
  if ('tool' in event && event.tool && isToolCall(call)) call.tool = event.tool;
  if (['vote_cast', 'call_resumed', 'call_edited'].includes(event.type))
    Object.assign(call, { needsPress: undefined, pressedUnder: event.configHash });

  switch (event.type) {
    case 'approval_requested':
      call.phase = 'waiting';
      noteAsked(state, event.needs);
      if (event.kind === 'plan') call.approval = { ...event, votes: [] };
      else if (isToolCall(call)) putOnCard(call, event, step);
      break;
    case 'vote_cast':
      approval?.votes.push(event.forThread ? { ...event.vote, forThread: true } : event.vote);
      if (event.forThread && approval?.kind === 'call')
        state.grants.push({ user: event.vote.by.id, tool: approval.tool, destination: approval.destination });
      call.phase = 'new';
      break;
    case 'reason_given':
      mainAgent(state).execution.reason = event.text;
      for (const card of waitingCards(state)) Object.assign(card, { phase: 'new', seq: event.seq });
      break;
    case 'approval_pending':
      if (approval)
        Object.assign(approval, {
          needs: event.needs,
          votes: [...event.votes],
          postponed: undefined,
          freeze: event.freeze,
          ready: event.ready,
        });
      if (approval?.kind === 'call') approval.destination ??= event.destination;
      call.phase = 'waiting';
      break;
    case 'call_postponed':
      if (approval) Object.assign(approval, { postponed: event.reason, ready: undefined });
      Object.assign(call, { phase: 'waiting', startedAt: undefined, repeatable: undefined });
      break;
    case 'call_resumed':
      if (approval) Object.assign(approval, { postponed: undefined, ready: undefined });
      call.phase = 'new';
      break;
    case 'approval_reminded':
      if (approval) approval.remindAt = undefined;
      break;
    case 'call_edited':
    case 'call_permitted':
    case 'call_started':
      if (isToolCall(call)) foldToolCall(state, call, event);
      break;
    case 'agent_started':
      Object.assign(call, { phase: 'waiting', startedAt: event.at });
      break;
    case 'question_asked':
      call.questions.push({ ...event.question });
      // A server's question leaves its call running. A frontend tool is nothing but its question.
      if (call.phase === 'new') Object.assign(call, { phase: 'waiting', startedAt: event.at });
      break;
    case 'question_withdrawn':
      Object.assign(call.questions[event.index] ?? {}, { withdrawn: true });
      break;
    case 'question_answered':
      Object.assign(call.questions[event.index] ?? {}, { answer: event.answer, by: event.by });
      if (call.phase === 'waiting') call.phase = 'new';
      break;
    case 'call_finished':
      finish(state, call, event);
      break;
  }
}

function putOnCard(call: ToolCall, card: CallCard & { at: number }, step: StepState | undefined) {
  const { approval } = call;
  const firstRevision = approval?.earlier?.firstRevision ?? card.revision - 1;
  const earlier = card.changed === 'preview' ? { preview: approval?.preview, firstRevision } : undefined;
  call.schemaHash = card.schemaHash;
  call.approval = { ...card, votes: [], earlier };
  if (step) step.cardTraits ??= card.traits;
}

function foldToolCall(state: State, call: ToolCall, event: EventOf<'call_edited' | 'call_permitted' | 'call_started'>) {
  const { approval } = call;
  switch (event.type) {
    case 'call_edited':
      call.edits.push({ by: event.by, before: approval?.args ?? {} });
      Object.assign(call, { phase: 'new', input: JSON.stringify(event.args) });
      // No vote can bind to the edited call until the gate has decided it again.
      if (approval) Object.assign(approval, { args: event.args, hash: '', votes: [], preview: undefined });
      break;
    case 'call_permitted':
      call.planned = event.planned;
      // A plan's votes count for each of its calls once.
      if ('address' in call)
        for (const { calls } of plansAround(state, call)) delete calls[planKey(call.address, call.kind === 'undo')];
      break;
    case 'call_started':
      // A call that is sent again asks its own questions.
      for (const question of call.questions) question.withdrawn = true;
      Object.assign(call, { phase: 'started', startedAt: event.at, sent: event.args, repeatable: event.repeatable });
      state.unknownWrites = state.unknownWrites.filter((write) => !isSameCall(write, call.tool, event.args));
      call.readOnly ||= event.repeatable;
      call.write = event.write;
      break;
  }
}

function finish(state: State, call: Call, event: EventOf<'call_finished'>) {
  const { outcome, seq, at, by, reason, frozen, text, blob, blobIsMasked, data, dataBlob, missing } = event;
  const result = { outcome, seq, at, by, reason, frozen, text, blob, blobIsMasked, data, dataBlob, missing };
  Object.assign(call, { phase: 'done', result });
  if (blob) state.stored[call.id] = blob;
  if (isToolCall(call)) noteEffects(state, call, event);
  const subagent = state.agents[call.id];
  delete state.agents[call.id];
  const step = stepOf(state, call);
  if (step) Object.assign(step, { status: 'returned', result });

  switch (call.kind) {
    case 'model':
      result.text = text.slice(0, KEPT_CHARS);
      return tellModel(state, call, event);
    case 'step':
      return step && finishStep(state, call, step, subagent);
    case 'plan':
      if (step && outcome === 'ok') Object.assign(step, { status: 'running', plan: planOf(call), result: undefined });
      return;
    case 'undo':
      return finishUndo(state, call);
    case 'ask':
    case 'check':
    case 'offer':
      return;
    default:
      call satisfies never;
  }
}

function noteEffects(state: State, call: ToolCall, { outcome, seq, sources = [] }: EventOf<'call_finished'>) {
  if (outcome === 'unknown' && call.sent && !call.readOnly) {
    const write = { call: call.id, tool: call.tool, args: call.sent, agent: call.agent, seq };
    state.unknownWrites = [...state.unknownWrites.slice(1 - MAX_UNKNOWN_WRITES), write];
  }
  if (call.startedAt !== undefined) noteSources(state, [{ name: call.tool }, ...sources]);
  if (call.write) noteWrite(state, call);
}

function tellModel(
  state: State,
  call: ModelsCall,
  { outcome, text, warning, files, found = [] }: EventOf<'call_finished'>,
) {
  const used = [call.tool, ...found.toReversed()];
  state.found = [...state.found.filter((name) => !used.includes(name)), ...used].slice(-MAX_FOUND);
  const told = [describeEdit(call), warning, text].filter(Boolean).join('\n\n');
  state.agents[call.agent]?.history.push({ kind: 'result', call: call.id, ok: outcome === 'ok', text: told, files });
}

function finishStep(state: State, call: StepCall, step: StepState, subagent: Agent | undefined) {
  const { id, tool, input, edits, readOnly } = call;
  step.call = { id, tool, input, edits, readOnly };
  if (call.sent || subagent) noteChange(state, call, step);
  // A call that never started its subagent leaves that of an earlier try in place.
  if (subagent) step.subagent = call.result?.outcome === 'ok' ? undefined : subagent;
}

function noteWrite(state: State, { agent, startedAt }: Call) {
  for (const { execution } of [state.agents[agent] ?? [], mainAgent(state)].flat())
    execution.firstWriteAt ??= startedAt;
}

function noteAsked(state: State, needs: Requirement[]) {
  const { execution } = mainAgent(state);
  execution.asked = [...new Set([...(execution.asked ?? []), ...needs.flatMap(({ by = [] }) => by)])];
}

function planOf({ approval }: PlanCall): StepState['plan'] {
  const calls = Object.fromEntries((approval?.plan ?? []).map((one) => [planKey(one, one.undo), one]));
  return { calls, votes: approval?.votes ?? [] };
}

/** The plans of the blocks that a step's call is in. */
export function plansAround({ agents }: State, call: Call) {
  const { execution } = agents[call.agent] ?? {};
  const blocks = 'address' in call ? blocksAround(call.address) : [];
  return blocks.flatMap((block) => (execution && stepAt(execution, block)?.plan) ?? []);
}

function noteChange({ agents }: State, { agent, address, readOnly }: StepCall, step: StepState) {
  const { execution } = agents[agent] as Agent;
  if (readOnly && !outlineAt(execution.recipe, address)?.undo) return;
  if (step.isChange) execution.changes = execution.changes.filter((one) => addressKey(one) !== addressKey(address));
  step.isChange = true;
  execution.changes.push(address);
}

function finishUndo({ agents }: State, { agent, address, result }: UndoCall) {
  const { execution } = agents[agent] as Agent;
  const { closing } = execution;
  Object.assign(stepAt(execution, address) ?? {}, { undo: result?.outcome });
  if (!closing || !result) return;
  const why = result.by ? `It was denied by ${result.by.name}.` : (result.reason ?? result.text).slice(0, 300);
  if (result.outcome === 'ok') closing.undos.pop();
  else closing.problem = `The undo stopped at ${labelOf(execution, address)}. ${why}`;
}

export const isSameCall = (write: UnknownWrite, tool: string, args: Args): boolean =>
  write.tool === tool && isDeepStrictEqual(write.args, args);

/** The step whose own call this is. An undo, an offer to undo and a `retry` check have none. */
export function stepOf({ agents }: State, call: Call): StepState | undefined {
  const { execution } = agents[call.agent] ?? {};
  return execution && 'address' in call && call.kind !== 'undo' ? stepAt(execution, call.address) : undefined;
}

/** For the model, which would otherwise believe that the call ran as it was first written. */
export function describeEdit({ edits, input }: Pick<ToolCall, 'edits' | 'input'>): string | undefined {
  const editor = edits.at(-1)?.by.name;
  return editor && `${editor} edited this call's arguments to ${input}`;
}

type StageEvent = DraftOf<
  'extension_configured' | 'extension_connected' | 'extension_failed' | 'tools_visible' | 'tools_left_out'
>;

/** What a stage event is about, and what it says of it. Two with the same key and value say the same. */
export function stageOf(event: StageEvent): { key: string; value: string } {
  switch (event.type) {
    case 'extension_configured':
      return { key: `configured ${event.extension}`, value: event.configHash };
    case 'extension_connected':
      return { key: `connected ${event.extension}`, value: `${event.server} ${event.connectMs}` };
    case 'extension_failed':
      return { key: `connected ${event.extension}`, value: 'failed' };
    case 'tools_visible':
      return { key: `visible ${event.agent ?? ''}`, value: event.version };
    case 'tools_left_out':
      return { key: `left out ${event.agent ?? ''}`, value: event.tools.map(({ name }) => name).join() };
  }
}

/** What every call begins with. */
export const newCall = ({ seq }: State, agent: Agent, id: string) =>
  ({ id, agent: agent.id, phase: 'new', seq, questions: [] }) satisfies Partial<Call>;

export function addCall(state: State, call: Call): void {
  state.calls[call.id] = call;
}
