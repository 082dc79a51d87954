import { randomBytes, randomUUID } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Cipher, createCipher, keyProblem } from '../config/cipher.ts';
import type { Env } from '../config/environment.ts';
import { InputError, messageOf } from '../config/errors.ts';

const KEY_FILE = 'secrets.key';
const PURPOSE = 'skein secret values';

/** Why secret values cannot be stored, if they cannot. Replicas have no folder in common to keep a key in. */
export const secretKeyProblem = ({ SKEIN_ENCRYPTION_KEY: key, DATABASE_URL: url }: Env): string | undefined =>
  key || url ? keyProblem(key, 'secret values') : undefined;

/** The cipher for secret values. `seal` and `digest` throw an InputError where there is no key, and none can be made. */
export function secretValueCipher(env: Env, dataDir: string): Cipher {
  const file = join(dataDir, KEY_FILE);
  const problem = secretKeyProblem(env);
  const configured = env.SKEIN_ENCRYPTION_KEY ? createCipher(env.SKEIN_ENCRYPTION_KEY, PURPOSE) : undefined;
  let own: Cipher | undefined;

  function fromFile(): Cipher | undefined {
    if (!own && existsSync(file)) own = createCipher(readFileSync(file, 'utf8').trim(), PURPOSE);
    return own;
  }

  function current(): Cipher {
    if (problem) throw new InputError(problem);
    if (!configured && !fromFile()) makeKey(file);
    return configured ?? (fromFile() as Cipher);
  }

  return {
    seal: (slot, text) => current().seal(slot, text),
    digest: (text) => current().digest(text),
    // A run that waits while the variable is first set still has its secrets.
    unseal: (slot, sealed) => configured?.unseal(slot, sealed) ?? fromFile()?.unseal(slot, sealed),
  };
}

/** A link gives the file its name only when it is whole, and fails if another process came first. */
function makeKey(file: string): void {
  const draft = `${file}.${randomUUID()}`;
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(draft, `${randomBytes(32).toString('base64')}\n`, { mode: 0o600, flush: true });
    linkSync(draft, file);
  } catch (error) {
    if (!existsSync(file))
      throw new InputError(`Cannot keep a key for secret values: ${messageOf(error)}. Set SKEIN_ENCRYPTION_KEY.`);
  } finally {
    rmSync(draft, { force: true });
  }
}
