// Who is behind a request's token, as that stands now.

import { timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { UserAccess } from '../approval/context.ts';
import { CALLER, digestOf, PERSONAL, tokenIn } from '../approval/tokens.ts';
import type { Reach } from '../config/api.ts';
import { InputError } from '../config/errors.ts';
import type { Config } from '../config/load.ts';
import type { Person, TokenRequest, Trigger } from '../session/events.ts';
import { sha256 } from '../session/session.ts';
import { readToken } from '../store/tokens.ts';
import { newThreadIn } from '../triggers/firing.ts';
import { type ApiContext, Refusal } from './context.ts';

const MIN_TOKEN_LENGTH = 20;
const UNKNOWN = 'That token is not known. It may have expired or been revoked.';
const GONE_MEANWHILE =
  'This token has expired or been revoked, so it can no longer learn how its run ends. What the run had sent by then may have taken effect.';

interface Starter extends Pick<TokenRequest, 'token' | 'name' | 'digest'> {
  from: Person;
  reach: Reach;
}

export type NamedToken = Starter & { kind: 'named'; trigger: Trigger; needsRequester: boolean };
export type PersonalToken = Starter & { kind: 'person'; access: UserAccess };
/** A webhook's token reads the runs that its posts began, and starts none here. Several webhooks may have the same. */
export type WebhookToken = { kind: 'webhook'; owners: string[] };

export type Caller = NamedToken | PersonalToken;

/** Throws an InputError for a token that is missing, easy to guess, or another's too. */
export function checkCallers(config: Config): void {
  const seen = new Map(
    Object.entries(config.webhooks).map(([name, hook]) => [tokenIn(config, hook.token_env), `the webhook ${name}`]),
  );
  for (const [name, { token_env }] of Object.entries(config.api?.callers ?? {})) {
    const value = config.env[token_env]?.trim() ?? '';
    const problem =
      value.length < MIN_TOKEN_LENGTH
        ? `${value ? `is shorter than ${MIN_TOKEN_LENGTH} characters` : 'is not set'}. Make one with: openssl rand -hex 32`
        : seen.has(value) && `has the same value as the token of ${seen.get(value)}. Give each its own.`;
    if (problem) throw new InputError(config.at(['api', 'callers', name, 'token_env'], `${token_env} ${problem}`));
    seen.set(value, `the caller ${name}`);
  }
}

/** Throws a Refusal. The log says why, since many clients show nothing. */
export async function authenticate(
  api: ApiContext,
  { headers, socket }: IncomingMessage,
): Promise<Caller | WebhookToken> {
  const [, value] = /^\s*Bearer\s+(\S+)\s*$/i.exec(headers.authorization ?? '') ?? [];
  const found = value ? await callerWith(api, value) : 'Send a token, as "Authorization: Bearer TOKEN".';
  if (typeof found !== 'string') return found;
  api.log.warn({ address: socket.remoteAddress, reason: found }, 'refused a token');
  throw new Refusal(401, found, { 'www-authenticate': 'Bearer realm="Skein"' });
}

async function callerWith(api: ApiContext, value: string): Promise<Caller | WebhookToken | string> {
  const config = api.settings.current;
  const hash = sha256(value);
  const isIn = (variable: string | undefined) =>
    timingSafeEqual(Buffer.from(hash), Buffer.from(sha256(tokenIn(config, variable))));
  const { callers = {} } = config.api ?? {};

  for (const [name, entry] of Object.entries(callers)) {
    if (!isIn(entry.token_env)) continue;
    // A token from a file may have changed since `checkCallers` saw it.
    const holders = [...Object.values(callers), ...Object.values(config.webhooks)].filter((one) => isIn(one.token_env));
    if (value.length < MIN_TOKEN_LENGTH || holders.length > 1)
      return `This token is shorter than ${MIN_TOKEN_LENGTH} characters, or is another's too. Ask for a new one.`;
    const token = CALLER + name;
    const trigger = { id: token, name, by: entry.by, owner: entry.owner };
    const from = { id: token, name: `caller ${name}` };
    return {
      kind: 'named',
      token,
      name,
      digest: digestOf(value),
      from,
      reach: entry,
      trigger,
      needsRequester: Boolean(entry.requester),
    };
  }
  const hooks = Object.entries(config.webhooks).filter(([, { token_env }]) => isIn(token_env));
  if (hooks.length > 0) return { kind: 'webhook', owners: hooks.map(([name]) => `webhook:${name}`) };
  return personWith(api, 'hash', hash);
}

async function personWith(api: ApiContext, by: 'id' | 'hash', value: string): Promise<PersonalToken | string> {
  const { people } = api.settings.current.api ?? {};
  const row = people && (await readToken(api.database.db, by, value, api.clock.now()));
  if (!row) return UNKNOWN;
  const access = await api.directory.accessOf(row.person, newThreadIn(people.channel), people.allow);
  if (!access.active || !access.admitted || !people.allow.some((one) => access.groups.includes(one)))
    return `The token "${row.name}" is ${row.person_name}'s, who may no longer use one.`;
  return { kind: 'person', token: PERSONAL + row.id, name: row.name, from: access.person, reach: people, access };
}

/** For a request that has waited since it came in. */
export async function refuseIfRevoked(api: ApiContext, caller: Caller | WebhookToken) {
  const { settings } = api;
  const entry = caller.kind === 'named' ? settings.current.api?.callers[caller.name] : undefined;
  const isGone =
    caller.kind === 'person'
      ? typeof (await personWith(api, 'id', caller.token.slice(PERSONAL.length))) === 'string'
      : caller.kind === 'named' && digestOf(tokenIn(settings.current, entry?.token_env)) !== caller.digest;
  if (isGone) throw new Refusal(401, GONE_MEANWHILE);
}
