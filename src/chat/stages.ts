import type { MoveContext } from '../agent/context.ts';
import { toModelTool } from '../agent/model/messages.ts';
import type { AgentTools } from '../agent/session-tools/tool-search.ts';
import { judgeFor } from '../approval/verdict.ts';
import type { Tool } from '../extensions/index.ts';
import { namesTool } from '../policy/conditions.ts';
import type { Event } from '../session/events.ts';
import { mainAgent } from '../session/state.ts';
import { causeLine, forPeople, oneLine, plural } from './cards/text.ts';

/** Each extension and tool at the stage that it has reached, and why it got no further. */
export async function describeStages(
  context: MoveContext,
  table: AgentTools,
  events: Event[],
  user: string,
): Promise<string> {
  const lines: string[] = [];
  const offered = new Set(table.offered);
  const leftOut = context.models.leftOut(context.config.model, table.offered.map(toModelTool));
  for (const { key, type, error, server, filtered } of table.extensions) {
    lines.push(
      `${key} (${type}): ${error ? `configured, not connected: ${error}` : `connected${server ? ` to ${server}` : ''}`}`,
    );
    const own = table.tools.filter(({ extension }) => extension === key);
    const listed = own.filter((tool) => offered.has(tool) || lastCall(events, tool.name));
    for (const tool of listed) {
      const refused = leftOut.find(({ name }) => name === tool.modelName);
      const stage =
        lastCall(events, tool.name) ?? (refused && `connected, not offered to the model: ${refused.reason}`);
      lines.push(`  ${tool.name}: ${stage ?? (await predictVerdict(context, tool, user))}`);
    }
    if (own.length > listed.length)
      lines.push(`  ${plural(own.length - listed.length, 'tool')}: connected, and visible once searched for or called`);
    for (const { name, reason } of filtered) lines.push(`  ${name}: connected, not visible: ${reason}`);
  }
  const off = Object.keys(context.config.extensions).filter((key) => !table.extensions.some((one) => one.key === key));
  return [...lines, ...off.map((key) => `${key}: off in this session`)].join('\n') || 'No extension is configured.';
}

function lastCall(events: Event[], tool: string): string | undefined {
  const last = events.findLast((event) => 'tool' in event && event.tool === tool && event.type !== 'step_called');
  if (!last || !('call' in last)) return undefined;
  if (last.type === 'approval_requested') return 'visible, not permitted yet: it waits for approval';
  if (last.type !== 'call_finished') return 'permitted, and under way';
  if (last.outcome === 'ok') return 'executed';
  if (last.outcome === 'denied' || last.outcome === 'not_run') {
    return `visible, not permitted: ${oneLine(last.reason ?? last.text)}`;
  }
  return `${last.outcome === 'error' ? 'permitted, and the call failed' : 'permitted and sent'}: ${causeLine(forPeople(last.text))}`;
}

/** What policy would say of a tool that has not been called. */
async function predictVerdict(context: MoveContext, tool: Tool, user: string): Promise<string> {
  const { config, session } = context;
  if (config.rules.some((rule) => rule.when && namesTool(rule, tool.name)))
    return 'visible; rules decide by its arguments';
  const verdict = await judgeFor(user, context, session, mainAgent(session.state), tool, {});
  if (verdict.kind === 'deny') return `visible, not permitted: ${verdict.reason}`;
  return `visible; ${verdict.kind === 'ask' ? 'a call needs approval' : 'a call runs unasked'}`;
}
