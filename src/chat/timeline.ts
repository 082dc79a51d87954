// A thread's story, for a post-mortem. The trace is for whoever debugs Skein, and this is for the team.
import { clip } from '../common/text.ts';
import { formatTime } from '../config/duration.ts';
import { type Call, isToolCall } from '../session/calls.ts';
import { type Event, type EventOf, MAIN, type StepAddress } from '../session/events.ts';
import { fold } from '../session/fold.ts';
import { innerEvent } from '../session/fold-asides.ts';
import { newState, type State } from '../session/state.ts';
import { inside, labelOf, labelParts, outlineAt, stepAt } from '../session/step-tree.ts';
import { wasCutShort } from './cards/marks.ts';
import { escapeHidden, forPeople, showJson } from './cards/text.ts';
import { codeBlock } from './draw/split.ts';

const MAX_CHARS = 2000;

/** On one line, and with no mark that Markdown would read. */
const plain = (text: string) =>
  escapeHidden(clip(text, MAX_CHARS).trim().replace(/\s+/g, ' ')).replace(
    /[\\`*[\]<>|~&]|(?<![\w])_|_(?![\w])/g,
    '\\$&',
  );

const block = (text: string) => `\n${codeBlock(escapeHidden(clip(text.trimEnd(), MAX_CHARS))).replace(/^/gm, '  ')}`;
const withArguments = (args: object) => (Object.keys(args).length > 0 ? block(showJson(args, 0)) : '');
const because = (reason?: string) => (reason ? `: ${plain(forPeople(reason))}` : '');

const OUTCOMES = {
  ok: 'succeeded',
  error: 'failed',
  unknown: 'has an unknown outcome',
  denied: 'was denied',
  not_run: 'did not run',
};
const ENDINGS = {
  finished: 'finished',
  passed: 'passed its checks',
  check_failed: 'failed a check',
  failed: 'failed',
  denied: 'was denied',
  stopped: 'was stopped',
  needs_attention: 'needs attention',
};

/** Mask the events first. What was said to one person alone is left out. */
export function timeline(events: Event[], link?: string): string {
  const lines = ['# Timeline', '', `Times are in UTC.${link ? ` [The thread](${link})` : ''}`];
  const state = newState();
  let day = '';
  for (const stored of events) {
    const event = stored.type === 'aside' ? innerEvent(stored) : stored;
    const own = (stored.type === 'aside' && state.aside?.state) || state;
    fold(state, stored);
    // An aside's answer is told by its end.
    const isShown = stored.type !== 'aside' || event.type !== 'model_replied';
    const call = 'call' in event ? own.calls[event.call] : undefined;
    const text = isShown && (describeStep(event, own) ?? (call ? describeCall(event, call, own) : describe(event)));
    if (!text) continue;
    const [date = '', time = ''] = new Date(event.at).toISOString().split('T');
    if (date !== day) lines.push('', `## ${date}`, '');
    day = date;
    lines.push(`- **${time.slice(0, 8)}** ${text}`);
  }
  return `${[...lines, ...(day ? [] : ['', 'Nothing has happened here yet.'])].join('\n')}\n`;
}

function personIn(event: Event): string {
  const person = ('by' in event && event.by) || ('from' in event && event.from);
  return person ? plain(person.name) : '';
}

function stepName({ agents }: State, agent: string | undefined, address: StepAddress): string {
  const { execution } = agents[agent ?? MAIN] ?? {};
  return plain(execution ? labelOf(execution, address) : address.step);
}

/** What a runbook does between its calls. `state` has taken the event in. */
function describeStep(event: Event, state: State): string | undefined {
  const { execution } = state.agents[event.agent ?? MAIN] ?? {};
  if (!execution) return undefined;
  const step = (address: StepAddress) => `The step "${stepName(state, event.agent, address)}"`;
  switch (event.type) {
    case 'note_settled':
      return `${step(event)} ${event.refusal ? `could not post its note${because(event.refusal)}` : 'posted its note'}`;
    case 'step_waiting': {
      const { kind } = outlineAt(execution.recipe, event) ?? {};
      if (kind === 'wait') return `${step(event)} waits until ${formatTime(event.until)}`;
      if (event.tried) return `${step(event)} is tried again at ${formatTime(event.until)}${because(event.why)}`;
      // Each later poll has the lines of its call.
      const isFirst = stepAt(execution, event)?.polling?.since === event.at;
      return isFirst ? `${step(event)} began to poll${because(event.why)}` : undefined;
    }
    case 'block_started':
      return event.window && `${step(event)} waits until ${formatTime(event.window.from)}`;
    case 'block_entered':
      return `${step(event)} began, as its time had come`;
    case 'lock_queued':
      return `The run was queued for the lock ${plain(event.key)}, behind ${plain(event.holder)}`;
    case 'step_ended':
      return event.problem === undefined ? undefined : `${step(event)} did not succeed${because(event.problem)}`;
    case 'iteration_failed': {
      const { items } = labelParts(execution, inside(event, event.index, ''));
      return `The loop gave up ${plain(items.join(', '))}, and goes on`;
    }
    case 'undo_called':
      return `${step(event)} is being undone`;
    default:
      return undefined;
  }
}

