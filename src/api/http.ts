// The HTTP API, under /api/v1.

import { z } from 'zod';
import { isMapping } from '../common/json.ts';
import { MAX_WAIT_SECONDS } from '../config/api.ts';
import type { Args } from '../session/events.ts';
import type { Caller } from './callers.ts';
import { type ApiContext, Refusal } from './context.ts';
import { type Admitted, readJson, refuseInexactNumbers, respondWith, starter } from './door.ts';
import { openApiDocument } from './openapi.ts';
import { type Asked, prepareAsked } from './requests.ts';
import { awaitRun, stopRun } from './runs.ts';
import { callBody, MAX_KEY_CHARS, recipeBody } from './schemas.ts';
import { runOfCopy, startRun } from './start.ts';

const RUN_PATH = /^\/api\/v1\/runs(?:\/([^/]+)(\/stop)?)?\/?$/;

export async function serveHttp(api: ApiContext, { caller, request, response, signal }: Admitted): Promise<void> {
  const { pathname, searchParams } = new URL(request.url ?? '', 'http://skein');
  const only = (method: string) => {
    if (request.method !== method) throw new Refusal(405, `Use ${method}.`, { allow: method });
  };
  if (pathname === '/api/v1/openapi.json') {
    only('GET');
    return respondWith(response, 200, await openApiDocument(api, caller));
  }
  const [path, given, stop] = RUN_PATH.exec(pathname) ?? [];
  if (!path) throw new Refusal(404, 'not found');
  only(given && !stop ? 'GET' : 'POST');
  const waitMs = readWait(searchParams.get('wait'));
  if (given && stop) await stopRun(api, starter(caller), given);
  const id = given ?? (await start(api, starter(caller), request));
  const run = await awaitRun(api, caller, id, waitMs, signal);
  respondWith(response, request.method === 'GET' ? 200 : 202, run, given ? {} : { location: `/api/v1/runs/${id}` });
}

function readWait(written: string | null): number {
  if (written === null) return 0;
  if (/^\d+(\.\d+)?$/.test(written) && Number(written) <= MAX_WAIT_SECONDS) return Number(written) * 1000;
  throw new Refusal(400, `wait: must be a number of seconds, up to ${MAX_WAIT_SECONDS}. To wait longer, ask again.`);
}

async function start(api: ApiContext, caller: Caller, request: Admitted['request']): Promise<string> {
  const key = request.headers['idempotency-key']?.toString().trim();
  if (key === '' || (key?.length ?? 0) > MAX_KEY_CHARS)
    throw new Refusal(400, `Idempotency-Key: must have 1 to ${MAX_KEY_CHARS} characters.`);
  const { body, text } = await readJson(request, caller);
  refuseInexactNumbers(text);
  const asked = readBody(body);
  const earlier = key && (await runOfCopy(api, caller, key, asked));
  return earlier || (await startRun(api, caller, await prepareAsked(api, caller, asked), { key, sent: asked })).id;
}

function readBody(body: unknown): Asked {
  if (!isMapping(body) || 'tool' in body === 'recipe' in body)
    throw new Refusal(422, 'The body must be an object with "recipe" and "values", or with "tool" and "args".');
  const read = ('tool' in body ? callBody : recipeBody).safeParse(body);
  if (!read.success) throw new Refusal(422, z.prettifyError(read.error));
  const { reason, requester, ...what } = read.data;
  // As they came, since a parsed copy would have lost a key named `__proto__`.
  const given = (body.args ?? body.values ?? {}) as Args;
  return 'recipe' in what
    ? { recipe: what.recipe.toLowerCase(), values: given, reason, requester }
    : { tool: what.tool, args: given, reason, requester };
}
