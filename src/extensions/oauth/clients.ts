import { type OAuthClientInformationMixed, registerClient, resolveClientMetadata } from '@modelcontextprotocol/client';
import { type Account, reportSecrets } from './account.ts';
import { fetchFn, type Issuer } from './discovery.ts';
import { slotOf } from './vault.ts';

export type Client = OAuthClientInformationMixed;

/** What a registration is made for, and may be used again for. */
export interface Terms {
  issuer: Issuer;
  redirectUrl: string;
  scope?: string;
}

const registrationOf = ({ host, url }: Account, { issuer, redirectUrl, scope }: Terms) =>
  slotOf<Client>(host, 'client', url, issuer.url, redirectUrl, scope);

/**
 * The client for a new sign-in. An issuer that has forgotten a registration tells only the browser, so a stored one
 * is taken out here, and comes back through `keepClient` only once it has worked.
 */
export async function takeClient(account: Account, terms: Terms): Promise<Client> {
  const { client_id } = account.extension;
  if (client_id) return { client_id };
  const slot = registrationOf(account, terms);
  const known = await slot.read();
  await slot.remove();
  return known && !hasExpired(known, account.host.clock.now()) ? known : register(terms);
}

export async function keepClient(account: Account, terms: Terms, client: Client): Promise<void> {
  if (!account.extension.client_id) await registrationOf(account, terms).write(client);
}

/** A configured secret is never stored, so that it can be rotated under the tokens that it was used for. */
export function withSecret({ host, clientSecret }: Account, client: Client): Client {
  reportSecrets(host, client.client_secret);
  return clientSecret ? { ...client, client_secret: clientSecret } : client;
}

function hasExpired({ client_secret_expires_at: seconds }: Client, now: number): boolean {
  return !!seconds && seconds * 1000 < now;
}

function register({ issuer: { url, metadata }, redirectUrl, scope }: Terms): Promise<Client> {
  if (metadata && !metadata.registration_endpoint) {
    throw new Error(
      `${url} does not register clients. Register one with the redirect ${redirectUrl}, and set client_id.`,
    );
  }
  const ours = { client_name: 'Skein', redirect_uris: [redirectUrl], response_types: ['code'] };
  const clientMetadata = resolveClientMetadata({ clientMetadata: ours, redirectUrl });
  return registerClient(url, { metadata, clientMetadata, scope, fetchFn });
}
