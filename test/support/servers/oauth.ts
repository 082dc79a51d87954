import { randomUUID } from 'node:crypto';
import { InvalidGrantError, InvalidTokenError, ServerError } from '@modelcontextprotocol/sdk/server/auth/errors.js';
import { requireBearerAuth } from '@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js';
import type { OAuthServerProvider } from '@modelcontextprotocol/sdk/server/auth/provider.js';
import { mcpAuthRouter } from '@modelcontextprotocol/sdk/server/auth/router.js';
import { createMcpExpressApp } from '@modelcontextprotocol/sdk/server/express.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import type { OAuthClientInformationFull } from '@modelcontextprotocol/sdk/shared/auth.js';
import { listen } from './index.ts';

/** A value for SKEIN_ENCRYPTION_KEY. */
export const ENCRYPTION_KEY = 'a key for tests, of the length that Skein asks for';

/** A bearer token of the account `service`, which needs no sign-in. */
export const SERVICE_TOKEN = 'the-service-token';

/** Presses the button of a sign-in link. Returns where the browser is sent, and the cookie that it now holds. */
export async function pressButton(link: string) {
  const response = await fetch(link, { method: 'POST', redirect: 'manual' });
  const location = response.headers.get('location');
  if (!location) throw new Error(`The link answered HTTP ${response.status}: ${await response.text()}`);
  return { location, cookie: response.headers.getSetCookie()[0]?.split(';')[0] ?? '' };
}

/** Consents as `account`, or refuses if there is none. Returns the address that the browser is sent back to. */
export async function consent(location: string, account?: string): Promise<string> {
  const response = await fetch(location, { headers: account ? { 'x-account': account } : {}, redirect: 'manual' });
  const back = response.headers.get('location');
  if (!back) throw new Error(`The issuer answered HTTP ${response.status}: ${await response.text()}`);
  return back;
}

/** Plays the browser from a sign-in link to the last page. With no `account`, the person refuses. */
export async function signIn(link: string, account?: string) {
  const { location, cookie } = await pressButton(link);
  const page = await fetch(await consent(location, account), { headers: { cookie } });
  const text = await page.text();
  return { status: page.status, text, code: codeOn(text) };
}

export const codeOn = (page: string) => /<code>(.*)<\/code>/.exec(page)?.[1];

/** The link that `user` was last sent for the extension `crm`. */
export const linkFor = async (t, user = 'dev'): Promise<string> =>
  (await t.toldPrivately(user, 'Sign in to crm')).shown.match(/http\S+/)[0];

/** Resolves with the form's errors. */
export async function enterCode(t, thread, code: string, user = 'dev') {
  await thread.click('Enter code…', user);
  return t.fill({ code }, user);
}

/** An authorization server's memory. Refresh tokens work once. */
function createIssuer() {
  const issuer = {
    clients: new Map<string, OAuthClientInformationFull>(),
    /** Live tokens, each with its account. */
    access: new Map([[SERVICE_TOKEN, 'service']]),
    refresh: new Map<string, string>(),
    /** The scopes of each sign-in. */
    asked: [] as string[][],
    refreshes: 0,
    /** While set, refreshing fails with HTTP 500. */
    down: false,
  };
  const codes = new Map<string, { account: string; challenge: string }>();

  function issue(account: string | undefined) {
    if (!account) throw new InvalidGrantError('Unknown or used.');
    const [access_token, refresh_token] = [`access-${randomUUID()}`, `refresh-${randomUUID()}`];
    issuer.access.set(access_token, account);
    issuer.refresh.set(refresh_token, account);
    return { access_token, refresh_token, token_type: 'Bearer', expires_in: 3600 };
  }

  function take<T>(from: Map<string, T>, key: string): T | undefined {
    const value = from.get(key);
    from.delete(key);
    return value;
  }

  const provider: OAuthServerProvider = {
    clientsStore: {
      getClient: (id) => issuer.clients.get(id),
      registerClient(client: OAuthClientInformationFull) {
        issuer.clients.set(client.client_id, client);
        return client;
      },
    },
    async authorize(_client, { redirectUri, state = '', codeChallenge, scopes = [] }, response) {
      const account = response.req.get('x-account');
      const code = randomUUID();
      issuer.asked.push(scopes);
      codes.set(code, { account, challenge: codeChallenge });
      response.redirect(
        `${redirectUri}?${new URLSearchParams(account ? { code, state } : { error: 'access_denied', state })}`,
      );
    },
    challengeForAuthorizationCode: async (_client, code) => codes.get(code)?.challenge ?? '',
    exchangeAuthorizationCode: async (_client, code) => issue(take(codes, code)?.account),
    async exchangeRefreshToken(_client, token) {
      if (issuer.down) throw new ServerError('Down for maintenance.');
      issuer.refreshes += 1;
      return issue(take(issuer.refresh, token));
    },
    async verifyAccessToken(token) {
      const account = issuer.access.get(token);
      if (!account) throw new InvalidTokenError('Unknown or revoked.');
      return { token, clientId: '', scopes: [], expiresAt: Date.now() / 1000 + 60, extra: { account } };
    },
    async revokeToken(_client, { token }) {
      issuer.access.delete(token);
      issuer.refresh.delete(token);
    },
  };
  return { issuer, provider };
}

/** An MCP server at /mcp and /sse with its own authorization server. Its one tool, `whoami`, names the account. */
export async function serveOAuth() {
  const app = createMcpExpressApp();
  const http = await listen(app);
  const { issuer, provider } = createIssuer();
  const streams = new Map<string, SSEServerTransport>();
  /** The account behind each call that ran. */
  const calls: string[] = [];

  function newServer() {
    const server = new McpServer({ name: 'accounts', version: '1.0.0' });
    server.registerTool('whoami', { annotations: { readOnlyHint: true } }, ({ authInfo }) => {
      const text = String(authInfo?.extra?.account);
      calls.push(text);
      return { content: [{ type: 'text', text }] };
    });
    return server;
  }

  app.use(mcpAuthRouter({ provider, issuerUrl: new URL(http.url), scopesSupported: ['read', 'write'] }));
  app.use(requireBearerAuth({ verifier: provider }));
  app.post('/mcp', async (request, response) => {
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await newServer().connect(transport);
    await transport.handleRequest(request, response, request.body);
  });
  app.get('/mcp', (_request, response) => response.sendStatus(405));
  app.get('/sse', (_request, response) => {
    const stream = new SSEServerTransport('/messages', response);
    streams.set(stream.sessionId, stream);
    response.on('close', () => streams.delete(stream.sessionId));
    return newServer().connect(stream);
  });
  app.post('/messages', (request, response) =>
    streams.get(request.query.sessionId)?.handlePostMessage(request, response, request.body),
  );

  /** Ends every token of an account, as its owner might in the server's settings. */
  function revoke(account: string) {
    for (const tokens of [issuer.access, issuer.refresh]) {
      for (const [token, owner] of tokens) if (owner === account) tokens.delete(token);
    }
  }

  const extension = { type: 'streamable_http', name: 'accounts', uri: `${http.url}/mcp`, oauth: 'per_person' };
  return { ...http, extension, issuer, calls, streams, revoke };
}
