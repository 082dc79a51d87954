// The part of the fold that follows requests: into the queue, into a run, and after a failure back into the queue.

import type { Agent, Execution } from './agents.ts';
import { canGoOn, hasUndone, isRunbook } from './changes.ts';
import { cleanUpOf, forAnotherTry, reopenedForCleanUp } from './clean-up.ts';
import { type EventOf, isSuccess, MAIN, type Person } from './events.ts';
import { currentSteps, distinctPeople, isInSteps, newExecution, stoppedSteps, unknownWrite } from './execution.ts';
import { addCall, newCall } from './fold-calls.ts';
import { requesterMessage } from './fold-recipe.ts';
import { noteOn } from './fold-steps.ts';
import { lastReplyIndex, withoutUnanswered } from './history.ts';
import { describeChanges, describeInner, describeLeft } from './report.ts';
import { resumed } from './retry.ts';
import { noteSources, sourcesOfRequest, takeIn } from './sources.ts';
import type { UncleanRun } from './state.ts';
import {
  executionOf,
  failedRun,
  mainAgent,
  newAgent,
  newState,
  type QueuedRequest,
  type State,
  uncleanRun,
} from './state.ts';
import { stepAt } from './step-tree.ts';

const MAX_FAILED = 10;

const SENT_BEFORE_STOP =
  'The next messages were sent before that. If one only carries on the stopped work, ask before you act.';

export function queueMessage(state: State, event: EventOf<'message'>): void {
  const { seq, from, at, text, files, bot, link, aside, timeZone } = event;
  const messages: QueuedRequest['messages'] = [{ kind: 'said', from, at, text, files, timeZone }];
  if (timeZone !== undefined) state.timeZones[from.id] = timeZone;
  state.link ??= link;
  enqueue(state, {
    kind: 'message',
    seq,
    from,
    unattended: bot,
    aside,
    messages,
    execution: { ...newExecution(seq, bot ? [] : [from]), link },
  });
}

export function queueRecipe(state: State, event: EventOf<'recipe_requested'>): void {
  const { seq, from, begunBy, recipe, trigger, headless, bot, timeZone } = event;
  const unattended = bot || from.id === trigger?.id;
  if (timeZone !== undefined) state.timeZones[from.id] = timeZone;
  const people = [begunBy ?? [], trigger?.requesters ?? [], unattended ? [] : from].flat();
  const execution = {
    ...newExecution(seq, distinctPeople(people), recipe),
    approvers: trigger?.by,
    trialFor: event.trialFor,
    via: event.via,
    owner: event.via?.token ?? (trigger?.id.startsWith('webhook:') ? trigger.id : undefined),
    onBehalfOf: event.onBehalfOf,
    informants: event.onBehalfOf && [event.onBehalfOf],
    reason: event.reason ?? trigger?.id.replace(':', ' '),
    headless: headless || bot || Boolean(trigger),
  };
  state.trigger ??= trigger;
  state.link ??= event.link;
  noteSources(state, event.sources);
  const messages: QueuedRequest['messages'] = event.names
    ? [{ kind: 'note', text: `The request mentions ${event.names}.` }]
    : [];
  enqueue(state, { kind: 'recipe', seq, at: event.at, from, unattended, trigger, messages, execution });
}

export function queueRetry(state: State, event: EventOf<'retry_requested'>): void {
  const { seq, at, from, of, followsUnknown } = event;
  const retries = failedRun(state, of);
  const execution = retries ? resumed(retries.execution, [from]) : newExecution(seq, [from]);
  if (execution.via && followsUnknown) execution.via.followsUnknown = true;
  state.failed = state.failed.filter((one) => one !== retries);
  enqueue(state, { kind: 'retry', seq, at, from, messages: [], execution, retries });
}

/** The run keeps its requester, since its clean-up is its own, whoever has it tried again. */
export function queueCleanUp(state: State, { seq, at, by, of }: EventOf<'cleanup_requested'>): void {
  const left = uncleanRun(state, of);
  if (!left) return;
  const { requester: from, unattended } = left;
  const trigger = left.trigger && { ...left.trigger, lastChance: undefined };
  const execution = reopenedForCleanUp(left.execution, left);
  // The press has confirmed them.
  state.unknownWrites = state.unknownWrites.filter(({ cleanUpOf }) => cleanUpOf !== of);
  state.queue.push({
    kind: 'cleanUp',
    seq,
    at,
    from,
    unattended,
    trigger,
    messages: [],
    execution,
    cleansUp: { of, by },
  });
}

