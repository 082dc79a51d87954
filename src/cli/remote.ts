// `skein run --remote`: starts a recipe on a Skein elsewhere, and stays with it through that one's restarts.

import { randomUUID } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import type { OwnRun } from '../api/runs.ts';
import { backoff } from '../common/backoff.ts';
import { MAX_WAIT_SECONDS } from '../config/api.ts';
import { readEnv } from '../config/environment.ts';
import { InputError, messageOf } from '../config/errors.ts';
import { isSuccess } from '../session/events.ts';
import { EXIT, signalled } from './exit.ts';
import { splitParam } from './recipe-arguments.ts';

/** How long a server that has answered may be away. One that never has gets far less, since its address may be wrong. */
const PATIENCE_MS = { before: 60_000, after: 3_600_000 };
/** A proxy may cut a quiet connection after 30 s. */
const WAIT_SECONDS = Math.min(25, MAX_WAIT_SECONDS);

export interface RemoteOptions {
  remote: string;
  param?: string[];
  requester?: string;
  reason?: string;
  json?: boolean;
}

export async function runRemote(
  recipe: string,
  { remote, param = [], requester, reason, json }: RemoteOptions,
): Promise<number> {
  const token = readEnv('.env', process.env).SKEIN_TOKEN?.trim();
  if (!token) throw new InputError('SKEIN_TOKEN is not set. Set it to the token of a caller or a person.');
  // `fetch` would refuse it on every try, and quote it in the job's log.
  if (/[^ -~]/.test(token))
    throw new InputError('SKEIN_TOKEN has a line break or a character that no token has. Copy it again.');
  if (!/^https?:$/.test(URL.parse(remote)?.protocol ?? ''))
    throw new InputError('--remote: must be an address such as https://skein.example.com.');
  const send = sender(runsAddress(remote), token);
  const values = Object.fromEntries(param.map(splitParam));
  const interrupted = signalled();

  let run = await send('POST', '', { recipe, values, requester, reason });
  const { id } = run;
  console.error(`Started the run ${id}.`);
  // A job that is cancelled must not leave its deploy to be approved later.
  void interrupted.then(() => send('POST', `/${id}/stop`)).catch((error) => console.error(messageOf(error)));
  const told = new Set<string | null>([null]);
  for (let round = 0; ; round++) {
    for (const news of [run.link, run.waitingFor && `It waits for ${run.waitingFor}.`]) {
      if (!told.has(news)) console.error(news);
      told.add(news);
    }
    if (run.ending) break;
    // Briefly at first, since the link and the card come within moments.
    run = await send('GET', `/${id}?wait=${Math.min(2 ** round, WAIT_SECONDS)}`);
  }
  const outputs = run.outputs ? [`Outputs: ${JSON.stringify(run.outputs)}`] : [];
  console.log(json ? JSON.stringify(run) : [run.text, ...outputs].join('\n'));
  return isSuccess(run.ending) ? EXIT.done : EXIT.failed;
}

/** People paste the address that they gave to curl or to their coding agent. */
function runsAddress(remote: string): string {
  const { origin, pathname } = new URL(remote);
  return `${origin}${pathname.replace(/\/*(\/mcp|\/api\/v1(\/runs)?)?\/*$/, '')}/api/v1/runs`;
}

/** Each request can be sent again, since the one that starts the run has a key. */
function sender(base: string, token: string) {
  const headers = {
    authorization: `Bearer ${token}`,
    'content-type': 'application/json',
    'idempotency-key': randomUUID(),
  };
  let hasAnswered = false;

  async function sendOnce(method: string, path: string, body?: object): Promise<OwnRun> {
    const signal = AbortSignal.timeout((WAIT_SECONDS + 15) * 1000);
    const response = await fetch(base + path, {
      method,
      headers,
      body: JSON.stringify(body),
      signal,
      redirect: 'manual',
    });
    const answer = (await response.json().catch(() => ({}))) as Partial<OwnRun> & { error?: string };
    if (response.ok && answer.id) return answer as OwnRun;
    const movedTo = response.headers.get('location')?.split('?')[0];
    const words = answer.error ?? (movedTo && `It points to ${movedTo}, where the token is not sent.`);
    const said = `${base} answered ${response.status}${words ? `: ${words}` : '.'}`;
    // While Skein restarts, a proxy in front of it may answer anything, though never in Skein's own form.
    const mayPass = response.status >= 500 || response.status === 429 || (hasAnswered && !answer.error) || response.ok;
    throw mayPass ? new Error(said) : new InputError(said);
  }

  return async (method: string, path: string, body?: object): Promise<OwnRun> => {
    const began = performance.now();
    for (let failures = 1; ; failures++) {
      try {
        const run = await sendOnce(method, path, body);
        hasAnswered = true;
        return run;
      } catch (error) {
        if (error instanceof InputError) throw error;
        const why = messageOf((error as Error).cause ?? error);
        if (performance.now() - began > PATIENCE_MS[hasAnswered ? 'after' : 'before'])
          throw new Error(`${base} did not answer: ${why} If the run has begun, it goes on there.`);
        if (failures === 1) console.error(`No answer from Skein, so this tries again: ${why}`);
        await pause(backoff(failures, 5000));
      }
    }
  };
}
