import { judgeUse } from '../../approval/verdict.ts';
import { didYouMean } from '../../config/errors.ts';
import { extensionKey } from '../../config/extension.ts';
import { failure, type LocalExtension, type ToolResult, type ToolTable } from '../../extensions/index.ts';
import type { Agent } from '../../session/agents.ts';
import type { Args } from '../../session/events.ts';
import type { MoveContext } from '../context.ts';

const text = { type: 'string' };

/** Lets the agent choose among the operator's extensions for its session, and read their resources. */
export function extensionManager(context: MoveContext, agent: Agent, table: () => ToolTable): LocalExtension {
  const { config, session } = context;

  /** Reading an extension's resources is a use of that extension, so its `access` and its rules hold. */
  async function guarded(extension: string, args: Args, read: () => Promise<ToolResult>): Promise<ToolResult> {
    const tool = { name: `${extension}__read_resource`, extension, readOnly: true, harmless: true };
    const verdict = await judgeUse(context, session, agent, tool, args);
    if (verdict.kind === 'allow' || (verdict.kind === 'ask' && verdict.byMode))
      return { ...(await read()), sources: [{ name: tool.name }] };
    return failure(
      `The resources of ${extension} are closed. ${verdict.kind === 'deny' ? verdict.reason : 'A rule wants approval for it.'}`,
    );
  }

  async function list(name: unknown): Promise<ToolResult> {
    const servers = table().extensions.filter(({ server }) => server);
    const keys = name ? [extensionKey(String(name))] : servers.map(({ key }) => key);
    const lists = await Promise.all(keys.map((key) => guarded(key, {}, () => table().listResources(key))));
    return lists.length === 1 && lists[0]
      ? lists[0]
      : {
          outcome: 'ok',
          text: lists.map(({ text }) => text).join('\n') || 'There are none.',
          sources: lists.flatMap(({ sources = [] }) => sources),
        };
  }

  const isOn = (key: string) => table().extensions.some((extension) => extension.key === key);

  async function search(): Promise<ToolResult> {
    const lines = Object.entries(config.extensions).map(
      ([key, { description }]) =>
        `- ${key} (${isOn(key) ? 'enabled' : 'disabled'})${description ? `: ${description}` : ''}`,
    );
    return { outcome: 'ok', text: lines.join('\n') };
  }

  async function manage(action: string, name: string): Promise<ToolResult> {
    const extension = extensionKey(name);
    const on = action === 'enable';
    const known = on ? Object.keys(config.extensions) : table().extensions.map(({ key }) => key);
    if (!known.includes(extension)) {
      return { outcome: 'error', text: `There is no extension "${name}" to ${action}.${didYouMean(extension, known)}` };
    }
    await session.append([{ type: 'extension_switched', extension, on }]);
    return { outcome: 'ok', text: `${extension} is ${action}d for this session, from your next step.` };
  }

  return {
    tools: [
      {
        name: 'search_available_extensions',
        description: 'List the extensions that can be enabled or disabled for this session.',
        inputSchema: { type: 'object', properties: {} },
        readOnly: true,
        run: search,
      },
      {
        name: 'manage_extensions',
        description: 'Enable or disable an extension for this session.',
        inputSchema: {
          type: 'object',
          properties: { action: { ...text, enum: ['enable', 'disable'] }, extension_name: text },
          required: ['action', 'extension_name'],
        },
        readOnly: false,
        changesTools: true,
        run: (args) => manage(String(args.action), String(args.extension_name)),
      },
      {
        name: 'list_resources',
        description: 'List the resources of one extension, or of all.',
        inputSchema: { type: 'object', properties: { extension_name: text } },
        readOnly: true,
        run: (args) => list(args.extension_name),
      },
      {
        name: 'read_resource',
        description: "Read one of an extension's resources.",
        inputSchema: {
          type: 'object',
          properties: { uri: text, extension_name: text },
          required: ['uri', 'extension_name'],
        },
        readOnly: true,
        run({ extension_name: name, uri }) {
          const key = extensionKey(String(name));
          return guarded(key, { uri }, () => table().readResource(key, String(uri)));
        },
      },
    ],
  };
}
