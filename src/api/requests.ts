// Checks what a token asks for, and makes of it the input that its thread will read.

import { readArguments } from '../agent/calls/arguments.ts';
import type { TokenInput } from '../chat/interpret/input.ts';
import { permittedRecipe } from '../chat/interpret/recipes.ts';
import { type Sealed, sealTyped } from '../chat/typed-secrets.ts';
import { isMapping } from '../common/json.ts';
import { withPlainLabels } from '../common/secret-references.ts';
import { personNamed } from '../config/aliases.ts';
import { InputError } from '../config/errors.ts';
import type { Tool } from '../extensions/index.ts';
import {
  isSecretParameter,
  normalise,
  type Recipe,
  type ResolvedRecipe,
  recipeForTool,
  resolveRecipe,
  withEmail,
} from '../recipes/index.ts';
import type { Args } from '../session/events.ts';
import { sha256 } from '../session/session.ts';
import { newThreadIn } from '../triggers/firing.ts';
import type { Caller } from './callers.ts';
import { type ApiContext, Refusal } from './context.ts';
import { outOfReach, toolNamed } from './reach.ts';

export interface Wording {
  reason?: string;
  requester?: string;
}

/** A request as its token would make it again. It is absent where it held a secret. */
export type Asked = ({ tool: string; args: Args } | { recipe: string; values: Args }) & Wording;

export interface Prepared {
  input: TokenInput;
  asked?: Asked;
}

/** The order of keys says nothing. */
const canonical = (data: unknown): string =>
  JSON.stringify(data, (_key, value) =>
    isMapping(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value,
  );

/** Values that do not fit are refused here, where the caller hears of it, and nothing is posted. */
async function orUnfit<T>(work: () => Promise<T> | T, field = ''): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof InputError ? new Refusal(422, `${field && `${field}: `}${error.message}`) : error;
  }
}

export async function prepareAsked(api: ApiContext, caller: Caller, asked: Asked): Promise<Prepared> {
  const wording = { reason: asked.reason, requester: asked.requester };
  return 'tool' in asked
    ? prepareCall(api, caller, (await toolNamed(api, caller, asked.tool)).tool, asked.args, wording)
    : prepareRecipe(api, caller, asked.recipe, asked.values, wording);
}

export async function prepareCall(
  api: ApiContext,
  caller: Caller,
  tool: Tool,
  given: Args,
  wording: Wording,
): Promise<Prepared> {
  const checked = await orUnfit(() => readArguments(JSON.stringify(withPlainLabels(given)), tool, false));
  if ('problem' in checked) throw new Refusal(422, `The arguments do not fit ${tool.name}: ${checked.problem}`);
  const { values: args, sealed } = await orUnfit(() => sealTyped(api.cipher, checked.args, secretKeysOf(api, tool)));
  const recipe = recipeOfCall(api, tool, args, Object.keys(sealed ?? {}));
  const input = await inputOf(
    api,
    caller,
    recipe,
    fingerprintOf(api, Boolean(sealed), [tool.name, checked.args]),
    wording,
    tool.name,
  );
  return { input: { ...input, sealed }, asked: sealed ? undefined : { tool: tool.name, args, ...wording } };
}

function secretKeysOf({ settings }: ApiContext, { extension: key, ownName }: Tool): string[] {
  const extension = settings.current.extensions[key];
  const parameters = (extension?.type === 'custom' && extension.tools[ownName]?.parameters) || [];
  return parameters.filter(isSecretParameter).map((one) => one.key);
}

/** A hash of a short secret could be guessed back. */
export const fingerprintOf = ({ cipher }: ApiContext, hasSecret: boolean, request: unknown): string =>
  (hasSecret ? cipher.digest : sha256)(canonical(request));

const resolvedCalls = new WeakMap<Tool, ResolvedRecipe>();

/** Its secrets stand among its values too, where a thread looks for them. */
function recipeOfCall({ settings }: ApiContext, tool: Tool, given: Args, secretKeys: string[]): ResolvedRecipe {
  const resolved =
    resolvedCalls.get(tool) ??
    resolveRecipe(recipeForTool({ ...tool, parameters: [] }, settings.current.dir), {}, { trusted: true });
  resolvedCalls.set(tool, resolved);
  const values = Object.fromEntries(secretKeys.map((key) => [key, `${given[key]}`]));
  return { ...resolved, values, steps: resolved.steps.map((step) => ({ ...step, given })) as ResolvedRecipe['steps'] };
}

