import { messageOf } from '../config/errors.ts';
import { extensionKey } from '../config/extension.ts';
import type { ToolProvider } from './provider.ts';
import { failure, success } from './results.ts';
import type { ToolResult } from './types.ts';

type Providers = Map<string, ToolProvider>;

/** Lists one extension's resources, or everyone's. One server's failure does not hide the others' lists. */
export async function listResources(providers: Providers, name?: string): Promise<ToolResult> {
  const chosen = [...providers].filter(([key]) => !name || key === extensionKey(name));
  if (name && chosen.length === 0) return failure(`No extension named "${name}" is connected.`);
  const problems: string[] = [];
  const lists = await Promise.all(
    chosen.map(async ([extension, provider]) => {
      const resources = await provider.resources?.list().catch((error) => {
        problems.push(`${extension} could not list its resources: ${messageOf(error)}`);
      });
      return (resources ?? []).map(({ uri, name, description }) => ({ extension, uri, name, description }));
    }),
  );
  const found = lists.flat();
  if (found.length === 0 && problems.length > 0) return failure(problems.join('\n'));
  const lines = found.map((it) => `${it.extension}: ${it.uri} (${it.description ?? it.name})`);
  return success([...lines, ...problems].join('\n') || 'There are no resources.', found);
}

export async function readResource(providers: Providers, name: string, uri: string): Promise<ToolResult> {
  const resources = providers.get(extensionKey(name))?.resources;
  if (!resources) return failure(`No connected extension named "${name}" has resources.`);
  return resources.read(uri).catch((error) => failure(`${uri} could not be read: ${messageOf(error)}`));
}
