// The tools that `/mcp` offers a token, and what a call of each does.

import { isMapping } from '../common/json.ts';
import { type JsonSchema, mapSubschemas } from '../common/json-schema.ts';
import { formatTime } from '../config/duration.ts';
import { portableSchema } from '../models/index.ts';
import { isTrustedReadOnly } from '../policy/decide.ts';
import { isRequired, isSecretParameter, type Recipe, toolTemplates } from '../recipes/index.ts';
import { type Args, isSuccess } from '../session/events.ts';
import { firstRunOf, readRun } from '../store/runs.ts';
import type { Caller } from './callers.ts';
import { type ApiContext, Refusal } from './context.ts';
import { OWN_TOOLS, recipeToolName, safeName } from './mcp-names.ts';
import { recipesIn, toolNamed, toolsIn, viewerOf } from './reach.ts';
import { tryRead } from './reads.ts';
import { type Asked, prepareAsked, prepareCall, prepareRecipe } from './requests.ts';
import { awaitRun, type OwnRun, ownRun, stopRun } from './runs.ts';
import { type Started, startRun } from './start.ts';

export interface Answer {
  text: string;
  isError: boolean;
}

const DESCRIPTIONS: Record<(typeof OWN_TOOLS)[number], string> = {
  skein__wait: 'Wait for a run that has not finished, such as one that people have yet to approve, and get its result.',
  skein__stop: 'Stop a run that has not finished.',
  skein__again:
    'Do anew what a run that has ended did. Use it only when the same change is really wanted a second time.',
};
const BY_ID = {
  type: 'object',
  properties: { id: { type: 'string', description: "The run's id." } },
  required: ['id'],
};

/** A secret must not pass through a model. */
const offeredRecipes = (api: ApiContext, { reach }: Caller): Recipe[] =>
  recipesIn(api, reach).filter(
    ({ parameters }) => !parameters.some((one) => isSecretParameter(one) && isRequired(one)),
  );

export async function listTools(api: ApiContext, caller: Caller) {
  const { tools } = await toolsIn(api, caller.reach, viewerOf(caller));
  const offered = [
    ...tools.map(({ name, title, description, inputSchema, extension, readOnly }) => ({
      ...{ name: safeName(name), title, description, inputSchema },
      annotations: { readOnlyHint: isTrustedReadOnly(api.settings.current, extension, readOnly) },
    })),
    ...offeredRecipes(api, caller).map(({ name, title, description, parameters }) => ({
      ...{ name: recipeToolName(name), title, description },
      inputSchema: toolTemplates.schemaOf(parameters.filter((one) => !isSecretParameter(one))),
    })),
    ...OWN_TOOLS.map((name) => ({
      ...{ name, description: DESCRIPTIONS[name], inputSchema: BY_ID as JsonSchema },
      annotations: { readOnlyHint: name === 'skein__wait' },
    })),
  ];
  const last = new Map(offered.map((one) => [one.name, one]));
  // One schema that a client or its model's provider refuses would cost the agent every tool.
  return api.secrets.maskKnown(
    [...last.values()].map((one) => ({
      ...one,
      inputSchema: { ...withoutHeaders(portableSchema(one.inputSchema)), type: 'object' as const },
    })),
  );
}

/** `x-mcp-header` asks for a header that the tool's own server checks. Skein sets that itself, and checks none. */
const withoutHeaders = ({ 'x-mcp-header': _header, ...schema }: JsonSchema): JsonSchema =>
  mapSubschemas(schema, withoutHeaders);

