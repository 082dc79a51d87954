import {
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type FetchLike,
  isStrictScopeSuperset,
} from '@modelcontextprotocol/client';
import { messageOf } from '../../config/errors.ts';
import { oauthMode } from '../../config/extension.ts';
import type { RemoteExtension } from '../mcp/endpoint.ts';
import type { ManagerOptions } from '../types.ts';
import { type Account, accountOf, secretOf } from './account.ts';
import { CredentialError, SignInNeeded } from './errors.ts';
import type { Grant, Grants } from './grants.ts';

export interface Credential {
  /** Differs between owners, and between one owner's sign-ins. */
  id: string;
  /** The person whose own account it is. */
  owner?: string;
  /** Adds the token to a request. */
  fetch: FetchLike;
}

/** What `user` reaches the server with. Throws `SignInNeeded` if they have nothing yet, and never lends another's. */
export async function credentialOf(
  options: ManagerOptions,
  grants: Grants,
  extension: RemoteExtension,
  user: string | undefined,
): Promise<Credential> {
  if (!user && extension.service_token_key && oauthMode(extension) === 'per_person') {
    return serviceCredential(extension.service_token_key, secretOf(options, extension, extension.service_token_key));
  }
  const account = accountOf(options, extension, user);
  const grant = await grants.read(account);
  if (!grant) throw new SignInNeeded(account.person ? 'you have not signed in to it.' : 'nobody has signed in to it.');
  if (grant.wanted) throw new SignInNeeded(`it needs a new sign-in, for the scope "${grant.wanted}".`);
  return { id: grant.id, owner: account.person, fetch: signedInFetch(account, grants, grant.id) };
}

function serviceCredential(key: string, token: string): Credential {
  return {
    id: 'service',
    async fetch(url, init) {
      const response = await fetchWith(token, url, init);
      if (response.status !== 401) return response;
      await response.body?.cancel();
      throw new CredentialError(`the server refused the token in ${key} (HTTP 401).`);
    },
  };
}

/** Reads the grant for each request, so that a refresh or a disconnect on another replica holds at once. */
function signedInFetch(account: Account, grants: Grants, id: string): FetchLike {
  async function requireGrant(finding: Promise<Grant | undefined>): Promise<Grant> {
    const grant = await finding.catch((error) => {
      throw new CredentialError(`the sign-in could not be renewed: ${messageOf(error)}`);
    });
    if (grant?.id !== id) throw new SignInNeeded('the sign-in has ended, and a new one is needed.');
    return grant;
  }

  async function send(grant: Grant, url: string | URL, init?: RequestInit): Promise<Response | undefined> {
    const response = await fetchWith(grant.tokens.access, url, init);
    const { error, scope = '' } = extractWWWAuthenticateParams(response);
    const lacksScope = response.status === 403 && error === 'insufficient_scope';
    if (response.status !== 401 && !lacksScope) return response;
    await response.body?.cancel();
    if (!lacksScope) return undefined;

    // Configured scopes are a ceiling, and asking again for a scope that was withheld would never end.
    const wanted = computeScopeUnion(grant.scope, scope);
    if (wanted && !account.extension.scopes?.length && isStrictScopeSuperset(wanted, grant.scope)) {
      await requireGrant(grants.want(account, grant, wanted));
    }
    throw new CredentialError(`the sign-in lacks the scope "${scope}" (HTTP 403).`);
  }

  return async (url, init) => {
    const stored = await requireGrant(grants.read(account));
    const { staleAt = Infinity } = stored.tokens;
    const grant = staleAt > account.options.clock.now() ? stored : await requireGrant(grants.refresh(account, stored));
    const response = await send(grant, url, init);
    if (response) return response;

    const renewed = await requireGrant(grants.refresh(account, grant));
    // A server may pass on a 401 that it met halfway through a tool's work, so a call is not sent again.
    if (isToolCall(init)) throw new CredentialError('the server refused the token (HTTP 401). It has been renewed.');
    const second = await send(renewed, url, init);
    if (second) return second;
    await requireGrant(grants.discard(account, renewed));
    throw new CredentialError('the server refused the token (HTTP 401).');
  };
}

function fetchWith(token: string, url: string | URL, init?: RequestInit): Promise<Response> {
  const headers = new Headers(init?.headers);
  headers.set('authorization', `Bearer ${token}`);
  return fetch(url, { ...init, headers });
}

function isToolCall(init?: RequestInit): boolean {
  return typeof init?.body === 'string' && JSON.parse(init.body).method === 'tools/call';
}
