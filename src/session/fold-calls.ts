import { isDeepStrictEqual } from 'node:util';
import type { Args, DraftOf, Event, EventOf, Requirement } from './events.ts';
import { noteSources } from './sources.ts';
import {
  type Agent,
  type Call,
  mainAgent,
  type State,
  type StepState,
  type UnknownWrite,
  waitingCards,
} from './state.ts';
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
  if ('tool' in event && event.tool) call.tool = event.tool;
  if (['vote_cast', 'call_resumed', 'call_edited'].includes(event.type))
    Object.assign(call, { needsPress: undefined, pressedUnder: event.configHash });

  switch (event.type) {
    case 'approval_requested': {
      const firstRevision = approval?.earlier?.firstRevision ?? event.revision - 1;
      const earlier = event.changed === 'preview' ? { preview: approval?.preview, firstRevision } : undefined;
      Object.assign(call, {
        phase: 'waiting',
        schemaHash: event.schemaHash,
        approval: { ...event, votes: [], earlier },
      });
      noteAsked(state, event.needs);
      if (step) step.cardTraits ??= event.traits ?? {};
      break;
    }
    case 'vote_cast':
      approval?.votes.push(event.forThread ? { ...event.vote, forThread: true } : event.vote);
      if (event.forThread)
        state.grants.push({ user: event.vote.by.id, tool: call.tool, destination: approval?.destination });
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
      if (approval) approval.destination ??= event.destination;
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
      call.edits.push({ by: event.by, before: approval?.args ?? {} });
      Object.assign(call, { phase: 'new', input: JSON.stringify(event.args) });
      // No vote can bind to the edited call until the gate has decided it again.
      if (approval) Object.assign(approval, { args: event.args, hash: '', votes: [], preview: undefined });
      break;
    case 'call_permitted':
      call.planned = event.planned;
      // A plan's votes count for each of its calls once.
      for (const { calls } of plansAround(state, call)) delete calls[planKey({ ...call, step: call.step ?? '' })];
      break;
    case 'call_started':
      // A call that is sent again asks its own questions.
      for (const question of call.questions) question.withdrawn = true;
      Object.assign(call, { phase: 'started', startedAt: event.at, sent: event.args, repeatable: event.repeatable });
      state.unknownWrites = state.unknownWrites.filter((write) => !isSameCall(write, call.tool, event.args));
      call.readOnly ||= event.repeatable;
      call.write = event.write ?? !call.readOnly;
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

function finish(
  state: State,
  call: Call,
  {
    outcome,
    text,
    blob,
    data,
    files,
    by,
    reason,
    frozen,
    warning,
    sources = [],
    found = [],
    at,
    seq,
  }: EventOf<'call_finished'>,
) {
  call.phase = 'done';
  call.result = { outcome, at, by, reason, frozen, data, text: call.step ? text : text.slice(0, KEPT_CHARS) };
  if (outcome === 'unknown' && call.sent && !call.readOnly) {
    const write = { call: call.id, tool: call.tool, args: call.sent, agent: call.agent, seq };
    state.unknownWrites = [...state.unknownWrites.slice(1 - MAX_UNKNOWN_WRITES), write];
  }
  if (blob) state.stored[call.id] = blob;
  if (call.startedAt !== undefined && !call.own) noteSources(state, [{ name: call.tool }, ...sources]);
  if (call.write) noteWrite(state, call);
  const subagent = state.agents[call.id];
  delete state.agents[call.id];
  const step = stepOf(state, call);
  if (step) {
    const { id, tool, input, edits, readOnly, own, result } = call;
    Object.assign(step, { status: 'returned', call: { id, tool, input, edits, readOnly, own, result } });
    if (own === 'plan' && outcome === 'ok') Object.assign(step, { status: 'running', plan: planOf(call) });
    if (call.sent || subagent) noteChange(state, call, step);
    // A call that never started its subagent leaves that of an earlier try in place.
    if (subagent) step.subagent = outcome === 'ok' ? undefined : subagent;
  }
  if (call.undo) finishUndo(state, call);
  if (call.step) return;
  const used = [call.tool, ...found.toReversed()];
  state.found = [...state.found.filter((name) => !used.includes(name)), ...used].slice(-MAX_FOUND);
  const modelText = [describeEdit(call), warning, text].filter(Boolean).join('\n\n');
  state.agents[call.agent]?.history.push({
    kind: 'result',
    call: call.id,
    ok: outcome === 'ok',
    text: modelText,
    files,
  });
}

function noteWrite(state: State, { agent, startedAt }: Call) {
  for (const { execution } of [state.agents[agent] ?? [], mainAgent(state)].flat())
    execution.firstWriteAt ??= startedAt;
}

function noteAsked(state: State, needs: Requirement[]) {
  const { execution } = mainAgent(state);
  execution.asked = [...new Set([...(execution.asked ?? []), ...needs.flatMap(({ by = [] }) => by)])];
}

function planOf({ approval }: Call): StepState['plan'] {
  const calls = Object.fromEntries((approval?.plan ?? []).map((one) => [planKey(one), one]));
  return { calls, votes: approval?.votes ?? [] };
}

/** The plans of the blocks that a step's call is in. */
export function plansAround({ agents }: State, { agent, step = '', within }: Pick<Call, 'agent' | 'step' | 'within'>) {
  const { execution } = agents[agent] ?? {};
  return blocksAround({ step, within }).flatMap((block) => (execution && stepAt(execution, block)?.plan) ?? []);
}

function noteChange({ agents }: State, { agent, step: id = '', within, readOnly }: Call, step: StepState) {
  const { execution } = agents[agent] as Agent;
  const address = { step: id, within };
  if (readOnly && !outlineAt(execution.recipe, address)?.undo) return;
  if (step.isChange) execution.changes = execution.changes.filter((one) => addressKey(one) !== addressKey(address));
  step.isChange = true;
  execution.changes.push(address);
}

function finishUndo({ agents }: State, { agent, step = '', within, result }: Call) {
  const { execution } = agents[agent] as Agent;
  const { closing } = execution;
  Object.assign(stepAt(execution, { step, within }) ?? {}, { undo: result?.outcome });
  if (!closing || !result) return;
  const why = result.by ? `It was denied by ${result.by.name}.` : (result.reason ?? result.text).slice(0, 300);
  if (result.outcome === 'ok') closing.undos.pop();
  else closing.problem = `The undo stopped at ${labelOf(execution, { step, within })}. ${why}`;
}

export const isSameCall = (write: UnknownWrite, tool: string, args: Args): boolean =>
  write.tool === tool && isDeepStrictEqual(write.args, args);

/** The step whose own call this is. An undo, an offer to undo and a `retry` check have none. */
export function stepOf({ agents }: State, { agent, step, within, attempt, undo, own }: Call): StepState | undefined {
  const { execution } = agents[agent] ?? {};
  return execution && step && !attempt && !undo && own !== 'offer' ? stepAt(execution, { step, within }) : undefined;
}

/** For the model, which would otherwise believe that the call ran as it was first written. */
export function describeEdit({ edits, input }: Pick<Call, 'edits' | 'input'>): string | undefined {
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

export function addCall(
  state: State,
  agent: Agent,
  call: Pick<
    Call,
    'id' | 'tool' | 'input' | 'schemaHash' | 'step' | 'within' | 'undo' | 'own' | 'polls' | 'attempt' | 'cardTraits'
  > &
    Partial<Pick<Call, 'edits'>>,
) {
  const { seq } = state;
  state.calls[call.id] = { edits: [], ...call, agent: agent.id, turn: agent.turns, phase: 'new', seq, questions: [] };
}