export function resolveOutcome(state: State, { of, write, agent, by, resolution }: EventOf<'outcome_resolved'>): void {
  const execution = executionOf(state, of, agent);
  const step = execution && unknownWrite(execution, write);
  if (step) step.resolved = { by, resolution };
  // The run may go on only after another person's word on another write.
  const main = executionOf(state, of);
  if (step && main && resolution === 'run_again') main.requesters = distinctPeople([...main.requesters, by]);
}

/** A Retry that is withdrawn leaves its run as it had failed, to be tried again. Whoever pressed it has still asked. */
export function withdrawRequests(state: State, { queued }: EventOf<'requests_withdrawn'>): void {
  for (const { seq, retries, execution } of state.queue) {
    if (!retries || !queued.includes(seq)) continue;
    for (const step of stoppedSteps(retries.execution)) delete step.resolved;
    retries.execution.requesters = execution.requesters;
    state.failed.push(retries);
  }
  state.queue = state.queue.filter(({ seq }) => !queued.includes(seq));
}

function enqueue(state: State, queued: QueuedRequest) {
  // Where a trigger could not start, its request was the first, though the log has none.
  state.firstRequestSeq ??= state.trigger && !queued.trigger ? -1 : queued.seq;
  state.queue.push({ ...queued, messages: [...state.overheard.splice(0), ...queued.messages] });
  state.botRequests = queued.unattended ? state.botRequests + 1 : 0;
  if (queued.unattended) return;
  addPerson(state.present, queued.from);
  addPerson(state.talking, queued.from);
}

export function addPerson(ids: string[], { id }: Person): void {
  if (!ids.includes(id)) ids.push(id);
}

/** Moves requests from the queue into the history. */
export function moveToHistory(state: State, taken: QueuedRequest[]): void {
  state.queue = state.queue.filter((queued) => !taken.includes(queued));
  noteSources(state, taken.flatMap(sourcesOfRequest));
  takeIn(
    state,
    taken.flatMap(({ messages }) => messages),
  );
}

export function startRun(state: State, { run: id = '', seq, requester, at }: EventOf<'run_started'>): void {
  const agent = mainAgent(state);
  const {
    kind,
    seq: requestSeq,
    unattended,
    trigger,
    cleansUp,
    execution = newExecution(seq, [requester]),
  } = state.queue[0] ?? {};
  if (agent.stuckOn && kind !== 'retry') leaveOutUnanswered(agent);
  moveToHistory(state, state.queue.slice(0, 1));

  // A failed run can still be retried after more messages, but not once its recipe has been run anew.
  state.failed = state.failed
    .filter((one) => isInSteps(one.execution) && (cleansUp || one.execution.recipe?.name !== execution.recipe?.name))
    .slice(-MAX_FAILED);

  execution.started ??= { at, by: requester };
  begin(agent, execution);
  state.run = {
    id,
    requester,
    requestSeq,
    startedAt: at,
    unattended,
    trigger,
    cleansUp,
    waitedSeq: seq,
    locks: [],
    usage: {},
  };
  state.calls = {};
  const left = state.unclean.find(({ run }) => run === cleansUp?.of);
  for (const subagent of left?.subagents ?? []) {
    state.agents[subagent.id] = { ...subagent, execution: reopenedForCleanUp(subagent.execution, left as UncleanRun) };
    addCall(state, { ...newCall(state, agent, subagent.id), kind: 'revisit', phase: 'waiting', startedAt: at });
  }
}

function begin(agent: Agent, execution: Execution) {
  const { recipe, instructions } = execution;
  Object.assign(agent, { execution, modelTurns: 0, nudges: 0, output: undefined });
  if (recipe) Object.assign(agent, { recipe, instructions });
}

function leaveOutUnanswered(agent: Agent) {
  if (lastReplyIndex(agent.history) < agent.promptEnd) agent.instructions = undefined;
  agent.history = withoutUnanswered(agent.history, agent.stuckOn);
}

/** An execution that the model has worked on goes back to the model, whatever it was about to do. */
const unfinished = ({ execution, modelTurns }: Agent): Execution =>
  modelTurns > 0 ? { ...execution, position: { at: 'think' } } : execution;

