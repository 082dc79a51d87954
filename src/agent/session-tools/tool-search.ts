// Past `limits.max_tools`, the model is offered Skein's own tools and those that it has found. The gate still knows them all.
import { clip } from '../../common/text.ts';
import { searchTools, success, type Tool, type ToolTable, withExtension } from '../../extensions/index.ts';
import type { MoveContext } from '../context.ts';

const OWN = ['extensionmanager', 'platform', 'recipe', 'results', 'skills', 'summon', 'user'];
const MAX_RESULTS = 8;
const MAX_NAMED_EXTENSIONS = 50;

export interface AgentTools extends ToolTable {
  /** Those that go into the model's request. */
  offered: Tool[];
}

/** `total` counts the tools that an aside may not use too, so that it has a search if its conversation does. */
export function offerTools({ config, session, secrets }: MoveContext, table: ToolTable, total: number): AgentTools {
  if (total <= config.limits.max_tools) return { ...table, offered: table.tools };
  const own = new Set(
    table.extensions.flatMap(({ key, type }) =>
      ['platform', 'builtin', 'frontend'].includes(type) && OWN.includes(key) ? key : [],
    ),
  );
  const others = table.extensions.filter(({ key, error }) => !own.has(key) && !error).map(({ key }) => key);
  // An operator's own extension keeps its name, and its rules, also while it is off.
  const isTaken = Object.hasOwn(config.extensions, 'tools') || table.extensions.some(({ key }) => key === 'tools');
  const name = isTaken ? 'skein_tools' : 'tools';
  const searchable = withExtension(table, name, {
    tools: [
      {
        name: 'search',
        description: `Find tools by what they do. You can then call them. Most tools are not listed until they are found, so search before you say that something cannot be done. They come from: ${others.slice(0, MAX_NAMED_EXTENSIONS).join(', ')}.`,
        inputSchema: {
          type: 'object',
          properties: { query: { type: 'string', minLength: 1, description: 'A few words, such as "list pods".' } },
          required: ['query'],
        },
        readOnly: true,
        threadOnly: true,
        async run({ query }) {
          const found = (await searchTools(table, String(query))).slice(0, MAX_RESULTS);
          const lines = found.map(
            ({ modelName, description }) =>
              `${modelName}: ${clip(secrets.mask(description).replace(/\s+/g, ' '), 200)}`,
          );
          return {
            ...success(lines.join('\n') || 'No tool matches. Try other words.'),
            found: found.map((tool) => tool.name),
          };
        },
      },
    ],
  });
  const isOwn = ({ extension }: Tool) => extension === name || own.has(extension);
  const found = new Set(session.state.found);
  const used = searchable.tools.filter((tool) => isOwn(tool) || found.has(tool.name));
  // However low the limit, the last search must fit.
  const room = Math.max(MAX_RESULTS, config.limits.max_tools - used.filter(isOwn).length);
  const kept = [...found].filter((one) => used.some((tool) => tool.name === one && !isOwn(tool))).slice(-room);
  return { ...searchable, offered: used.filter((tool) => isOwn(tool) || kept.includes(tool.name)) };
}
