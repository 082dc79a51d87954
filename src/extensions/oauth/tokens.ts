import {
  assertSecureTokenEndpoint,
  exchangeAuthorization,
  OAuthError,
  type OAuthTokens,
  refreshAuthorization,
  selectClientAuthMethod,
} from '@modelcontextprotocol/client';
import { type Account, reportSecrets } from './account.ts';
import { type OAuthClient, type Registration, withSecret } from './clients.ts';
import { fetchFn } from './discovery.ts';

const EARLY_MS = 30_000;

/** Any other failure may pass, and must not cost a person their sign-in. */
const REFUSALS = ['invalid_grant', 'invalid_client', 'unauthorized_client', 'invalid_scope', 'bad_refresh_token'];

export interface Tokens {
  access: string;
  refresh?: string;
  /** A little before the access token expires, so that it does not do so on its way. */
  staleAt?: number;
}

/** The two sides of a sign-in, and what was asked for. */
export interface Authorization extends Registration {
  client: OAuthClient;
}

export async function exchangeCode(
  account: Account,
  authorization: Authorization,
  proof: { authorizationCode: string; codeVerifier: string; iss?: string },
): Promise<Tokens> {
  const options = { ...optionsFor(account, authorization), ...proof, redirectUri: authorization.redirectUrl };
  return received(account, await exchangeAuthorization(authorization.issuer.url, options));
}

/** Returns nothing if the issuer refuses. */
export async function refreshTokens(
  account: Account,
  authorization: Authorization,
  refreshToken: string,
): Promise<Tokens | undefined> {
  try {
    const options = { ...optionsFor(account, authorization), refreshToken };
    return received(account, await refreshAuthorization(authorization.issuer.url, options));
  } catch (error) {
    if (error instanceof OAuthError && REFUSALS.includes(error.code)) return undefined;
    throw error;
  }
}

/** RFC 7009, which the SDK's client leaves out. Does nothing where the issuer does not offer it. */
export async function revokeTokens(account: Account, authorization: Authorization, tokens: Tokens): Promise<void> {
  const { metadata, clientInformation } = optionsFor(account, authorization);
  if (!metadata || !('revocation_endpoint' in metadata) || typeof metadata.revocation_endpoint !== 'string') return;
  const endpoint = assertSecureTokenEndpoint(metadata.revocation_endpoint);
  const method = selectClientAuthMethod(clientInformation, metadata.token_endpoint_auth_methods_supported ?? []);
  const { client_id, client_secret = '' } = clientInformation;

  const revoke = async (token: string) => {
    const headers = new Headers();
    const body = new URLSearchParams({ token });
    if (method === 'client_secret_basic')
      headers.set('authorization', `Basic ${btoa(`${client_id}:${client_secret}`)}`);
    else body.set('client_id', client_id);
    if (method === 'client_secret_post') body.set('client_secret', client_secret);
    const response = await fetchFn(endpoint, { method: 'POST', headers, body, redirect: 'error' });
    await response.body?.cancel();
    if (!response.ok) throw new Error(`the server answered HTTP ${response.status}.`);
  };
  if (tokens.refresh) await revoke(tokens.refresh);
  await revoke(tokens.access);
}

function optionsFor(account: Account, { issuer: { metadata, resource }, client }: Authorization) {
  return { metadata, resource, clientInformation: withSecret(account, client), fetchFn };
}

function received({ options }: Account, { access_token, refresh_token, expires_in }: OAuthTokens): Tokens {
  reportSecrets(options, access_token, refresh_token);
  const tokens = { access: access_token, refresh: refresh_token };
  if (!expires_in) return tokens;
  const lifeMs = expires_in * 1000;
  return { ...tokens, staleAt: options.clock.now() + lifeMs - Math.min(EARLY_MS, lifeMs / 10) };
}
