// A slash command that names a tool runs as a recipe of one step.
import { toolsOf } from '../agent/tools/listing.ts';
import { didYouMean, InputError } from '../config/errors.ts';
import type { Config } from '../config/load.ts';
import type { ConfiguredExtension } from '../config/schema.ts';
import { parametersOf, type Recipe, recipeForTool } from '../recipes/index.ts';
import type { ChatServices } from './context.ts';
import { KEYWORDS } from './keywords.ts';

/** The extension that has the tool, if `target` is the name of a tool under `commands`. */
export function commandExtension({ commands, extensions }: Config, target: string): ConfiguredExtension | undefined {
  const isCommand = Object.values(commands).includes(target);
  return isCommand ? Object.entries(extensions).find(([key]) => target.startsWith(`${key}__`))?.[1] : undefined;
}

/** The recipe of that name or, failing that, the one for a command's tool. Throws an InputError. */
export async function recipeNamed(services: ChatServices, name: string, user = ''): Promise<Recipe> {
  const { library, settings } = services;
  const target = name.toLowerCase();
  const extension = commandExtension(settings.current, target);
  if (!extension || library.names().includes(target)) return library.get(name, Object.keys(KEYWORDS));
  const { tools, extensions } = await toolsOf(services, undefined, user, [extension]);
  const tool = tools.find((one) => one.name.toLowerCase() === target);
  if (!tool) {
    const names = tools.map((one) => one.name);
    throw new InputError(`The tool ${name} is not there. ${extensions[0]?.error ?? didYouMean(name, names).trim()}`);
  }
  const declared = extension.type === 'custom' && extension.tools[tool.ownName]?.parameters;
  const { commands, dir } = settings.current;
  const command = Object.keys(commands).find((one) => commands[one] === target);
  const parameters = declared || parametersOf(tool.inputSchema);
  return Object.assign(recipeForTool({ ...tool, title: tool.title ?? command, parameters }, dir), { command });
}
