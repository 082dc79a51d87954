// A thread's story, for a post-mortem. The trace is for whoever debugs Skein, and this is for the team.
import { clip } from '../common/text.ts';
import { formatTime } from '../config/duration.ts';
import { type Event, MAIN } from '../session/events.ts';
import { innerEvent } from '../session/fold-asides.ts';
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
  const tools = new Map<string, string>();
  let day = '';
  for (const stored of events) {
    const event = stored.type === 'aside' ? innerEvent(stored) : stored;
    if ('call' in event && 'tool' in event && event.tool) tools.set(event.call, plain(event.tool));
    // An aside's answer is told by its end.
    const isShown = stored.type !== 'aside' || event.type !== 'model_replied';
    const text = isShown && describe(event, ('call' in event && tools.get(event.call)) || '');
    if (!text) continue;
    const [date = '', time = ''] = new Date(event.at).toISOString().split('T');
    if (date !== day) lines.push('', `## ${date}`, '');
    day = date;
    lines.push(`- **${time.slice(0, 8)}** ${text}`);
  }
  return `${[...lines, ...(day ? [] : ['', 'Nothing has happened here yet.'])].join('\n')}\n`;
}

function describe(event: Event, tool: string): string | undefined {
  const person = ('by' in event && event.by) || ('from' in event && event.from);
  const who = person ? plain(person.name) : '';
  switch (event.type) {
    case 'message':
    case 'overheard':
      return `${who}: ${plain(event.text)}`;
    case 'recipe_requested': {
      const { headline, recipe } = event;
      const ran = `${who} ran the recipe ${plain(recipe.name)}`;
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
    case 'agent_started':
      return `A subagent began${because(event.title)}`;
    case 'approval_requested': {
      if (event.kind === 'plan') {
        const calls = event.plan.map((one) => `${one.undo ? 'undo: ' : ''}${one.tool} ${showJson(one.args, 0)}`);
        return `Approval was asked for a plan${block(calls.join('\n'))}`;
      }
      const { args, preview, changed } = event;
      const what = `${tool}${withArguments(args)}`;
      return `${changed ? `The ${changed} had changed. ` : ''}Approval was asked for ${what}${preview ? `\n  Its preview:${block(preview.text)}` : ''}`;
    }
    case 'reason_given':
      return `${who} gave a reason${because(event.text)}`;
    case 'vote_cast': {
      const { by, breakGlass } = event.vote;
      return `${plain(by.name)} ${breakGlass ? 'broke the glass for' : 'approved'} ${tool}${because(breakGlass)}`;
    }
    case 'call_edited':
      return `${who} edited ${tool}${withArguments(event.args)}`;
    case 'undo_called':
      return `The step ${plain(event.step)} is being undone`;
    case 'call_started':
      return `${tool} was sent${withArguments(event.args)}`;
    case 'call_postponed':
      return `${tool} could not be sent${because(event.reason)}`;
    case 'call_finished':
      return `${tool} ${OUTCOMES[event.outcome]}${who && ` by ${who}`}${because(who ? event.reason : clip(event.reason ?? event.text, 300))}`;
    case 'question_asked':
      return event.question.text && `Skein asked${because(event.question.text)}`;
    case 'question_answered':
      return `${who} answered${because('text' in event.answer ? event.answer.text : event.answer.kind)}`;
    case 'outcome_resolved':
      return `${who} ${event.resolution === 'took_effect' ? 'said that the write took effect' : 'had the write run again'}${because(event.note)}`;
    case 'cleanup_skipped':
      return `${who} skipped the clean-up${because(event.reason)}`;
    case 'cleanup_requested':
      return `${who} had the clean-up tried again${because(event.note)}`;
    case 'attention_settled':
      return `${who} marked the run as handled${because(event.note)}`;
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
