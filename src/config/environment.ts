import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { readEnvFile, withoutKeptQuotes } from './env-file.ts';
import { InputError } from './errors.ts';
import { layeredEnv } from './file-variables.ts';
import type { Env } from './variables.ts';

export type { Env };

export interface HttpAddress {
  host: string;
  port: number;
}

/** The process's variables over those of `.env`. An empty one is unset, as a copied `.env.example` leaves most. */
export function readEnv(file: string, given: Env): Env {
  const variables = withoutKeptQuotes(given);
  const saved = existsSync(file) ? readEnvFile(file, variables) : {};
  return layeredEnv([saved, variables], dirname(file));
}

export function readHttp(env: Env): HttpAddress {
  const port = Number(env.PORT ?? 3000);
  if (!Number.isInteger(port) || port < 0 || port > 65_535) {
    throw new InputError(`PORT: "${env.PORT}" is not a port. Use a number from 0 to 65535.`);
  }
  return { host: env.HOST ?? '127.0.0.1', port };
}
