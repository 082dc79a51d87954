import type { SocketModeOptions } from '@slack/socket-mode';
import { type Logger, LogLevel, WebClient, type WebClientOptions } from '@slack/web-api';
import { createRecent, type InboundHandler, InputError, type Recent } from '../../src/chat/port.ts';
import { blameToken } from './errors.ts';
import { SCOPES } from './manifest.ts';

/** The tokens and the secret may change, so each is read when it is needed. */
export interface SlackSettings {
  botToken: string;
  /** Turns on Socket Mode. */
  appToken?: string;
  signingSecret?: string;
  apiUrl?: string;
  /** Opens a socket where the SDK's own direct connection will not do. The socket is ended when `cut` aborts. */
  socketDispatcher?(cut: AbortSignal): SocketModeOptions['dispatcher'];
}

export type Log = InboundHandler['log'];

/** The one installation that a bot token belongs to. */
export interface Workspace {
  client: WebClient;
  /** The same, with the patience that a large file needs. */
  uploader: WebClient;
  botToken(): string;
  team: string;
  /** Such as `https://example.slack.com/`. */
  url: string;
  botUser: string;
  botId: string;
  /** What the token was granted. */
  scopes: string[];
  /** Whether each channel was private when last seen. */
  privacy: Recent<boolean>;
  log: Log;
}

export const MINUTE = 60_000;
export const REQUEST_TIMEOUT_MS = 15_000;
export const TRANSFER_TIMEOUT_MS = 2 * MINUTE;

/** The SDKs put whole payloads in debug lines and in trailing arguments, so both are dropped. */
export function sdkLogger(log: Log): Logger {
  const to = (level: keyof Log) => (summary: unknown) => log[level]({ source: 'slack-sdk' }, String(summary));
  return {
    debug() {},
    info: to('debug'),
    warn: to('warn'),
    error: to('error'),
    getLevel: () => LogLevel.INFO,
    setLevel() {},
    setName() {},
  };
}

/** A new object each time, because the SDKs change the one they are given. */
export function clientOptions({ apiUrl }: SlackSettings, log: Log) {
  return {
    slackApiUrl: apiUrl,
    logger: sdkLogger(log),
    timeout: REQUEST_TIMEOUT_MS,
    // The SDK's own retries can post twice, and its wait on a 429 holds up every other method.
    retryConfig: { retries: 0 },
    rejectRateLimitedCalls: true,
  } satisfies WebClientOptions;
}

export const missingScopes = (granted: string[]): string[] => SCOPES.filter((scope) => !granted.includes(scope));

/** The SDK keeps the token that it was made with, so the header is set as each request leaves. */
function botClient(settings: SlackSettings, log: Log, timeout: number): WebClient {
  return new WebClient(settings.botToken, {
    ...clientOptions(settings, log),
    timeout,
    fetch(url, init) {
      const headers = new Headers(init?.headers);
      if (headers.has('authorization')) headers.set('authorization', `Bearer ${settings.botToken}`);
      return fetch(url, { ...init, headers } as RequestInit);
    },
  });
}

export async function signIn(settings: SlackSettings, log: Log): Promise<Workspace> {
  const client = botClient(settings, log, REQUEST_TIMEOUT_MS);
  const fix = 'Copy the Bot User OAuth Token (xoxb-…) from OAuth & Permissions in the Slack app’s settings.';
  const auth = await client.auth.test().catch((error) => {
    throw blameToken(error, 'SLACK_BOT_TOKEN', fix);
  });
  const { team_id: team, user_id: botUser, bot_id: botId } = auth;
  if (!team || !botUser || !botId) throw new InputError(`SLACK_BOT_TOKEN is not a bot token. ${fix}`);
  if (auth.is_enterprise_install) {
    throw new InputError('SLACK_BOT_TOKEN belongs to a whole organization. Install the app in one workspace instead.');
  }

  const scopes = auth.response_metadata?.scopes ?? SCOPES;
  const missing = missingScopes(scopes);
  if (missing.length > 0) log.warn({ missing }, 'The Slack app lacks scopes. Add them and reinstall it.');

  return {
    client,
    uploader: botClient(settings, log, TRANSFER_TIMEOUT_MS),
    botToken: () => settings.botToken,
    team,
    url: auth.url ?? 'https://slack.com/',
    botUser,
    botId,
    scopes,
    privacy: createRecent(10 * MINUTE),
    log,
  };
}
