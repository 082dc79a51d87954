import { type Event, type EventOf, type FileRef, MAIN } from './events.ts';
import { addCall, foldCall, stageOf } from './fold-calls.ts';
import { adopt, asked, foldRecipe } from './fold-recipe.ts';
import {
  type Agent,
  joining,
  leaveOutUnanswered,
  mainAgent,
  newAgent,
  type Queued,
  type Run,
  type State,
  withoutImages,
} from './state.ts';

const MAX_OVERHEARD = 50;

const SENT_BEFORE_STOP =
  'The next messages were sent before that. If one only carries on the stopped work, ask before you act.';

/** Applies one event, in place. It decides nothing and never throws, so any stored log can be read again. */
export function fold(state: State, event: Event): void {
  state.seq = event.seq;
  const agent = state.agents[event.agent ?? MAIN];
  if (!agent) return;

  switch (event.type) {
    case 'message': {
      const { from, at, text, files } = event;
      keepFiles(state, files);
      enqueue(state, {
        kind: 'message',
        from,
        unattended: event.bot,
        turns: [{ kind: 'said', from, at, text, files }],
      });
      break;
    }
    case 'recipe_requested': {
      const { from, recipe, trigger, headless } = event;
      state.trigger ??= trigger;
      enqueue(state, {
        kind: 'recipe',
        from,
        recipe,
        trigger,
        headless,
        unattended: from.id === trigger?.id,
        turns: [],
      });
      break;
    }
    case 'retry_requested':
      enqueue(state, { kind: 'retry', from: event.from, failed: state.failed, turns: [] });
      state.failed = undefined;
      break;
    case 'overheard': {
      const { from, text, files, bot } = event;
      keepFiles(state, files);
      state.overheard = [...state.overheard.slice(1 - MAX_OVERHEARD), { kind: 'quoted', from, text, files }];
      if (!bot) include(state.present, from.id);
      break;
    }
    case 'trigger_failed':
      state.trigger ??= event.trigger;
      break;
    case 'trigger_updated': {
      const from = { id: 'webhook', name: 'the webhook' };
      state.updates++;
      const text = `Update ${state.updates}${event.closed ? ', the last' : ''}: ${event.text}`;
      state.overheard = [
        ...state.overheard.filter((turn) => !('from' in turn) || turn.from.id !== from.id),
        { kind: 'quoted', from, text },
      ];
      break;
    }
    case 'lock_wanted':
      if (state.run) state.run.locked = true;
      break;
    case 'lock_taken':
      if (state.run) state.run.locks[event.key] = agent.id;
      break;
    case 'sign_in_requested':
      if (state.run) state.run.signIn = event.extension;
      break;
    case 'sign_in_ended':
      if (event.how === 'skipped') state.withoutSignIn.push(`${state.run?.requester.id} ${event.extension}`);
      if (state.run) state.run.signIn = undefined;
      break;
    case 'uploads_placed':
      state.placed.push(...event.names);
      break;
    case 'muted':
      state.muted = event.on;
      break;
    case 'run_started':
      startRun(state, event);
      break;
    case 'messages_joined':
      take(state, joining(state));
      break;
    case 'stop_requested':
      if (state.run) state.run.stoppedBy ??= event.by;
      break;
    case 'run_ended':
      endRun(state, event);
      break;
    case 'extension_switched':
      state.switches[event.extension] = event.on;
      break;
    case 'extension_configured':
    case 'extension_connected':
    case 'extension_failed':
    case 'tools_visible': {
      const { key, value } = stageOf(event);
      state.stages[key] = value;
      break;
    }
    case 'model_replied':
      reply(state, agent, event);
      break;
    case 'images_refused':
      agent.history = withoutImages(agent.history);
      break;
    case 'history_summarised':
      agent.history.splice(0, event.turns, {
        kind: 'note',
        text: `A summary of this session so far:\n${event.summary}`,
      });
      Object.assign(agent, { contextTokens: 0, promptEnd: Math.max(1, agent.promptEnd - event.turns + 1) });
      spend(state, event);
      break;
    case 'agent_started': {
      const child = { ...newAgent(event.call), title: event.title, settings: event.settings };
      if (event.task) child.history.push(asked(state, event.at, event.task));
      if (event.recipe) adopt(child, event.recipe);
      state.agents[child.id] = child;
      foldCall(state, event);
      break;
    }
    default:
      if ('call' in event && state.calls[event.call]) foldCall(state, event);
      else foldRecipe(state, agent, event);
  }
}

