import { freezesOn } from '../../approval/freezes.ts';
import { judgeFor } from '../../approval/verdict.ts';
import { yieldIfBusy } from '../../common/event-loop.ts';
import type { Tool, ToolTable } from '../../extensions/index.ts';
import { isTrustedReadOnly } from '../../policy/decide.ts';
import type { Agent } from '../../session/agents.ts';
import { sha256 } from '../../session/session.ts';
import type { MoveContext } from '../context.ts';

/** `table`, with only the tools that read and that run unasked for the run's requester. */
export async function readingTools(context: MoveContext, agent: Agent, table: ToolTable): Promise<ToolTable> {
  const { config, session } = context;
  // A rule that looks at arguments is left to the gate, which has them.
  const rules = config.rules.flatMap((rule) => (rule.allow ? { ...rule, when: undefined } : rule.when ? [] : rule));
  const user = session.state.run?.requester.id ?? '';
  const lenient = { ...context, config: { ...config, rules } };
  const freezes = await freezesOn(context, session.state);
  const tools: Tool[] = [];
  for (const tool of table.tools) {
    if (tool.startsSubagent || !isTrustedReadOnly(config, tool.extension, tool.readOnly)) continue;
    await yieldIfBusy();
    const { kind } = await judgeFor(user, lenient, session, agent, tool, {}, { freezes });
    if (kind === 'allow') tools.push(tool);
  }
  function resolve(name: string) {
    const found = table.resolve(name);
    return 'error' in found || tools.includes(found)
      ? found
      : { error: `${found.name} cannot be used while a run waits.` };
  }
  return { ...table, tools, resolve, version: sha256(`${table.version} ${tools.map(({ name }) => name)}`) };
}
