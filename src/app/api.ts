import { checkCallers } from '../api/callers.ts';
import type { ApiContext } from '../api/context.ts';
import type { Config } from '../config/load.ts';

/** Throws an InputError for an `api` that could not be served. */
export async function checkApi(api: ApiContext, config: Config): Promise<void> {
  if (!config.api) return;
  checkCallers(config);
  await (await import('../api/mcp-names.ts')).checkNames(api, config);
}
