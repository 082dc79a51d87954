import { clip } from '../common/text.ts';
import { type Event, MAIN, type Preview, type ToolSnapshot } from '../session/events.ts';
import { innerEvent } from '../session/fold-asides.ts';
import { addressKey } from '../session/step-tree.ts';
import { escapeHidden, oneLine, plural, showJson } from './cards/text.ts';

/** A session's timeline, a line for each event that bears on what ran and why. Mask the events first. */
export function traceLines(events: Event[]): string[] {
  const visible = new Map<string | undefined, ToolSnapshot[]>();
  return events.flatMap((event) => {
    const text = describe(event, visible.get(event.agent));
    if (event.type === 'tools_visible') visible.set(event.agent, event.tools);
    const agent = event.agent && event.agent !== MAIN ? `[subagent ${event.agent}] ` : '';
    return text ? `${new Date(event.at).toISOString().slice(11, 19)} ${agent}${text}` : [];
  });
}

const MAX_PREVIEW_CHARS = 4000;

const json = (value: unknown) => clip(showJson(value, 0), 200);

function describe(event: Event, visible: ToolSnapshot[] | undefined): string | undefined {
  switch (event.type) {
    case 'aside': {
      const line = describe(innerEvent(event), visible);
      return line && `${line} (for ${event.from.name}, while a run waits)`;
    }
    case 'aside_ended':
      return `message    ${event.of} ${event.answer ? 'answered while a run waits' : event.by ? `stopped by ${event.by.name}` : 'held'}`;
    case 'recipe_requested':
      return `recipe     ${event.recipe.name} ${event.recipe.hash.slice(0, 12)}, by ${event.from.name}`;
    case 'run_started':
      return `run        ${event.run} for ${event.requester.name} (${event.requester.id})`;
    case 'run_ended':
      return `run        ${event.run} ${event.ending}${event.reason ? `: ${oneLine(event.reason)}` : ''}`;
    case 'extension_configured':
      return `configured ${event.extension}, ${event.kind}, config ${event.configHash.slice(0, 12)}`;
    case 'extension_connected': {
      const facts = [event.server, event.protocol && `protocol ${event.protocol}`].filter(Boolean);
      return `connected  ${[event.extension, ...facts].join(', ')} in ${event.connectMs} ms`;
    }
    case 'extension_failed':
      return `unreachable ${event.extension}: ${oneLine(event.reason)}`;
    case 'extension_switched':
      return `configured ${event.extension} turned ${event.on ? 'on' : 'off'}`;
    case 'tools_visible': {
      const filtered = event.filtered.map(({ name, reason }) => `${name} (${reason})`).join(', ');
      const found = `${plural(event.tools.length, 'tool')}: ${clip(listChanges(visible, event.tools), 400)}`;
      return `visible    ${found}${event.unlisted ? `; ${event.unlisted} more by search` : ''}${filtered && `; filtered: ${clip(filtered, 400)}`}`;
    }
    case 'model_replied': {
      const calls = event.parts.flatMap((part) =>
        part.type === 'tool-call' ? `; calls ${part.toolName} as ${part.call}` : [],
      );
      return `model      ${event.model}, ${event.usage.input} tokens in, ${event.usage.output} out${calls.join('')}`;
    }
    case 'tools_left_out': {
      const tools = event.tools.map(({ name, reason }) => `${name} (${reason})`).join(', ');
      return `visible    left out for ${event.model}: ${clip(tools, 400) || 'none'}`;
    }
    case 'fallback_used':
      return `model      ${event.fallback} takes over from ${event.model}: ${oneLine(event.reason)}`;
    case 'workspace_skills_failed':
      return `skills     none from the workspace: ${oneLine(event.reason)}`;
    case 'reasoning_refused':
      return 'model      refused the reasoning of earlier replies, which is left out from here on';
    case 'images_refused':
      return 'model      refused the images, which are left out from here on';
    case 'history_summarised':
      return `model      summarised ${plural(event.messageCount, 'message')}`;
    case 'step_called':
      return `step       ${addressKey(event)} calls ${event.tool} as ${event.call}`;
    case 'undo_called':
      return `step       ${addressKey(event)} is undone by ${event.tool} as ${event.call}`;
    case 'block_started':
      return `step       ${addressKey(event)} begins, with ${plural(event.items.length, 'iteration')}`;
    case 'block_entered':
      return `step       ${addressKey(event)} has come to its time`;
    case 'iteration_failed':
      return `step       ${addressKey(event)} goes on without item ${event.index + 1}`;
    case 'closing_started':
      return `closing    ${event.ending}${event.reason ? `: ${oneLine(event.reason)}` : ''}`;
    case 'lock_queued':
      return `lock       ${event.key} waits for ${event.holder}`;
    case 'check_called':
      return `check      ${event.call} ${json(event.args.command)}`;
    case 'attempt_repeated':
      return `check      failed, so the attempt is repeated: ${oneLine(event.reason)}`;
    case 'trigger_failed':
      return `trigger    ${event.trigger.id} could not start: ${oneLine(event.reason)}`;
    case 'sign_in_requested':
      return `unreachable ${event.extension}: it waits for a sign-in`;
    case 'step_ended':
      return event.status === 'skipped' ? `step       ${event.step} skipped` : undefined;
    case 'agent_started':
      return `subagent   ${event.call}: ${event.title}`;
    case 'approval_requested': {
      const under = `under ${event.needs.map(({ source }) => source).join('; ')}`;
      return event.kind === 'plan'
        ? `asked      ${event.call} plan ${json(event.plan.map(({ tool, args }) => [tool, args]))}, ${under}`
        : `asked      ${event.call} ${event.tool} ${json(event.args)}, ${under}${previewText(event.preview)}`;
    }
    case 'reason_given':
      return `reason     ${event.call} by ${event.by.name}: ${oneLine(event.text)}`;
    case 'session_renewed':
      return `session    begun afresh by ${event.by.name}`;
    case 'vote_cast':
      return `vote       ${event.call} ${event.vote.breakGlass ? 'glass broken' : 'approved'} by ${event.vote.by.name}`;
    case 'vote_refused':
      return `vote       ${event.call} refused to ${event.by.name}: ${event.reason}`;
    case 'call_edited':
      return `edited     ${event.call} by ${event.by.name} to ${json(event.args)}`;
    case 'question_asked':
      return `question   ${event.call}: ${oneLine(event.question.text)}`;
    case 'question_withdrawn':
      return `question   ${event.call} withdrawn`;
    case 'question_answered':
      return `answered   ${event.call} by ${event.by.name}: ${event.answer.kind}`;
    case 'call_permitted': {
      const unchecked = event.unchecked
        ? `; not checked, and left to the server: ${clip(event.unchecked.join(', '), 400)}`
        : '';
      return `permitted  ${event.call} ${event.tool}, ${event.why}${event.previewChecked ? '; its preview is unchanged' : ''}${unchecked}`;
    }
    case 'call_started':
      return `sent       ${event.call} ${event.tool} ${json(event.args)}`;
    case 'task_started':
      return `task       ${event.call} runs on its server as ${oneLine(event.task.id)}`;
    case 'call_finished': {
      const label = { ok: 'executed', error: 'failed', unknown: 'unknown', denied: 'denied', not_run: 'not run' }[
        event.outcome
      ];
      return `${label.padEnd(10)} ${event.call} ${event.tool}${event.rule ? `, ${event.rule}` : ''}: ${oneLine(event.text)}${event.warning ? `; warning: ${oneLine(event.warning)}` : ''}`;
    }
    case 'call_postponed':
      return `not sent   ${event.call} keeps its votes: ${oneLine(event.reason)}`;
    case 'approval_escalated':
      return `escalated  ${event.call} to ${event.told.join(', ') || 'nobody'}${event.problem ? `: ${oneLine(event.problem)}` : ''}`;
    case 'page_started':
      return `escalated  ${event.call} with ${event.tool} ${json(event.args)}`;
    case 'page_finished':
      return `escalated  ${event.call} with ${event.tool}: ${event.outcome}${event.reason ? `, ${oneLine(event.reason)}` : ''}`;
    case 'call_resumed':
      return `resumed    ${event.call} by ${event.by.name}`;
    case 'outcome_resolved':
      return `resolved   by ${event.by.name}: ${event.resolution === 'took_effect' ? 'it took effect' : 'run it again'}`;
    case 'call_stalled':
      return `not sent   ${event.call}: ${oneLine(event.reason)}`;
    case 'undo_switched':
      return `switched   ${event.call} to its other values by ${event.by.name}`;
    case 'cleanup_skipped':
      return `clean-up   skipped by ${event.by.name}: ${oneLine(event.reason)}`;
    case 'cleanup_requested':
      return `clean-up   of ${event.of} tried again by ${event.by.name}`;
    case 'attention_settled':
      return `clean-up   of ${event.of} marked as handled by ${event.by.name}: ${oneLine(event.note)}`;
    case 'note_settled':
      return `note       ${event.step} ${event.refusal ? `not posted: ${oneLine(event.refusal)}` : 'posted'}`;
    case 'note_shown':
      return `note       ${event.step} shown to ${event.by.name}`;
    case 'database_restored':
      return 'restored   from a backup';
    case 'restore_accepted':
      return `restored   and let go on by ${event.by.name}`;
    case 'requests_withdrawn':
      return `stop       by ${event.by.name}, of ${plural(event.queued.length + event.unread, 'request')} that had not begun`;
    case 'stop_requested':
      return `stop       by ${event.by.name}`;
    default:
      return undefined;
  }
}

function previewText(preview: Preview | undefined): string {
  if (!preview) return '';
  const text = clip(escapeHidden(preview.text.trimEnd()), MAX_PREVIEW_CHARS).replace(/^/gm, '    ');
  return `; preview ${preview.hash.slice(0, 12)} by ${preview.tool}:\n${text}`;
}

function listChanges(before: ToolSnapshot[] | undefined, now: ToolSnapshot[]): string {
  if (!before) return now.map(({ name }) => name).join(', ') || 'none';
  const hashIn = (list: ToolSnapshot[], name: string) => list.find((tool) => tool.name === name)?.schemaHash;
  const changes = [...new Set([...before, ...now].map(({ name }) => name))].flatMap((name) => {
    const [old, current] = [hashIn(before, name), hashIn(now, name)];
    return old === current ? [] : `${name} ${old ? (current ? 'changed its schema' : 'is gone') : 'is new'}`;
  });
  return changes.join(', ') || 'the same';
}