export function endRun(state: State, event: EventOf<'run_ended'>): void {
  const { seq, reason, crashed, filtered } = event;
  const ending = event.otherwise ?? event.ending;
  const agent = mainAgent(state);
  const { execution } = agent;
  keepForLater(state, event);
  if (state.queue.length === 0) state.restored = undefined;
  state.lastRun = state.run && { ...state.run, unclean: undefined, seq };
  if (ending === 'failed' && !isInSteps(agent.execution)) state.unanswered = withUnanswered(state, agent.execution);
  // A step that was cut short has had no verdict, and the model would not hear of its call or its edits.
  for (const { address, state: step } of currentSteps(execution))
    if (step?.status === 'returned' && !step.block) agent.history.push(noteOn(agent, address, step));
  const inner = (state.run?.unclean ?? []).map((one) => describeInner(one.execution));
  const own = isRunbook(execution)
    ? [...describeChanges(execution, { succeeded: isSuccess(ending) }), ...describeLeft(execution)]
    : [];
  if ((reason && own.length > 0) || event.otherwise)
    agent.history.push({ kind: 'note', text: [...own, ...inner].join(' ') });
  if (ending === 'stopped' || (reason && isInSteps(agent.execution))) {
    const caution = ending === 'stopped' && state.queue.length > 0 ? ` ${SENT_BEFORE_STOP}` : '';
    agent.history.push({ kind: 'note', text: `That run ended early: ${reason}${caution}` });
  }
  agent.stuckOn = crashed ? 'crash' : filtered ? 'filter' : undefined;
  state.agents = { [MAIN]: agent };
  state.run = undefined;
}

/** A run that needs attention is kept for its clean-up, and can be retried only after that. */
function keepForLater(state: State, { seq, ending, otherwise, reason }: EventOf<'run_ended'>) {
  if (!state.run) return;
  const { id: run, requester, unattended, trigger, cleansUp, unclean: subagents = [] } = state.run;
  const execution = unfinished(mainAgent(state));
  state.unclean = state.unclean.filter((one) => one.run !== cleansUp?.of);
  if (otherwise) {
    const left = { run, seq, execution: structuredClone(execution), requester, unattended, trigger, subagents };
    state.unclean.push({ ...left, ending: otherwise, reason });
  } else if ((ending === 'failed' || (ending === 'check_failed' && hasUndone(execution))) && canGoOn(execution)) {
    state.failed.push({ run, seq, execution });
  }
}

/** The model has now taken up the requests that it had failed to answer, so those who made them are asking too. */
export function takeUpUnanswered(state: State): void {
  const { execution } = mainAgent(state);
  Object.assign(execution, withUnanswered(state, execution));
  state.unanswered = undefined;
}

const withUnanswered = ({ unanswered }: State, { requesters, predatesStop }: Execution) => ({
  requesters: distinctPeople([...(unanswered?.requesters ?? []), ...requesters]),
  predatesStop: predatesStop || unanswered?.predatesStop,
});

/** A step that is retried goes on with the subagent that it had, whose finished work is then not done again. */
export function startSubagent(state: State, event: EventOf<'agent_started'>) {
  const { call: id, title, task, recipe, settings, at } = event;
  const call = state.calls[id];
  const step = call && 'address' in call ? stepAt(mainAgent(state).execution, call.address) : undefined;
  const left = call?.kind === 'undo' ? step?.undoSubagent : step?.subagent;
  const kept = left && cleanUpOf(state, call) ? forAnotherTry(left, state.run?.cleansUp?.by) : left;
  // An edit may give it other values or another task, which then hold for what it has still to do.
  const earlier = kept?.execution.recipe?.name === recipe?.name ? kept : undefined;
  const { seq, requesters, started } = mainAgent(state).execution;
  const agent: Agent = { ...structuredClone(earlier ?? newAgent(id)), id, title, settings };
  if (task && !agent.history.some((message) => message.kind === 'said' && message.text === task))
    agent.history.push(requesterMessage(state, at, task));
  begin(
    agent,
    earlier ? { ...resumed(unfinished(earlier), requesters), recipe } : newExecution(seq, requesters, recipe),
  );
  // It goes on, and so gets to clean up anew.
  if (state.run?.unclean) state.run.unclean = state.run.unclean.filter((one) => one.id !== earlier?.id);
  agent.execution.started = started;
  state.agents[id] = agent;
}

/** What guards a write, the runs that can be retried, and what has been read and spent, stay. */
export function renewSession(state: State): void {
  const { seq, failed, unknownWrites, present, talking, muted, trigger, updates, usage, renewals, sources, link } =
    state;
  const kept = {
    seq,
    failed: failed.filter(({ execution }) => isInSteps(execution)),
    unclean: state.unclean,
    unknownWrites,
    present,
    talking,
    timeZones: state.timeZones,
    hasSecrets: state.hasSecrets,
    firstRequestSeq: state.firstRequestSeq,
    muted,
    trigger,
    updates,
    usage,
    sources,
    link,
    renewals: renewals + 1,
  };
  Object.assign(state, { ...newState(), unanswered: undefined, ...kept });
}