function describeCall(event: Event, call: Call, state: State): string | undefined {
  const who = personIn(event);
  const step = 'address' in call && stepName(state, call.agent, call.address);
  const tool = isToolCall(call) ? plain(call.tool) : 'the plan';
  const purpose = call.kind === 'undo' ? `, the undo of ${step},` : step && step !== tool ? `, for ${step},` : '';
  const subject = isToolCall(call) ? `${tool}${purpose}` : tool;
  const object = subject.replace(/,$/, '');
  switch (event.type) {
    case 'agent_started':
      return `A subagent began${because(event.title)}`;
    case 'approval_requested': {
      if (event.kind === 'plan') {
        const calls = event.plan.map(
          (one) => `${one.undo ? 'undo of ' : ''}${one.label}: ${one.tool} ${showJson(one.args, 0)}`,
        );
        return `Approval was asked for a plan${block(calls.join('\n'))}`;
      }
      const { args, preview, changed } = event;
      const what = `${object}${withArguments(args)}`;
      return `${changed ? `The ${changed} had changed. ` : ''}Approval was asked for ${what}${preview ? `\n  Its preview:${block(preview.text)}` : ''}`;
    }
    case 'reason_given':
      return `${who} gave a reason${because(event.text)}`;
    case 'vote_cast': {
      const { by, breakGlass } = event.vote;
      return `${plain(by.name)} ${breakGlass ? 'broke the glass for' : 'approved'} ${object}${because(breakGlass)}`;
    }
    case 'approval_escalated':
      return `The approval of ${object} was escalated to ${plain(event.to.join(' and '))}${because(event.problem)}`;
    case 'page_started':
      return `The approval of ${object} was escalated with ${plain(event.tool)}`;
    case 'call_edited':
      return `${who} edited ${object}${withArguments(event.args)}`;
    case 'call_started':
      return `${subject} was sent${withArguments(event.args)}`;
    case 'call_postponed':
      return `${subject} could not be sent${because(event.reason)}`;
    case 'call_finished':
      return describeResult(event, call, subject);
    case 'question_asked':
      if (call.kind === 'offer') return 'Skein asked whether to undo what was done';
      return `Skein asked${because(event.question.text)}`;
    case 'question_answered':
      return `${who} ${describeAnswer(event, call)}`;
    default:
      return undefined;
  }
}

/** What people settled has had its line already, in their vote or their answer. */
function describeResult(event: EventOf<'call_finished'>, call: Call, subject: string): string | undefined {
  const { outcome, reason, text } = event;
  const who = personIn(event);
  if (call.kind === 'ask' || call.kind === 'offer')
    return outcome === 'ok' || call.questions[0]?.answer ? undefined : `The question got no answer${because(reason)}`;
  if (!isToolCall(call) && (outcome === 'ok' || call.kind !== 'plan')) return undefined;
  const went = wasCutShort(event) ? 'was stopped' : OUTCOMES[outcome];
  const name = call.kind === 'plan' ? 'The plan' : subject;
  return `${name} ${went}${who && ` by ${who}`}${because(who ? reason : clip(reason ?? text, 500))}`;
}

function describeAnswer({ answer }: EventOf<'question_answered'>, { kind }: Call): string {
  if (answer.kind === 'form') return `answered${withArguments(answer.values)}`;
  if ('text' in answer) return `answered${because(answer.text)}`;
  const isYes = answer.kind === 'done';
  if (kind === 'offer') return isYes ? 'pressed Undo' : 'pressed Leave as is';
  if (kind === 'ask') return isYes ? 'pressed Continue' : 'pressed Cancel';
  return isYes ? 'said that it is done' : 'declined to answer';
}

function describe(event: Event): string | undefined {
  const who = personIn(event);
  switch (event.type) {
    case 'message':
    case 'overheard':
      return `${who}: ${plain(event.text)}`;
    case 'recipe_requested': {
      const { headline, recipe, names } = event;
      const ran = `${who} ran the recipe ${plain(recipe.name)}${names ? `, which mentions ${plain(names)}` : ''}`;
      return headline ? `${plain(headline.title)}. ${ran}` : `${ran}${withArguments(recipe.values)}`;
    }
    case 'trigger_updated':
      return `${event.closed ? 'Last update' : 'Update'}${because(event.headline ? [event.headline.title, event.headline.summary ?? []].flat().join('. ') : event.text)}`;
    case 'trigger_failed':
      return `The trigger could not start${because(event.reason)}`;
    case 'model_replied': {
      const text = event.parts.map((part) => (part.type === 'text' ? part.text : '')).join('');
      return (event.agent ?? MAIN) === MAIN && text.trim() ? `Skein: ${plain(text)}` : undefined;
    }
    case 'aside_ended':
      return who ? `${who} stopped an answer` : event.answer && `Skein: ${plain(event.answer)}`;
    case 'outcome_resolved':
      return `${who} ${event.resolution === 'took_effect' ? 'said that the write took effect' : 'had the write run again'}${because(event.note)}`;
    case 'cleanup_skipped':
      return `${who} skipped the clean-up${because(event.reason)}`;
    case 'cleanup_requested':
      return `${who} had the clean-up tried again${because(event.note)}`;
    case 'attention_settled':
      return `${who} marked the run as handled${because(event.note)}`;
    case 'note_shown':
      return `${who} opened the private note`;
    case 'retry_requested':
      return `${who} pressed Retry`;
    case 'stop_requested':
    case 'requests_withdrawn':
      return `${who} said stop`;
    case 'freeze_started':
      return `${who} started the freeze ${plain(event.name)}, until ${formatTime(event.until)}${because(event.reason)}`;
    case 'freeze_lifted':
      return `${who} lifted the freeze ${plain(event.name)}${because(event.reason)}`;
    case 'run_ended':
      return `The run ${ENDINGS[event.ending]}${because(event.reason)}`;
    default:
      return undefined;
  }
}
