import { didYouMean } from '../config/errors.ts';
import { extensionKey } from '../config/extension.ts';
import { shortHash } from './short-hash.ts';
import type { ExtensionStatus, Tool } from './types.ts';

/** What every provider accepts. */
const SAFE_NAME = /^[a-z_][\w-]{0,63}$/i;

/** Depends on `name` alone, so that it is the same in every session, whatever else is loaded. */
export function modelNameOf(name: string): string {
  if (SAFE_NAME.test(name)) return name;
  const readable = name.replace(/[^\w-]/g, '_').replace(/^(?=[\d-])/, '_');
  return `${readable.slice(0, 55)}_${shortHash(name).slice(0, 8)}`;
}

/** Finds a tool by its exact name, then by its extension and own name, then by an own name that only it has. */
export function resolveName(name: string, tools: Tool[], extensions: ExtensionStatus[]): Tool | { error: string } {
  const exact = tools.find((tool) => tool.name === name) ?? tools.find((tool) => tool.modelName === name);
  if (exact) return exact;

  const [prefix = '', ...rest] = name.split('__');
  const owner = rest.length > 0 ? extensions.find(({ key }) => key === extensionKey(prefix)) : undefined;
  const ownName = owner ? rest.join('__') : name;
  const searched = owner ? [owner] : extensions;
  const matches = tools.filter((tool) => tool.ownName === ownName && (!owner || tool.extension === owner.key));
  if (matches.length > 1) {
    return { error: `"${name}" is ambiguous. Use ${matches.map((tool) => tool.name).join(' or ')}.` };
  }
  return matches[0] ?? { error: whyHidden(ownName, searched) ?? whyMissing(name, tools, searched) };
}

function whyHidden(ownName: string, extensions: ExtensionStatus[]): string | undefined {
  const [hidden] = extensions.flatMap(({ key, filtered }) =>
    filtered.filter(({ name }) => name === `${key}__${ownName}`),
  );
  return hidden && `${hidden.name} is not available: ${hidden.reason}.`;
}

function whyMissing(name: string, tools: Tool[], extensions: ExtensionStatus[]): string {
  const known = tools.flatMap((tool) => [tool.name, tool.ownName]);
  const down = extensions.filter(({ error }) => error).map(({ key, error }) => ` ${key} is not connected: ${error}`);
  return `There is no tool named "${name}".${down.join('') || didYouMean(name, known)}`;
}
