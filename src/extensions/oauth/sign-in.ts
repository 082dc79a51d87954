import type { IncomingMessage, ServerResponse } from 'node:http';
import { startAuthorization } from '@modelcontextprotocol/client';
import { messageOf } from '../../config/errors.ts';
import { type Extension, oauthMode } from '../../config/extension.ts';
import type { RemoteExtension } from '../mcp/endpoint.ts';
import { shortHash } from '../short-hash.ts';
import type { ConfirmSignIn, ManagerOptions, SignInLink } from '../types.ts';
import { type Account, accountOf, reportSecrets } from './account.ts';
import { keepClient, takeClient } from './clients.ts';
import { createCodes } from './codes.ts';
import { discover } from './discovery.ts';
import type { Grant, Grants } from './grants.ts';
import { codePage, consentPage, GONE, notConnected, redirect, show } from './pages.ts';
import { CALLBACK_PATH, publicAddress, START_PATH } from './paths.ts';
import { type Authorization, exchangeCode } from './tokens.ts';
import { encryptedRecord, randomId } from './vault.ts';

/** How long a link works, and then how long the person has at the issuer. */
const STEP_MS = 600_000;

/** Holds the extension itself, since the replica that the browser reaches may never have seen it. */
interface StoredLink {
  extension: RemoteExtension;
  user: string;
  resume: string;
  /** The grant that there was when the link was made. A newer one is not for an old link to replace. */
  replaces?: string;
}

/** A browser that has gone to the issuer. */
interface SignInAttempt extends StoredLink {
  authorization: Authorization;
  codeVerifier: string;
}

/** A sign-in that waits for its code. */
interface UnconfirmedSignIn extends StoredLink {
  grant: Grant;
}

type PageHandler = (request: IncomingMessage, response: ServerResponse, query: URLSearchParams) => Promise<void>;

/** A sign-in: our link, its button, the issuer's pages, the way back, and its code. Every step is in the store. */
export function createSignIn(options: ManagerOptions, grants: Grants) {
  const linkRecord = (id: string | null) => encryptedRecord<StoredLink>(options, 'link', id);
  const attemptRecord = (state: string, browser?: string) =>
    encryptedRecord<SignInAttempt>(options, 'attempt', state, browser);

  const codes = createCodes<UnconfirmedSignIn>(options);

  async function link(extension: Extension, user: string, resume: string): Promise<SignInLink> {
    if (!('uri' in extension) || !oauthMode(extension)) throw new Error(`${extension.name} has no \`oauth\` setting.`);
    const address = publicAddress(options.oauth?.publicUrl, START_PATH);
    // A mistake in the settings is better told in the chat than in a browser.
    const replaces = (await grants.read(accountOf(options, extension, user)))?.id;
    const id = randomId();
    const expiresAt = options.clock.now() + STEP_MS;
    await linkRecord(id).write({ extension, user, resume, replaces }, STEP_MS);
    return { url: `${address}?link=${id}`, expiresAt };
  }

  const start: PageHandler = async (request, response, query) => {
    const record = linkRecord(query.get('link'));
    const link = await record.read();
    if (!link) return show(response, GONE);
    const account = accountOf(options, link.extension, link.user);
    // Chat platforms fetch links to preview them, and another site's form would skip what the page has to say.
    const { 'sec-fetch-site': site = 'same-origin' } = request.headers;
    if (request.method !== 'POST' || site !== 'same-origin') return show(response, consentPage(account));

    const redirectUrl = publicAddress(options.oauth?.publicUrl, CALLBACK_PATH);
    const registration = { ...(await discover(account, (await grants.read(account))?.wanted)), redirectUrl };
    const client = await takeClient(account, registration);
    const { issuer, scope } = registration;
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
    if (!(await record.remove())) return show(response, GONE);

    // The cookie ties the attempt to this browser. Handed to someone else, the issuer's address connects nothing.
    const browser = randomId();
    await attemptRecord(state, browser).write(
      { ...link, authorization: { ...registration, client }, codeVerifier },
      STEP_MS,
    );
    const flags = `Max-Age=${STEP_MS / 1000}; HttpOnly; SameSite=Lax${redirectUrl.startsWith('https:') ? '; Secure' : ''}`;
    redirect(response, authorizationUrl, `${cookieName(state)}=${browser}; ${flags}`);
  };

  const finish: PageHandler = async (request, response, query) => {
    const state = query.get('state') ?? '';
    const record = attemptRecord(state, cookieOf(request, cookieName(state)));
    const attempt = await record.read();
    if (!attempt || !(await record.remove())) return show(response, GONE);
    const authorizationCode = query.get('code');
    if (!authorizationCode) return show(response, notConnected(403, 'Access was not granted. Ask Skein to try again.'));

    const { extension, user, resume, replaces, authorization, codeVerifier } = attempt;
    const account = accountOf(options, extension, user);
    if (await isOvertaken(account, replaces))
      return show(response, notConnected(409, 'An account has been connected since this link was sent.'));
    const iss = query.get('iss') ?? undefined;
    const tokens = await exchangeCode(account, authorization, { authorizationCode, codeVerifier, iss });
    await keepClient(account, authorization, authorization.client);
    const grant = { ...authorization, id: randomId(), tokens };
    const code = await codes.issue(user, { extension, user, resume, replaces, grant });
    reportSecrets(options, code);
    show(response, codePage(account, user, code));
  };

  async function isOvertaken(account: Account, replaces: string | undefined): Promise<boolean> {
    const current = await grants.read(account);
    return current !== undefined && current.id !== replaces;
  }

  const confirm: ConfirmSignIn = async (user, typed, inChat) => {
    const found = await codes.redeem(user, typed, inChat);
    if (typeof found === 'string') return found;
    const { extension, resume, replaces, grant } = found.value;
    const account = accountOf(options, extension, user);
    if (await isOvertaken(account, replaces)) return 'overtaken';
    await grants.save(account, grant);
    try {
      await options.oauth?.onSignedIn(resume);
      return 'connected';
    } catch (error) {
      options.log.warn({ extension: extension.name }, `A request did not resume after a sign-in: ${messageOf(error)}`);
      return 'notResumed';
    }
  };

  const route = (handler: PageHandler) => async (request: IncomingMessage, response: ServerResponse) => {
    try {
      await handler(request, response, new URL(request.url ?? '', 'http://localhost').searchParams);
    } catch (error) {
      // The cause may quote a secret, and only the log is masked.
      options.log.warn({}, `A sign-in failed: ${messageOf(error)}`);
      show(response, notConnected(502, 'The sign-in failed. Skein’s log has the cause.'));
    }
  };

  return { link, start: route(start), finish: route(finish), confirm };
}

/** One for each attempt, since a person may have several under way. */
const cookieName = (state: string) => `skein_${shortHash(state)}`;

function cookieOf({ headers: { cookie = '' } }: IncomingMessage, name: string): string | undefined {
  return cookie
    .split(/;\s*/)
    .find((pair) => pair.startsWith(`${name}=`))
    ?.slice(name.length + 1);
}
