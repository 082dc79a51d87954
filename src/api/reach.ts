// The tools and recipes that a token may start.

import { toolsOf } from '../agent/tools/listing.ts';
import { listsTool } from '../approval/tokens.ts';
import type { Reach } from '../config/api.ts';
import { type Extension, extensionKey } from '../config/extension.ts';
import type { Config } from '../config/load.ts';
import type { Tool } from '../extensions/index.ts';
import type { Recipe } from '../recipes/index.ts';
import type { Caller } from './callers.ts';
import { type ApiContext, Refusal } from './context.ts';

/** These act on a session, start a subagent or a schedule, or run code of the caller's choosing. */
const BUILT_IN: Extension['type'][] = ['builtin', 'platform', 'frontend'];

/** Without its server a repeat is not recognised, and that server may have gone in the middle of the first call. */
const NOT_TAKEN =
  'This call was not taken. If you have sent it before, that one may have run: send it again later to find out.';

export const extensionsIn = ({ extensions }: Config, { tools }: Reach): Extension[] =>
  Object.values(extensions).filter(
    ({ name, type, enabled }) =>
      enabled && !BUILT_IN.includes(type) && tools.some((pattern) => pattern.startsWith(`${extensionKey(name)}__`)),
  );

/** As `viewer` would see them, who is nobody for a named caller. `away` says which servers could not be asked. */
export async function toolsIn(
  api: ApiContext,
  reach: Reach,
  viewer: string,
  only = extensionsIn(api.settings.current, reach),
) {
  const { tools, extensions } = await toolsOf(api, undefined, viewer, only);
  const away = extensions.flatMap(({ key, error }) => (error ? `${key} is not connected: ${error}` : []));
  const needsSignIn = extensions.some(({ signIn }) => signIn);
  return { tools: tools.filter(({ name }) => listsTool(reach, name)), away, needsSignIn };
}

export const viewerOf = (caller: Caller): string => (caller.kind === 'person' ? caller.from.id : '');

/** Most are misspelt, so it says what the token's entry lists of that kind. */
export const outOfReach = (what: string, listed: string[]) =>
  new Refusal(
    403,
    `This token may not run ${JSON.stringify(what.slice(0, 100))}.${listed.length > 0 ? ` Its entry lists ${listed.join(', ')}.` : ''}`,
  );

/** Only the extensions that could have it are connected, so that one that hangs holds up no other. `spell` gives a name as the caller writes it. */
export async function toolNamed(
  api: ApiContext,
  caller: Caller,
  name: string,
  spell: (name: string) => string = String,
): Promise<{ tool: Tool; extension: Extension }> {
  const candidates = extensionsIn(api.settings.current, caller.reach).filter((one) =>
    name.startsWith(spell(`${extensionKey(one.name)}__`).slice(0, 40)),
  );
  const { tools, away, needsSignIn } = await toolsIn(api, caller.reach, viewerOf(caller), candidates);
  const [tool, other] = tools.filter((one) => spell(one.name) === name);
  if (other) throw new Refusal(403, `${tool?.name} and ${other.name} have the same name here, so neither is run.`);
  // Sending it again would not help.
  if (!tool && needsSignIn)
    throw new Refusal(403, `Nothing was run. ${away.join(' ')} To sign in, ask Skein in chat to use it.`);
  if (!tool)
    throw away.length > 0 ? new Refusal(503, [NOT_TAKEN, ...away].join(' ')) : outOfReach(name, caller.reach.tools);
  return { tool, extension: candidates.find((one) => extensionKey(one.name) === tool.extension) as Extension };
}

export const recipesIn = ({ library }: ApiContext, { recipes }: Reach): Recipe[] =>
  library.list().filter(({ name }) => recipes.includes(name));
