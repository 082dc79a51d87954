import { isDeepStrictEqual } from 'node:util';
import type { Agent, Plan, StepState } from './agents.ts';
import { type Call, isToolCall, type StepCall, type ToolCall, type UndoCall } from './calls.ts';
import { cleanUpOf } from './clean-up.ts';
import { scheduleEscalations } from './escalations.ts';
import type { Args, CallCard, DraftOf, Event, EventOf, Person, Reached, Requirement } from './events.ts';
import { distinctPeople } from './execution.ts';
import { sha256 } from './session.ts';
import { mainAgent, type State, type UnknownWrite, waitingCards } from './state.ts';
import { blocksAround, planKey, stepAt } from './step-tree.ts';
import { timeOf } from './windows.ts';

/** The part of the fold that follows a call until it has its result. */
export function foldCall(state: State, event: Extract<Event, { call: string }>): void {
  const call = state.calls[event.call];
  if (!call || call.phase === 'done' || event.type === 'vote_refused') return;
  const { approval } = call;
  const step = stepOf(state, call);
  call.seq = event.seq;
  if ('tool' in event && event.tool && isToolCall(call)) call.tool = event.tool;
  if (['vote_cast', 'call_resumed', 'call_edited', 'undo_switched'].includes(event.type))
    Object.assign(call, { needsPress: undefined, pressedUnder: event.configHash });
  if (event.type !== 'approval_reminded') call.stalled = undefined;
  if (event.type === 'approval_requested' || event.type === 'approval_pending')
    scheduleEscalations(state, call, event.needs, event.at);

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
          noEdit: event.noEdit,
          ready: event.ready,
          isRetried: undefined,
        });
      if (approval?.kind === 'call' && event.destination)
        approval.destination = { ...event.destination, ...approval.destination };
      call.phase = 'waiting';
      break;
    case 'call_postponed':
      if (approval) Object.assign(approval, { postponed: event.reason, ready: undefined });
      Object.assign(call, { phase: 'waiting', startedAt: undefined, repeatable: undefined });
      break;
    case 'call_stalled':
      Object.assign(call, { phase: 'waiting', stalled: { reason: event.reason, expiresAt: event.expiresAt } });
      break;
    case 'call_resumed':
      if (approval) Object.assign(approval, { postponed: undefined, ready: undefined, isRetried: true });
      call.phase = 'new';
      break;
    case 'approval_reminded':
      if (approval) approval.remindAt = undefined;
      break;
    case 'call_permitted':
      permit(state, call, step, event);
      break;
    case 'call_edited':
    case 'undo_switched':
    case 'call_started':
      if (isToolCall(call)) foldToolCall(state, call, event);
      break;
    case 'task_started':
      if (isToolCall(call)) call.running = { task: event.task, destination: event.destination };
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
      if (event.answer.kind !== 'done' && event.answer.kind !== 'declined') noteInformant(state, event.by);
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

function foldToolCall(state: State, call: ToolCall, event: EventOf<'call_edited' | 'undo_switched' | 'call_started'>) {
  const { approval } = call;
  switch (event.type) {
    case 'call_edited':
      call.edits.push({ by: event.by, before: approval?.args ?? {} });
      replaceInput(call, JSON.stringify(event.args));
      break;
    case 'undo_switched': {
      if (call.kind !== 'undo' || !call.otherInput) break;
      const { input, otherInput } = call;
      Object.assign(call, { otherInput: input, isSwitched: !call.isSwitched });
      replaceInput(call, otherInput);
      break;
    }
    case 'call_started':
      // A call that is sent again asks its own questions.
      for (const question of call.questions) question.withdrawn = true;
      Object.assign(call, { phase: 'started', startedAt: event.at, sent: event.args, repeatable: event.repeatable });
      state.unknownWrites = state.unknownWrites.filter((write) => !isSameCall(write, call.tool, event.args));
      call.readOnly ||= event.repeatable;
      call.sentSeq = event.seq;
      call.write = event.write;
      call.running = undefined;
      if (call.kind === 'step' || call.kind === 'undo') noteSent(state, call, event.args);
      if (event.reached && !cleanUpOf(state, call)) noteReached(state, call, event.reached);
      break;
  }
}

/** A call repeats an earlier one of its step that had the same arguments, and is not known to have succeeded. A poll is always new. */
function noteSent({ agents }: State, call: StepCall | UndoCall, args: Args) {
  const step = stepAt((agents[call.agent] as Agent).execution, call.address);
  if (!step || (call.kind === 'step' && call.polls)) return;
  const argsHash = sha256(JSON.stringify(args));
  const earlier = step.firstSent?.[call.kind];
  const isRepeat = earlier?.argsHash === argsHash && (call.kind === 'undo' || step.result?.outcome !== 'ok');
  call.original = isRepeat ? earlier.call : call.id;
  step.firstSent = { ...step.firstSent, [call.kind]: { call: call.original, argsHash } };
}

