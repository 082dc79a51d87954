import { existsSync } from 'node:fs';
import { readEnvFile, withoutKeptQuotes } from './env-file.ts';
import { InputError } from './errors.ts';

export type Env = Record<string, string | undefined>;

export interface Connections {
  slack?: { botToken: string; appToken?: string; signingSecret?: string; apiUrl?: string };
  discord?: { token: string; apiUrl?: string };
  http: { host: string; port: number };
}

/** The process's variables over those of `.env`. An empty one is unset, as a copied `.env.example` leaves most. */
export function readEnv(file: string, given: Env): Env {
  const variables = withoutKeptQuotes(given);
  const saved = existsSync(file) ? readEnvFile(file, variables) : {};
  const set = [...Object.entries(saved), ...Object.entries(variables)].filter(([, value]) => value);
  // With no prototype, a variable called `constructor` is unset like any other.
  return Object.setPrototypeOf(Object.fromEntries(set), null);
}

export const readConnections = (env: Env): Connections => ({
  slack: readSlack(env),
  discord: readDiscord(env),
  http: readHttp(env),
});

export function readHttp(env: Env): Connections['http'] {
  const port = Number(env.PORT ?? 3000);
  if (!Number.isInteger(port) || port < 0 || port > 65_535) {
    throw new InputError(`PORT: "${env.PORT}" is not a port. Use a number from 0 to 65535.`);
  }
  return { host: env.HOST ?? '127.0.0.1', port };
}

export function readDiscord(env: Env): Connections['discord'] {
  return env.DISCORD_TOKEN ? { token: env.DISCORD_TOKEN, apiUrl: readUrl(env, 'DISCORD_API_URL') } : undefined;
}

export function readSlack(env: Env): Connections['slack'] {
  const { SLACK_BOT_TOKEN: botToken, SLACK_APP_TOKEN: appToken, SLACK_SIGNING_SECRET: signingSecret } = env;
  if (!botToken && !appToken && !signingSecret) return undefined;
  if (!botToken) throw new InputError("SLACK_BOT_TOKEN is missing. Set it to the app's bot token (xoxb-…).");
  if (!appToken && !signingSecret) {
    throw new InputError('SLACK_BOT_TOKEN needs SLACK_APP_TOKEN (Socket Mode) or SLACK_SIGNING_SECRET (HTTP) too.');
  }
  return { botToken, appToken, signingSecret, apiUrl: readUrl(env, 'SLACK_API_URL') };
}

function readUrl(env: Env, name: string): string | undefined {
  const url = env[name];
  if (url && !(/^https?:\/\//.test(url) && URL.canParse(url))) {
    throw new InputError(`${name}: "${url}" is not a URL. Start it with https://.`);
  }
  return url;
}
