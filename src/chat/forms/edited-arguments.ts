import { createMoveContext } from '../../agent/index.ts';
import { unlistedArgument } from '../../agent/live-options.ts';
import { agentAt } from '../../agent/runbooks/scope.ts';
import { activeExtensions, configuredToolName } from '../../agent/tools/active-extensions.ts';
import { unstoredSession } from '../../agent/tools/listing.ts';
import { withinTime } from '../../common/clock.ts';
import { customToolNamed, refusedArguments } from '../../recipes/index.ts';
import type { Agent } from '../../session/agents.ts';
import { addressOf, type ToolCall } from '../../session/calls.ts';
import type { Args } from '../../session/events.ts';
import type { State } from '../../session/state.ts';
import type { ChatContext } from '../context.ts';
import type { Where } from '../port.ts';
import { PATIENCE_MS } from './vet.ts';

/** What the gate would refuse in an edit of a custom tool's call, by argument. The edit would otherwise cost the call its card. */
export async function refusedEdits(
  chat: ChatContext,
  state: State,
  where: Where,
  call: ToolCall,
  args: Args,
): Promise<[string, string][]> {
  const config = chat.settings.current;
  const agent = agentAt(state.agents[call.agent] as Agent, addressOf(call));
  const name = configuredToolName(config, state, agent, call.tool);
  const extensions = activeExtensions(config, state, agent);
  const custom = customToolNamed(extensions, name);
  if (!custom) return [];
  const refused = Object.entries(refusedArguments(custom, args));
  if (refused.length > 0) return refused.map(([key, error]) => [key, `${key}: ${error}`]);

  const session = { ...unstoredSession({ id: '', platform: chat.adapter.platform, ...where, private: true }), state };
  const viewer = state.run?.unattended ? '' : (state.run?.requester.id ?? '');
  const asking = { context: createMoveContext(chat, session), agent, serves: call, viewer };
  const tool = { name, extension: call.approval?.extension ?? '' };
  const unlisted = await withinTime(chat.clock, PATIENCE_MS, unlistedArgument(asking, tool, args, extensions));
  return unlisted && !unlisted.noList ? [[unlisted.key, `${unlisted.key}: ${unlisted.problem}`]] : [];
}
