import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { readEnvFile, withoutKeptQuotes } from './env-file.ts';
import { InputError } from './errors.ts';
import { latestValue, layeredEnv } from './file-variables.ts';
import type { Env } from './variables.ts';

export type { Env };

export interface Connections {
  slack?: { botToken: string; appToken?: string; signingSecret?: string; apiUrl?: string };
  discord?: { token: string; apiUrl?: string };
  http: { host: string; port: number };
}

/** The process's variables over those of `.env`. An empty one is unset, as a copied `.env.example` leaves most. */
export function readEnv(file: string, given: Env): Env {
  const variables = withoutKeptQuotes(given);
  const saved = existsSync(file) ? readEnvFile(file, variables) : {};
  return layeredEnv([saved, variables], dirname(file));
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
  if (!env.DISCORD_TOKEN) return undefined;
  return {
    get token() {
      return latestValue(env, 'DISCORD_TOKEN') as string;
    },
    apiUrl: readUrl(env, 'DISCORD_API_URL'),
  };
}

export function readSlack(env: Env): Connections['slack'] {
  const { SLACK_BOT_TOKEN: botToken, SLACK_APP_TOKEN: appToken, SLACK_SIGNING_SECRET: signingSecret } = env;
  if (!botToken && !appToken && !signingSecret) return undefined;
  if (!botToken) throw new InputError("SLACK_BOT_TOKEN is missing. Set it to the app's bot token (xoxb-…).");
  if (!appToken && !signingSecret) {
    throw new InputError('SLACK_BOT_TOKEN needs SLACK_APP_TOKEN (Socket Mode) or SLACK_SIGNING_SECRET (HTTP) too.');
  }
  return {
    get botToken() {
      return latestValue(env, 'SLACK_BOT_TOKEN') as string;
    },
    get appToken() {
      return latestValue(env, 'SLACK_APP_TOKEN');
    },
    get signingSecret() {
      return latestValue(env, 'SLACK_SIGNING_SECRET');
    },
    apiUrl: readUrl(env, 'SLACK_API_URL'),
  };
}

function readUrl(env: Env, name: string): string | undefined {
  const url = env[name];
  if (url && !(/^https?:\/\//.test(url) && URL.canParse(url))) {
    throw new InputError(`${name}: "${url}" is not a URL. Start it with https://.`);
  }
  return url;
}
