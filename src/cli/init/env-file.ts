import { appendFileSync, chmodSync, existsSync } from 'node:fs';
import { parse } from 'dotenv';
import { nameOfPlatform, PLATFORMS } from '../../app/platforms.ts';
import { QUOTE_CHECK_LINE } from '../../config/env-file.ts';
import { type Env, readEnv } from '../../config/environment.ts';
import { InputError } from '../../config/errors.ts';
import { PROVIDERS } from '../../models/providers/index.ts';

export const ENV_FILE = '.env';

const OWNER_ONLY = 0o600;
const HEADER = `# Keep this line. It tells Skein when Docker or kubectl has left the quotes in this file's values.
${QUOTE_CHECK_LINE}

# Secrets for Skein and its extensions. An empty value counts as unset.
`;

/** Skein reads these itself, so a server's value for one would reconfigure Skein. */
const SKEINS_OWN = /^(SKEIN_.*|UV_.*|DATABASE_URL|HOST|PORT|LOG_LEVEL|PATH|HOME)$/i;
const OF_PLATFORMS = PLATFORMS.map((platform) => `${nameOfPlatform(platform).toUpperCase()}_`);
const OF_MODELS = [...PROVIDERS.values()].flatMap((provider) => [...provider.keyVariables, ...provider.urlVariables]);

/** What is to be added to .env. */
export interface Variables {
  /** A value that the person has yet to fill in is empty. */
  added: Map<string, string>;
  /** Whether `name` can hold `value` and change nothing else. */
  isFree(name: string, value: string): boolean;
  /** Keeps a value for the extension `owner`. Returns its name, which is another if `name` is not free. */
  keep(owner: string, name: string, value: string): string;
  /** Leaves a line to fill in, unless the variable is set. */
  want(name: string): void;
}

export function openVariables(processEnv: Env): Variables {
  const saved = readEnv(ENV_FILE, {});
  const added = new Map<string, string>();

  function isFree(name: string, value: string): boolean {
    if (!/^[A-Za-z_]\w*$/.test(name) || SKEINS_OWN.test(name)) return false;
    if (OF_PLATFORMS.some((prefix) => name.toUpperCase().startsWith(prefix))) return false;
    if (value && OF_MODELS.includes(name)) return saved[name] === value;
    return !value || [processEnv[name], saved[name], added.get(name)].every((held) => !held || held === value);
  }

  function want(name: string) {
    if (!processEnv[name] && !saved[name] && !added.has(name)) added.set(name, '');
  }

  function keep(owner: string, wanted: string, value: string): string {
    const other = `MCP_${owner}_${wanted}`.replace(/\W/g, '_').toUpperCase();
    let name = wanted;
    for (let count = 1; !isFree(name, value); count++) name = count === 1 ? other : `${other}_${count}`;
    if (!value) want(name);
    else if (!saved[name]) added.set(name, value);
    return name;
  }

  return { added, isFree, keep, want };
}

export const envLines = (variables: Map<string, string>): string =>
  [...variables].map(([name, value]) => envLine(name, value)).join('');

/** The format has no escapes, so each kind of quote is tried until the value reads back unchanged. */
function envLine(name: string, value: string): string {
  const quotes = /^[\w./:@+-]*$/.test(value) ? [''] : ["'", '"', '`'];
  const line = quotes
    .filter((quote) => !quote || !value.includes(quote))
    .map((quote) => `${name}=${quote}${value}${quote}\n`)
    .find((candidate) => parse(candidate)[name] === value);
  if (line) return line;
  throw new InputError(`${ENV_FILE} cannot hold the value of ${name}. Import a copy without it, and set it yourself.`);
}

/** Only ever appends, and closes the file to other users before a secret is in it. */
export function addToEnvFile(lines: string): void {
  const exists = existsSync(ENV_FILE);
  if (exists) chmodSync(ENV_FILE, OWNER_ONLY);
  appendFileSync(ENV_FILE, `${exists ? '\n' : HEADER}${lines}`, { mode: OWNER_ONLY });
}
