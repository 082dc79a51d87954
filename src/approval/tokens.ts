// Whether a token still stands behind the run that it began.

import type { Reach } from '../config/api.ts';
import { valueIfReadable } from '../config/file-variables.ts';
import type { Config } from '../config/load.ts';
import { glob } from '../policy/match.ts';
import type { TokenRequest } from '../session/events.ts';
import { sha256 } from '../session/session.ts';
import { readToken } from '../store/tokens.ts';
import type { ApprovalContext, SessionView } from './context.ts';

export const CALLER = 'caller:';
export const PERSONAL = 'token:';

export const digestOf = (value: string): string => sha256(value).slice(0, 16);

/** The value of a named caller's token, or of a webhook's. One whose file cannot be read has none, and the others still work. */
export const tokenIn = ({ env }: Pick<Config, 'env'>, variable = ''): string =>
  valueIfReadable(env, variable)?.trim() ?? '';

export const listsTool = ({ tools }: Reach, name: string): boolean => tools.some((pattern) => glob(pattern, name));

/** Why its next call may not run. `tool` is that call's, and `recipe` the run's. */
export async function tokenProblem(
  { config, database, directory, clock }: ApprovalContext,
  { thread }: SessionView,
  via: TokenRequest,
  { tool, recipe, isWrite }: { tool: string; recipe: string; isWrite: boolean },
): Promise<string | undefined> {
  const { callers = {}, people } = config.api ?? {};
  const gone = `The token "${via.name}", which asked for this, has been revoked or has expired.`;
  let reach: Reach | undefined;
  if (via.token.startsWith(CALLER)) {
    const caller = Object.hasOwn(callers, via.name) ? callers[via.name] : undefined;
    if (!caller || digestOf(tokenIn(config, caller.token_env)) !== via.digest) return gone;
    reach = caller;
  } else {
    const token = people && (await readToken(database.db, 'id', via.token.slice(PERSONAL.length), clock.now()));
    if (!token) return gone;
    const groups = await directory.groupsOf(token.person, thread, people.allow, { fresh: isWrite });
    if (groups.length === 0) return `${token.person_name}, whose token asked for this, may no longer have one.`;
    reach = people;
  }
  const isListed = via.tool ? tool === via.tool && listsTool(reach, tool) : reach.recipes.includes(recipe);
  return isListed ? undefined : `The token "${via.name}" may no longer run ${via.tool ? tool : recipe}.`;
}
