import { holdsSecret } from '../common/secret-references.ts';
import type { Agent } from './agents.ts';
import { foldEscalation } from './escalations.ts';
import { type Draft, type DraftOf, type Event, type EventOf, type FileRef, MAIN } from './events.ts';
import { dropAsides, endAside, innerEvent, startAside, takeInExchanges } from './fold-asides.ts';
import { addCall, foldCall, newCall, stageOf } from './fold-calls.ts';
import { foldRecipe } from './fold-recipe.ts';
import { finishCall } from './fold-results.ts';
import {
  addPerson,
  endRun,
  moveToHistory,
  queueCleanUp,
  queueMessage,
  queueRecipe,
  queueRetry,
  renewSession,
  resolveOutcome,
  startRun,
  startSubagent,
  takeUpUnanswered,
  withdrawRequests,
} from './fold-runs.ts';
import { withoutImages, withoutReasoning } from './history.ts';
import { foldLock } from './locks.ts';
import { gap, withPost } from './overheard.ts';
import { dropUpdate, noteSources, pendingUpdate, takeIn, UPLOAD, WEBHOOK } from './sources.ts';
import { addUsage, joiningMessages, type State, waitingCards } from './state.ts';

/** Before or after one of these, any amount of time can pass. */
const WAITS: Event['type'][] = [
  'vote_cast',
  'call_edited',
  'call_resumed',
  'question_answered',
  'step_waiting',
  'block_entered',
  'lock_queued',
  'sign_in_ended',
  'outcome_resolved',
  'restore_accepted',
];

/** A request that ends before it is queued has had the id of its thread's first run all the same. */
const UNBEGUN: Event['type'][] = ['requests_withdrawn', 'request_failed', 'trigger_failed'];

/** Applies one event, in place. It decides nothing and never throws, so any stored log can be read again. */
export function fold(state: State, event: Event): void {
  state.seq = event.seq;
  // An aside names its calls by the log's own numbers.
  if (state.aside) state.aside.state.seq = event.seq;
  const agent = state.agents[event.agent ?? MAIN];
  if (!agent) return;
  if (state.run && WAITS.includes(event.type)) state.run.waitedSeq = event.seq;
  if (UNBEGUN.includes(event.type)) state.firstRequestSeq ??= event.seq;
  if (bringsSecret(event)) state.hasSecrets = true;

  switch (event.type) {
    case 'message':
      keepFiles(state, event.files);
      queueMessage(state, event);
      break;
    case 'recipe_requested':
      queueRecipe(state, event);
      break;
    case 'retry_requested':
      queueRetry(state, event);
      break;
    case 'cleanup_requested':
      queueCleanUp(state, event);
      break;
    case 'attention_settled':
      state.unclean = state.unclean.filter(({ run }) => run !== event.of);
      break;
    case 'cleanup_skipped':
      if (state.run) Object.assign(state.run, { stoppedBy: event.by, skipReason: event.reason });
      break;
    case 'database_restored':
      if (state.run || state.queue.length > 0) state.restored = true;
      break;
    case 'restore_accepted':
      state.restored = undefined;
      break;
    case 'call_finished':
      finishCall(state, event);
      break;
    case 'outcome_resolved':
      resolveOutcome(state, event);
      break;
    case 'requests_withdrawn':
      withdrawRequests(state, event);
      if (state.aside && event.queued.includes(state.aside.of)) state.aside = undefined;
      break;
    case 'overheard': {
      const { from, text, files, bot } = event;
      keepFiles(state, files);
      state.overheard = withPost(state.overheard, { kind: 'quoted', from, text, files });
      if (!bot) addPerson(state.present, from);
      break;
    }
    case 'posts_left_out':
      state.overheard.push(gap());
      break;
    case 'trigger_failed':
      state.trigger ??= event.trigger;
      break;
    case 'trigger_updated':
      replaceUpdate(state, event);
      break;
    case 'update_joined':
      takeIn(state, [pendingUpdate(state) ?? []].flat());
      dropUpdate(state);
      break;
    case 'approval_escalated':
    case 'page_started':
    case 'page_finished':
      foldEscalation(state, event);
      break;
    case 'rules_changed':
      // A card that is `new` has been pressed, and the gate is looking at it already.
      for (const call of waitingCards(state))
        if (call.phase === 'waiting') Object.assign(call, { phase: 'new', seq: event.seq, needsPress: true });
      break;
    case 'lock_wanted':
    case 'lock_queued':
    case 'lock_freed':
    case 'lock_taken':
    case 'lock_released':
      foldLock(state, agent, event);
      break;
    case 'sign_in_requested':
      if (state.run) Object.assign(state.run, { signIn: event.extension, signInExpiresAt: event.expiresAt });
      break;
    case 'sign_in_ended':
      if (event.how === 'skipped') state.withoutSignIn.push(`${state.run?.requester.id} ${event.extension}`);
      if (state.run) state.run.signIn = undefined;
      break;
    case 'uploads_placed':
      state.placed.push(...event.names);
      if (event.names.length > 0) noteSources(state, [UPLOAD]);
      for (const [name, placedAs] of Object.entries(event.renamed ?? {})) {
        agent.history.push({
          kind: 'note',
          text: `The folder had a ${name} already, so the attached one is ${placedAs}.`,
        });
      }
      break;
    case 'source_read':
      noteSources(state, [event.source]);
      break;
    case 'muted':
      state.muted = event.on;
      break;
    case 'session_renewed':
      renewSession(state);
      break;
    case 'reply_stopped':
      agent.history.push({ kind: 'note', text: `You were stopped in the middle of this answer:\n${event.text}` });
      break;
    case 'aside_started':
      startAside(state, event);
      break;
    case 'aside':
      if (state.aside) fold(state.aside.state, innerEvent(event, state.aside.state));
      if (event.event.type === 'model_replied' || event.event.type === 'history_summarised')
        addUsage(state.usage, event.event.model, event.event.usage);
      break;
    case 'aside_ended':
      endAside(state, event);
      break;
    case 'run_started':
      // A Retry goes on with the run that waited, which nobody else may steer.
      if (state.queue[0]?.kind !== 'retry' && !state.queue[0]?.cleansUp) takeInExchanges(state);
      startRun(state, event);
      break;
    case 'messages_joined':
      takeInExchanges(state, state.run?.requester.id);
      // What is asked for next needs a reason of its own.
      for (const { execution } of joiningMessages(state))
        Object.assign(agent.execution, { link: execution.link, reason: undefined });
      moveToHistory(state, joiningMessages(state));
      agent.execution.position = { at: 'think' };
      break;
    case 'stop_requested':
      dropAsides(state);
      if (state.run) state.run.stoppedBy ??= event.by;
      for (const { execution } of state.queue) execution.predatesStop = true;
      if (state.unanswered) state.unanswered.predatesStop = true;
      break;
    case 'run_ended':
      if (event.crashed) dropAsides(state);
      endRun(state, event);
      break;
    case 'extension_switched':
      state.switches = { ...state.switches, [event.extension]: event.on };
      break;
    case 'extension_configured':
    case 'extension_connected':
    case 'extension_failed':
    case 'tools_left_out':
    case 'tools_visible': {
      const { key, value } = stageOf(event);
      state.stages[key] = value;
      break;
    }
    case 'model_replied':
      if (agent.id === MAIN) takeUpUnanswered(state);
      reply(state, agent, event);
      break;
    case 'images_refused':
      agent.history = withoutImages(agent.history);
      break;
    case 'reasoning_refused':
      agent.history = withoutReasoning(agent.history);
      break;
    case 'fallback_used':
      if (state.run) state.run.failedModels = [...(state.run.failedModels ?? []), event.model];
      break;
    case 'workspace_skills_failed':
      if (state.run) state.run.lacksWorkspaceSkills = true;
      break;
    case 'history_summarised':
      agent.history.splice(0, event.messageCount, {
        kind: 'note',
        text: `A summary of this session so far:\n${event.summary}`,
      });
      Object.assign(agent, { contextTokens: 0, promptEnd: Math.max(1, agent.promptEnd - event.messageCount + 1) });
      spend(state, event);
      break;
    case 'agent_started':
      startSubagent(state, event);
      foldCall(state, event);
      break;
    default:
      if ('call' in event && state.calls[event.call]) foldCall(state, event);
      else foldRecipe(state, agent, event);
  }
}