/** Throws a Refusal where nothing was run. */
export async function callTool(
  api: ApiContext,
  caller: Caller,
  name: string,
  args: Args,
  signal: AbortSignal,
): Promise<Answer> {
  const waitMs = (api.settings.current.api?.wait ?? 0) * 1000;
  const answer = async ({ id, how }: Started) => inWords(await awaitRun(api, caller, id, waitMs, signal), how);
  if (OWN_TOOLS.some((one) => one === name)) {
    if (typeof args.id !== 'string') throw new Refusal(422, 'Give the id of a run.');
    const id = args.id.trim();
    if (name === 'skein__stop') await stopRun(api, caller, id);
    return answer(name === 'skein__again' ? await startAgain(api, caller, id) : { id, how: 'joined' });
  }

  const recipe =
    name.startsWith('run__') && offeredRecipes(api, caller).find((one) => recipeToolName(one.name) === name);
  if (recipe) {
    if (recipe.parameters.some((one) => isSecretParameter(one) && Object.hasOwn(args, one.key)))
      throw new Refusal(422, 'Nothing was run. A secret is not taken from a model.');
    const prepared = await prepareRecipe(
      api,
      caller,
      recipe.name,
      ownArguments(args, toolTemplates.schemaOf(recipe.parameters)),
      {},
    );
    return answer(await startRun(api, caller, prepared, { joins: 'recent' }));
  }

  const { tool, extension } = await toolNamed(api, caller, name, safeName);
  const prepared = await prepareCall(api, caller, tool, ownArguments(args, tool.inputSchema), {});
  const onlyReads = isTrustedReadOnly(api.settings.current, tool.extension, tool.readOnly);
  const read = onlyReads && (await tryRead(api, caller, extension, prepared, signal));
  return read || answer(await startRun(api, caller, prepared, { joins: onlyReads ? 'open' : 'recent' }));
}

/** Gemini CLI adds this property to every schema, and its model may set it. */
function ownArguments(args: Args, { properties }: JsonSchema): Args {
  const { wait_for_previous: _added, ...own } = args;
  return isMapping(properties) && 'wait_for_previous' in properties ? args : own;
}

/** Each run can be repeated once, so a call of `skein__again` whose answer was lost can be sent again too. */
async function startAgain(api: ApiContext, caller: Caller, id: string): Promise<Started> {
  const run = await ownRun(api, caller, id);
  if (!run.ended) return { id, how: 'joined' };
  // A Retry has the request of its thread's first run.
  const { request } = (await readRun(api.database.db, firstRunOf(run.thread_id))) ?? {};
  const { asked } = JSON.parse(request ?? '{}') as { asked?: Asked };
  if (!asked) throw new Refusal(422, 'Nothing was run. That run was given a secret, which is no longer stored.');
  return startRun(api, caller, await prepareAsked(api, caller, asked), { key: `\0again ${id}`, joins: 'open' });
}

/** In the text alone, since some clients show their model no error flag, and others nothing else once there is structured content. */
function inWords(
  { id, ending, ended, text, outputs, waitingFor, link, retriedAs }: OwnRun,
  how: Started['how'],
): Answer {
  const about = `Its id is ${id}${link ? `, and its thread is ${link}` : ''}.`;
  if (!ending) {
    const state = waitingFor ? `It waits for ${waitingFor}.` : 'It is still running.';
    const advice =
      'It goes on without you. Call skein__wait with that id for its result, and do not try it another way.';
    return { text: `It has not finished. ${state} ${about} ${advice}`, isError: false };
  }
  const result = [
    text,
    outputs && `Outputs: ${JSON.stringify(outputs)}`,
    retriedAs && `Someone has retried it, as the run ${retriedAs}.`,
  ];
  const told = result.filter(Boolean).join('\n');
  if (how === 'earlier') {
    const earlier = `It was not run now, because the same request ended at ${formatTime(Date.parse(ended ?? ''))}.`;
    const again = `${ending === 'denied' ? 'Only if a person tells you to ask again' : 'To do it anew'}, call skein__again with that id.`;
    return { text: `${earlier} ${about} ${again} The earlier result:\n${told}`, isError: !isSuccess(ending) };
  }
  return isSuccess(ending) ? { text: told, isError: false } : { text: `${told}\n${about}`, isError: true };
}
