import type { IncomingMessage, ServerResponse } from 'node:http';
import { startAuthorization } from '@modelcontextprotocol/client';
import { messageOf } from '../../config/errors.ts';
import { type Extension, oauthMode } from '../../config/extension.ts';
import { digest } from '../digest.ts';
import type { RemoteExtension } from '../mcp/endpoint.ts';
import type { ManagerOptions, SignInLink } from '../types.ts';
import { accountOf } from './account.ts';
import { keepClient, takeClient } from './clients.ts';
import { discover } from './discovery.ts';
import type { Grants } from './grants.ts';
import { connected, GONE, invitation, notConnected, redirect, show } from './pages.ts';
import { CALLBACK_PATH, publicAddress, START_PATH } from './paths.ts';
import { type Authorization, exchangeCode } from './tokens.ts';
import { randomId, slotOf } from './vault.ts';

/** How long a link works, and then how long the person has at the issuer. */
const STEP_MS = 600_000;

/** Holds the extension itself, since the replica that the browser reaches may never have seen it. */
interface Link {
  extension: RemoteExtension;
  user: string;
  resume: string;
  /** The grant that there was when the link was made. A newer one is not for an old link to replace. */
  replaces?: string;
}

/** A browser that has gone to the issuer. */
interface Attempt extends Link {
  authorization: Authorization;
  codeVerifier: string;
}

type Step = (request: IncomingMessage, response: ServerResponse, query: URLSearchParams) => Promise<void>;

/** A sign-in: our link, its button, the issuer's pages, and the way back. Every step is in the store. */
export function createSignIn(host: ManagerOptions, grants: Grants) {
  const linkSlot = (id: string | null) => slotOf<Link>(host, 'link', id);
  const attemptSlot = (state: string, browser?: string) => slotOf<Attempt>(host, 'attempt', state, browser);

  async function link(extension: Extension, user: string, resume: string): Promise<SignInLink> {
    if (!('uri' in extension) || !oauthMode(extension)) throw new Error(`${extension.name} has no \`oauth\` setting.`);
    const address = publicAddress(host.oauth?.publicUrl, START_PATH);
    // A mistake in the settings is better told in the chat than in a browser.
    const replaces = (await grants.read(accountOf(host, extension, user)))?.id;
    const id = randomId();
    const expiresAt = host.clock.now() + STEP_MS;
    await linkSlot(id).write({ extension, user, resume, replaces }, STEP_MS);
    return { url: `${address}?link=${id}`, expiresAt };
  }

  const start: Step = async (request, response, query) => {
    const slot = linkSlot(query.get('link'));
    const link = await slot.read();
    if (!link) return show(response, GONE);
    const account = accountOf(host, link.extension, link.user);
    // Chat platforms fetch links to preview them, and another site's form would skip what the page has to say.
    const { 'sec-fetch-site': site = 'same-origin' } = request.headers;
    if (request.method !== 'POST' || site !== 'same-origin') return show(response, invitation(account));

    const redirectUrl = publicAddress(host.oauth?.publicUrl, CALLBACK_PATH);
    const terms = { ...(await discover(account, (await grants.read(account))?.wanted)), redirectUrl };
    const client = await takeClient(account, terms);
    const { issuer, scope } = terms;
    const state = randomId();
    const { authorizationUrl, codeVerifier } = await startAuthorization(issuer.url, {
      metadata: issuer.metadata,
      resource: issuer.resource,
      clientInformation: client,
      redirectUrl,
      scope,
      state,
    });
    // Claimed last, so that the link outlives an issuer that was down.
    if (!(await slot.remove())) return show(response, GONE);

    // The cookie ties the attempt to this browser. Handed to someone else, the issuer's address connects nothing.
    const browser = randomId();
    await attemptSlot(state, browser).write({ ...link, authorization: { ...terms, client }, codeVerifier }, STEP_MS);
    const flags = `Max-Age=${STEP_MS / 1000}; HttpOnly; SameSite=Lax${redirectUrl.startsWith('https:') ? '; Secure' : ''}`;
    redirect(response, authorizationUrl, `${cookieName(state)}=${browser}; ${flags}`);
  };

  const finish: Step = async (request, response, query) => {
    const state = query.get('state') ?? '';
    const slot = attemptSlot(state, cookieOf(request, cookieName(state)));
    const attempt = await slot.read();
    if (!attempt || !(await slot.remove())) return show(response, GONE);
    const authorizationCode = query.get('code');
    if (!authorizationCode) return show(response, notConnected(403, 'Access was not granted. Ask Skein to try again.'));

    const { extension, user, resume, authorization, codeVerifier } = attempt;
    const account = accountOf(host, extension, user);
    const current = await grants.read(account);
    if (current && current.id !== attempt.replaces)
      return show(response, notConnected(409, 'An account has been connected since this link was sent.'));
    const iss = query.get('iss') ?? undefined;
    const tokens = await exchangeCode(account, authorization, { authorizationCode, codeVerifier, iss });
    await grants.save(account, { ...authorization, id: randomId(), tokens });
    await keepClient(account, authorization, authorization.client);
    try {
      await host.oauth?.onSignedIn(resume);
      show(response, connected(account, true));
    } catch (error) {
      host.log.warn({ extension: extension.name }, `A request did not resume after a sign-in: ${messageOf(error)}`);
      show(response, connected(account, false));
    }
  };

  const route = (step: Step) => async (request: IncomingMessage, response: ServerResponse) => {
    try {
      await step(request, response, new URL(request.url ?? '', 'http://localhost').searchParams);
    } catch (error) {
      // The cause may quote a secret, and only the log is masked.
      host.log.warn({}, `A sign-in failed: ${messageOf(error)}`);
      show(response, notConnected(502, 'The sign-in failed. Skein’s log has the cause.'));
    }
  };

  return { link, start: route(start), finish: route(finish) };
}

/** One for each attempt, since a person may have several under way. */
const cookieName = (state: string) => `skein_${digest(state)}`;

function cookieOf({ headers: { cookie = '' } }: IncomingMessage, name: string): string | undefined {
  return cookie
    .split(/;\s*/)
    .find((pair) => pair.startsWith(`${name}=`))
    ?.slice(name.length + 1);
}