export async function prepareRecipe(
  api: ApiContext,
  caller: Caller,
  name: string,
  given: Args,
  wording: Wording,
): Promise<Prepared> {
  const recipe = await recipeFor(api, caller, name);
  const { resolved, sealed, secrets } = await orUnfit(() => withValues(api, caller, recipe, withPlainLabels(given)));
  const fingerprint = fingerprintOf(api, Boolean(sealed), [recipe.name, resolved.values, secrets]);
  const input = { ...(await inputOf(api, caller, resolved, fingerprint, wording)), sealed };
  return { input, asked: sealed ? undefined : { recipe: recipe.name, values: given, ...wording } };
}

async function recipeFor(api: ApiContext, caller: Caller, name: string): Promise<Recipe> {
  if (!caller.reach.recipes.includes(name)) throw outOfReach(name, caller.reach.recipes);
  const recipe = await orUnfit(() => api.library.get(name));
  if (recipe.name !== name) throw outOfReach(name, caller.reach.recipes);
  if (caller.kind === 'person')
    await permittedRecipe(api, caller.from.id, newThreadIn(caller.reach.channel), name).catch((error) => {
      throw error instanceof InputError ? new Refusal(403, error.message) : error;
    });
  return recipe;
}

function withValues(
  api: ApiContext,
  caller: Caller,
  recipe: Recipe,
  given: Args,
): { resolved: ResolvedRecipe; sealed?: Sealed; secrets: unknown[] } {
  const keys = recipe.parameters.map(({ key }) => key);
  const texts = Object.entries(given).flatMap(([key, value]) => {
    const parameter = recipe.parameters.find((one) => one.key === key);
    // A program's misspelt key must not let a default run in its place.
    if (!parameter)
      throw new InputError(
        `${recipe.name} has no parameter ${JSON.stringify(key.slice(0, 100))}. It has ${keys.join(', ') || 'none'}.`,
      );
    // Its digits may be lost before it gets here, so no number is safe to read as text.
    if (typeof value === 'number' && parameter.input_type !== 'number')
      throw new InputError(
        `${recipe.name}: ${key}: takes no number. Put it in quotes: as a number, 1.30 would become 1.3.`,
      );
    return value === null ? [] : [[key, typeof value === 'string' ? value : JSON.stringify(value)] as const];
  });
  const typed: Record<string, string> = Object.fromEntries(texts);
  const secrets = recipe.parameters.filter((one) => isSecretParameter(one) && typed[one.key]?.trim());
  for (const parameter of secrets) {
    const checked = normalise(parameter, `${typed[parameter.key]}`.trim());
    if ('error' in checked) throw new InputError(`${recipe.name}: ${parameter.key}: ${checked.error}`);
  }
  const { values, sealed } = sealTyped(
    api.cipher,
    typed,
    secrets.map(({ key }) => key),
  );
  const { email = { missing: `no person has asked for this run, which the ${caller.from.name} starts.` }, timeZone } =
    caller.kind === 'person' ? caller.access : {};
  const resolved = withEmail(resolveRecipe(recipe, values, { trusted: false, timeZone }), caller.from.id, email);
  return { resolved, sealed, secrets: secrets.map(({ key }) => typed[key]) };
}

async function inputOf(
  { settings }: ApiContext,
  caller: Caller,
  recipe: ResolvedRecipe,
  fingerprint: string,
  { reason, requester }: Wording,
  tool?: string,
): Promise<TokenInput> {
  const { token, name, digest, from } = caller;
  const input = {
    kind: 'token',
    from,
    recipe,
    reason: reason?.trim() || undefined,
    via: { token, name, digest, tool, fingerprint },
  } as const;
  if (caller.kind === 'person') {
    if (requester !== undefined)
      throw new Refusal(422, "requester: a person's token asks for that person. Leave it out.");
    return { ...input, timeZone: caller.access.timeZone };
  }
  if (requester === undefined && caller.needsRequester)
    throw new Refusal(422, 'requester: is missing. This caller must say whose work it is.');
  const onBehalfOf =
    requester === undefined ? undefined : await orUnfit(() => personNamed(settings.current, requester), 'requester');
  return { ...input, trigger: caller.trigger, onBehalfOf };
}