function include(list: string[], id: string) {
  if (!list.includes(id)) list.push(id);
}

function keepFiles(state: State, files: FileRef[] = []) {
  for (const { name, blob, textBlob } of files) {
    state.uploads[name] = blob;
    if (textBlob) state.stored[name] = textBlob;
  }
}

function enqueue(state: State, queued: Queued) {
  state.queue.push({ ...queued, turns: [...state.overheard.splice(0), ...queued.turns] });
  state.botTurns = queued.unattended ? state.botTurns + 1 : 0;
  if (queued.unattended) return;
  include(state.present, queued.from.id);
  include(state.talking, queued.from.id);
}

function take(state: State, taken: Queued[]) {
  const agent = mainAgent(state);
  state.queue = state.queue.filter((queued) => !taken.includes(queued));
  agent.history.push(...taken.flatMap(({ turns }) => turns));
  agent.next = 'think';
}

function startRun(state: State, { run: id = '', requester, at: startedAt }: EventOf<'run_started'>) {
  const agent = mainAgent(state);
  const [first] = state.queue;
  const run: Run = { id, requester, startedAt, unattended: first?.unattended, locks: {}, tokens: 0 };
  if (agent.crashed && first?.kind !== 'retry') leaveOutUnanswered(agent);
  take(state, state.queue.slice(0, 1));
  if (first?.kind === 'recipe') {
    const { recipe, trigger, headless } = first;
    adopt(agent, recipe);
    Object.assign(run, { recipe, trigger, approvers: trigger?.by, headless: headless || Boolean(trigger) });
  } else if (first?.kind === 'retry' && first.failed) {
    const { run: _, next, ...carried } = first.failed;
    agent.next = next;
    Object.assign(run, carried);
  }
  // Asking about a failed step must not cost the means to go on from it.
  if (first?.kind !== 'message' || state.failed?.next !== 'step') state.failed = undefined;
  Object.assign(agent, { turns: 0, attempt: 1, nudges: 0, output: undefined, checked: undefined });
  Object.assign(state, { run, calls: {} });
}

function endRun(state: State, { ending, reason, crashed }: EventOf<'run_ended'>) {
  const agent = mainAgent(state);
  const { run } = state;
  if (run && ending === 'failed' && !state.failed) {
    const { id, recipe, approvers, headless } = run;
    state.failed = { run: id, recipe, approvers, headless, next: agent.turns === 0 ? agent.next : 'think' };
  }
  if (ending === 'stopped' || (reason && agent.next === 'step')) {
    const caution = ending === 'stopped' && state.queue.length > 0 ? ` ${SENT_BEFORE_STOP}` : '';
    agent.history.push({ kind: 'note', text: `That run ended early: ${reason}${caution}` });
  }
  Object.assign(agent, { stepCall: undefined, polling: undefined, crashed });
  state.agents = { [MAIN]: agent };
  state.run = undefined;
}

function reply(state: State, agent: Agent, event: EventOf<'model_replied'>) {
  const { parts, usage } = event;
  const calls = parts.filter((part) => part.type === 'tool-call');
  if (parts.length > 0) agent.history.push({ kind: 'reply', parts });
  agent.turns++;
  agent.truncated = event.truncated;
  agent.contextTokens = usage.input + usage.output;
  agent.next = calls.length > 0 ? 'think' : 'conclude';
  for (const { call, toolName, input, schemaHash } of calls) {
    addCall(state, agent, { id: call, tool: toolName, input, schemaHash });
  }
  spend(state, event);
}

function spend(
  state: State,
  { model, usage: { input, output, cached } }: EventOf<'model_replied' | 'history_summarised'>,
) {
  const before = state.usage[model] ?? { input: 0, output: 0, cached: 0 };
  state.usage[model] = { input: before.input + input, output: before.output + output, cached: before.cached + cached };
  if (state.run) state.run.tokens += input + output;
}