/** No vote can bind to the call until the gate has decided it again. */
function replaceInput(call: ToolCall, input: string) {
  Object.assign(call, { phase: 'new', input });
  if (call.approval) Object.assign(call.approval, { args: JSON.parse(input), hash: '', votes: [], preview: undefined });
}

function permit(state: State, call: Call, step: StepState | undefined, event: EventOf<'call_permitted'>) {
  const { execution } = mainAgent(state);
  if (isToolCall(call)) call.planned = event.planned;
  if (step && event.undo) Object.assign(step, { fixedUndo: event.undo, undoPreview: undefined });
  execution.standing = event.standing ?? execution.standing;
  const triesPlan = call.kind === 'step' ? planForTries(state, call) : undefined;
  // A plan's votes count for each of its calls once.
  if (call.kind === 'step' || call.kind === 'undo')
    for (const { calls } of plansAround(state, call)) delete calls[planKey(call.address, call.kind === 'undo')];
  if (step) step.triesPlan = triesPlan;
  if (!call.approval?.hash || cleanUpOf(state, call)) return;
  const { needs = [], voters = [] } = execution.approved ?? {};
  const more = call.approval.needs.filter(
    (need) => !need.confirms && !needs.some((one) => isDeepStrictEqual(one, need)),
  );
  execution.approved = {
    needs: [...needs, ...more],
    voters: [...new Set([...voters, ...call.approval.votes.map(({ by }) => by.id)])],
  };
}

/** The votes that a step's call is sent on, kept for its next try. */
function planForTries(state: State, call: StepCall): Plan | undefined {
  const key = planKey(call.address);
  const { approval: card } = call;
  if (!card?.hash) {
    const plan = call.planned && plansAround(state, call).findLast(({ calls }) => calls[key]);
    const entry = plan?.calls[key];
    return plan && entry?.tries && { ...plan, calls: { [key]: entry } };
  }
  const { tool, extension, traits, args, hash, schemaHash, destination, preview, tries, votes, needs } = card;
  const at = timeOf((state.agents[call.agent] as Agent).execution, call.address);
  const entry = {
    ...call.address,
    label: '',
    tool,
    extension,
    traits,
    args,
    hash,
    schemaHash,
    destination,
    preview,
    tries,
    at,
  };
  return tries && { calls: { [key]: entry }, votes: [...votes], needs, involved: involvedIn(state) };
}

export function involvedIn(state: State): string[] {
  const { requesters, informants = [] } = mainAgent(state).execution;
  return [...requesters, ...informants].map(({ id }) => id);
}

function noteReached(state: State, { agent }: Call, reached: Reached) {
  for (const { execution } of [state.agents[agent] ?? [], mainAgent(state)].flat())
    if (!execution.reached?.some((one) => isDeepStrictEqual(one, reached)))
      execution.reached = [...(execution.reached ?? []), reached];
}

function noteInformant(state: State, by: Person) {
  const { execution } = mainAgent(state);
  execution.informants = distinctPeople([...(execution.informants ?? []), by]);
}

function noteAsked(state: State, needs: Requirement[]) {
  const { execution } = mainAgent(state);
  execution.asked = [...new Set([...(execution.asked ?? []), ...needs.flatMap(({ by = [] }) => by)])];
}

/** The plans of the recipes and the blocks that a step's call is in, outermost first, and then that of its earlier try. */
export function plansAround({ agents }: State, call: Call): Plan[] {
  const { execution } = agents[call.agent] ?? {};
  if (!execution || !('address' in call)) return [];
  const blocks = blocksAround(call.address).map((block) => stepAt(execution, block));
  const own = stepAt(execution, call.address);
  return [
    execution.wholePlan?.plan,
    ...blocks.flatMap((block) => [block?.plan, block?.wholePlan?.plan]),
    own?.tried ? own.triesPlan : undefined,
  ].filter((plan) => plan !== undefined);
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

export type StageEvent = DraftOf<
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
      return { key: visibleStageKey(event.agent), value: event.version };
    case 'tools_left_out':
      return { key: `left out ${event.agent ?? ''}`, value: event.tools.map(({ name }) => name).join() };
  }
}

export const visibleStageKey = (agent = ''): string => `visible ${agent}`;

/** What every call begins with. */
export const newCall = ({ seq }: State, agent: Agent, id: string) =>
  ({ id, agent: agent.id, phase: 'new', seq, questions: [] }) satisfies Partial<Call>;

export function addCall(state: State, call: Call): void {
  state.calls[call.id] = call;
}