function bringsSecret(event: Draft): boolean {
  if (event.type === 'aside') return bringsSecret(event.event);
  if (event.type === 'call_finished') return Boolean(event.isSecret);
  if (event.type === 'question_answered') return holdsSecret(event.answer);
  return event.type === 'recipe_requested' && holdsSecret(event.recipe.values);
}

/** Of the posts that the model has not seen yet, only the latest is kept. */
function replaceUpdate(state: State, { text, closed, values }: EventOf<'trigger_updated'>) {
  state.updates++;
  const latest = values ? `\nThe recipe's values, from this post:\n${values}` : '';
  const said = `Update ${state.updates}${closed ? ', the last' : ''}: ${text}${latest}`;
  dropUpdate(state);
  state.overheard.push({ kind: 'quoted', from: WEBHOOK, text: said });
}

function keepFiles(state: State, files: FileRef[] = []) {
  for (const { name, blob, textBlob } of files) {
    // A computed key, since assigning to `__proto__` would store nothing.
    state.uploads = { ...state.uploads, [name]: blob };
    if (textBlob) state.stored = { ...state.stored, [name]: textBlob };
  }
}

function reply(state: State, agent: Agent, event: EventOf<'model_replied'>) {
  const { model, prefix, parts, usage } = event;
  const calls = parts.filter((part) => part.type === 'tool-call');
  if (parts.length > 0) agent.history.push({ kind: 'reply', parts, origin: { model, prefix } });
  agent.modelTurns++;
  agent.truncated = event.truncated;
  agent.contextTokens = usage.input + usage.output;
  agent.execution.position = { at: calls.length > 0 ? 'think' : 'conclude' };
  for (const { call, toolName, input, schemaHash } of calls) {
    const made = { tool: toolName, input, schemaHash, edits: [], modelTurn: agent.modelTurns };
    addCall(state, { ...newCall(state, agent, call), kind: 'model', ...made });
  }
  spend(state, event);
}

type Spending = DraftOf<'model_replied' | 'history_summarised'>;

function spend(state: State, event: Spending) {
  addUsage(state.usage, event.model, event.usage);
  if (!state.run) return;
  addUsage(state.run.usage, event.model, event.usage);
}
