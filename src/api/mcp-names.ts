// The names that `/mcp` gives tools and recipes.

import { untilAborted } from '../common/abort.ts';
import type { Reach } from '../config/api.ts';
import { InputError } from '../config/errors.ts';
import type { Config } from '../config/load.ts';
import { sha256 } from '../session/session.ts';
import type { ApiContext } from './context.ts';
import { extensionsIn, toolsIn } from './reach.ts';

/** Gemini CLI cuts a longer name, and loses a tool when two then collide. */
const MAX_NAME_CHARS = 52;
const LISTING_MS = 5000;

export const OWN_TOOLS = ['skein__wait', 'skein__stop', 'skein__again'] as const;

export function safeName(name: string): string {
  const safe = name.replace(/[^A-Za-z0-9_]/g, '_');
  return safe.length > MAX_NAME_CHARS ? `${safe.slice(0, MAX_NAME_CHARS - 9)}_${sha256(name).slice(0, 8)}` : safe;
}

export const recipeToolName = (recipe: string): string => safeName(`run__${recipe}`);

/** Throws an InputError for two things of one token that would have the same name. A server that is away is not waited for. */
export async function checkNames(api: ApiContext, config: Config): Promise<void> {
  const { callers = {}, people } = config.api ?? {};
  const entries: [string[], Reach][] = Object.entries(callers).map(([name, one]) => [['api', 'callers', name], one]);
  if (people) entries.push([['api', 'people'], people]);
  const checks = entries.map(async ([path, reach]) => {
    const listings = extensionsIn(config, reach).map((one) =>
      untilAborted(toolsIn(api, reach, '', [one]), AbortSignal.timeout(LISTING_MS)).catch(() => ({ tools: [] })),
    );
    const tools = (await Promise.all(listings)).flatMap((listing) => listing.tools.map(({ name }) => name));
    const seen = new Map<string, string>(OWN_TOOLS.map((name) => [name, `Skein's own ${name}`]));
    const all = [
      ...tools.map((name) => [safeName(name), name]),
      ...reach.recipes.map((name) => [recipeToolName(name), `the recipe ${name}`]),
    ];
    for (const [safe = '', what = ''] of all) {
      const other = seen.get(safe) ?? what;
      if (other !== what)
        throw new InputError(
          config.at(path, `${other} and ${what} would both be ${safe} on /mcp. Rename one, or list only one.`),
        );
      seen.set(safe, what);
    }
  });
  await Promise.all(checks);
}
