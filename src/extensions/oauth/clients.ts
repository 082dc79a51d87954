import { type OAuthClientInformationMixed, registerClient, resolveClientMetadata } from '@modelcontextprotocol/client';
import { type Account, reportSecrets } from './account.ts';
import { fetchFn, type Issuer } from './discovery.ts';
import { encryptedRecord } from './vault.ts';

export type OAuthClient = OAuthClientInformationMixed;

/** What a registration is made for, and may be used again for. */
export interface Registration {
  issuer: Issuer;
  redirectUrl: string;
  scope?: string;
}

const clientRecord = ({ options, url }: Account, { issuer, redirectUrl, scope }: Registration) =>
  encryptedRecord<OAuthClient>(options, 'client', url, issuer.url, redirectUrl, scope);

/**
 * The client for a new sign-in. An issuer that has forgotten a registration tells only the browser, so a stored one
 * is taken out here, and comes back through `keepClient` only once it has worked.
 */
export async function takeClient(account: Account, registration: Registration): Promise<OAuthClient> {
  const { client_id } = account.extension;
  if (client_id) return { client_id };
  const record = clientRecord(account, registration);
  const known = await record.read();
  await record.remove();
  return known && !hasExpired(known, account.options.clock.now()) ? known : register(registration);
}

export async function keepClient(account: Account, registration: Registration, client: OAuthClient): Promise<void> {
  if (!account.extension.client_id) await clientRecord(account, registration).write(client);
}

/** A configured secret is never stored, so that it can be rotated under the tokens that it was used for. */
export function withSecret({ options, clientSecret }: Account, client: OAuthClient): OAuthClient {
  reportSecrets(options, client.client_secret);
  return clientSecret ? { ...client, client_secret: clientSecret } : client;
}

function hasExpired({ client_secret_expires_at: seconds }: OAuthClient, now: number): boolean {
  return !!seconds && seconds * 1000 < now;
}

function register({ issuer: { url, metadata }, redirectUrl, scope }: Registration): Promise<OAuthClient> {
  if (metadata && !metadata.registration_endpoint) {
    throw new Error(
      `${url} does not register clients. Register one with the redirect ${redirectUrl}, and set client_id.`,
    );
  }
  const ours = { client_name: 'Skein', redirect_uris: [redirectUrl], response_types: ['code'] };
  const clientMetadata = resolveClientMetadata({ clientMetadata: ours, redirectUrl });
  return registerClient(url, { metadata, clientMetadata, scope, fetchFn });
}
