// The part of the fold that takes a call's result to whatever waits for it.

import type { Agent, Plan, StepState } from './agents.ts';
import type { Call, ModelsCall, OfferCall, PlanCall, StepCall, ToolCall, UndoCall } from './calls.ts';
import { isToolCall } from './calls.ts';
import { innerFactsOf } from './changes.ts';
import { cleanUpOf, hasCleanUpLeft } from './clean-up.ts';
import type { EventOf } from './events.ts';
import { describeEdit, foldCall, involvedIn, stepOf } from './fold-calls.ts';
import { noteSources } from './sources.ts';
import type { State } from './state.ts';
import { mainAgent } from './state.ts';
import { addressKey, everyBegunStep, outlineAt, PLAN, planKey, stepAt } from './step-tree.ts';

const KEPT_CHARS = 1000;
const MAX_UNKNOWN_WRITES = 50;
const MAX_FOUND = 40;

export function finishCall(state: State, event: EventOf<'call_finished'>): void {
  const call = state.calls[event.call];
  if (!call || call.phase === 'done') return;
  foldCall(state, event);
  const { outcome, seq, at, by, reason, frozen, text, blob, blobIsMasked, data, dataBlob, stdout, http, missing } =
    event;
  const stored = { text, blob, blobIsMasked, data, dataBlob, stdout, http, missing, isSecret: event.isSecret };
  const result = { outcome, seq, at, by, reason, frozen, ...stored };
  Object.assign(call, { phase: 'done', result });
  if (blob) state.stored[call.id] = blob;
  if (isToolCall(call)) noteEffects(state, call, event);
  const subagent = state.agents[call.id];
  delete state.agents[call.id];
  if (state.run && subagent && hasCleanUpLeft(subagent.execution))
    state.run.unclean = [...(state.run.unclean ?? []), { ...subagent, history: [] }];
  const step = stepOf(state, call);
  if (step) Object.assign(step, { status: 'returned', result });

  switch (call.kind) {
    case 'model':
      result.text = text.slice(0, KEPT_CHARS);
      tellModel(state, call, event);
      break;
    case 'step':
      if (step) finishStep(state, call, step, subagent);
      break;
    case 'plan':
      if (step && outcome === 'ok')
        Object.assign(step, {
          status: step.id === PLAN ? 'done' : 'running',
          plan: planOf(state, call),
          result: undefined,
        });
      break;
    case 'undo':
      finishUndo(state, call, subagent);
      break;
    case 'offer':
      finishOffer(state, call);
      break;
    case 'revisit':
      if (subagent) finishRevisit(state, subagent);
      break;
    case 'ask':
    case 'check':
      break;
    default:
      call satisfies never;
  }
}

function noteEffects(state: State, call: ToolCall, { outcome, seq, sources = [] }: EventOf<'call_finished'>) {
  if (outcome === 'unknown' && call.sent && !call.readOnly) {
    const of = cleanUpOf(state, call) && state.run?.id;
    const write = { call: call.id, tool: call.tool, args: call.sent, agent: call.agent, seq, cleanUpOf: of };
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
  const { id, tool, input, edits, readOnly, givesSecret, sentSeq } = call;
  step.call = { id, tool, input, edits, readOnly, givesSecret, sentSeq };
  // A call that never started its subagent leaves that of an earlier try in place.
  if (subagent) {
    const inner = innerFactsOf(state, subagent);
    // The model's calls of an earlier try are no longer kept.
    inner.holdsWrite ||= Boolean(step.subagent?.modelTurns && step.inner?.holdsWrite);
    Object.assign(step, { inner, subagent: call.result?.outcome === 'ok' ? undefined : subagent });
  }
  if (call.sent) step.hasErred = call.result?.outcome === 'error' || undefined;
  if (call.sent || subagent) noteChange(state, call, step);
}

function noteWrite(state: State, { agent, startedAt }: Call) {
  for (const { execution } of [state.agents[agent] ?? [], mainAgent(state)].flat())
    execution.firstWriteAt ??= startedAt;
}

function planOf(state: State, { approval }: PlanCall): Plan {
  const calls = Object.fromEntries((approval?.plan ?? []).map((one) => [planKey(one, one.undo), one]));
  return { calls, votes: approval?.votes ?? [], needs: approval?.needs ?? [], involved: involvedIn(state) };
}

function noteChange({ agents }: State, { agent, address, readOnly }: StepCall, step: StepState) {
  const { execution } = agents[agent] as Agent;
  const onlyRead = readOnly || (step.inner && !step.inner.holdsWrite && !step.subagent);
  if (onlyRead && !outlineAt(execution.recipe, address)?.undo) return;
  if (step.isChange) execution.changes = execution.changes.filter((one) => addressKey(one) !== addressKey(address));
  step.isChange = true;
  execution.changes.push(address);
}

function finishUndo(state: State, { agent, address, result }: UndoCall, subagent: Agent | undefined) {
  const { execution } = state.agents[agent] as Agent;
  const { closing } = execution;
  const step = stepAt(execution, address);
  if (!result || !step) return;
  if (subagent) step.undoSubagent = result.outcome === 'ok' ? undefined : subagent;
  // An earlier try may have taken effect, whatever has gone wrong with this one.
  if (result.outcome === 'ok' || step.undo !== 'unknown') step.undo = result.outcome;
  // It was said to have taken effect, and has now been taken back, so to send it again repeats nothing.
  if (result.outcome === 'ok' && step.resolved?.resolution === 'took_effect')
    state.unknownWrites = state.unknownWrites.filter(({ call }) => call !== step.call?.id);
  const why = result.by ? `It was denied by ${result.by.name}.` : (result.reason ?? result.text);
  if (result.outcome === 'ok') closing?.undos.pop();
  else if (closing) closing.failedUndo = { address, why };
  // That of a failed iteration. One that was not sent gets its turn again as the run closes.
  else if (result.outcome !== 'not_run') execution.failedUndo = { address, why };
}

function finishOffer({ agents }: State, { agent, questions }: OfferCall) {
  const answer = questions[0]?.answer?.kind;
  const offer = answer === undefined ? 'unanswered' : answer === 'declined' ? 'declined' : 'accepted';
  Object.assign(agents[agent]?.execution.closing ?? {}, { offer });
}

/** Whatever goes on with the subagent must do so from what it has undone by now. */
function finishRevisit(state: State, { id, execution }: Agent) {
  for (const { step } of everyBegunStep(mainAgent(state).execution)) {
    const kept = [step.subagent, step.undoSubagent].find((one) => one?.id === id);
    if (kept) kept.execution = execution;
    if (kept && kept === step.subagent) step.inner = innerFactsOf(state, kept);
  }
}
