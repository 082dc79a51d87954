import { createCipheriv, createDecipheriv, createHash, hkdfSync, randomBytes } from 'node:crypto';
import type { ManagerOptions } from '../types.ts';

const CIPHER = 'aes-256-gcm';
const IV_BYTES = 12;
const TAG_BYTES = 16;
const MIN_KEY_LENGTH = 32;

/** One encrypted value in the store. */
export interface EncryptedRecord<T> {
  /** Names the slot without giving away what it was derived from. */
  id: string;
  read(): Promise<T | undefined>;
  write(value: T, ttlMs?: number): Promise<void>;
  /** Of several callers, on any replicas, only one gets true. */
  remove(): Promise<boolean>;
}

export const randomId = () => randomBytes(32).toString('base64url');

export const hasUsableKey = ({ SKEIN_ENCRYPTION_KEY: key = '' }: ManagerOptions['env']) => key.length >= MIN_KEY_LENGTH;

/** A value is bound to its slot's `kind` and `names`: copied to another row, it does not decrypt. */
export function encryptedRecord<T>(
  { env, oauth, log }: ManagerOptions,
  kind: string,
  ...names: unknown[]
): EncryptedRecord<T> {
  const key = deriveKey(env.SKEIN_ENCRYPTION_KEY);
  const id = `${kind}:${createHash('sha256').update(JSON.stringify(names)).digest('hex')}`;
  return {
    id,
    async read() {
      const sealed = await oauth?.store.get<string>(id);
      if (sealed === undefined) return undefined;
      try {
        return JSON.parse(unseal(key, id, sealed));
      } catch {
        log.warn({ id }, 'A stored credential does not decrypt, and is ignored. Has SKEIN_ENCRYPTION_KEY changed?');
        return undefined;
      }
    },
    async write(value, ttlMs) {
      const stored = await oauth?.store.set(id, seal(key, id, JSON.stringify(value)), ttlMs);
      if (!stored) throw new Error('The credential could not be stored.');
    },
    remove: async () => (await oauth?.store.delete(id)) ?? false,
  };
}

function deriveKey(secret = ''): Buffer {
  if (secret.length < MIN_KEY_LENGTH) {
    const problem = secret ? `is shorter than ${MIN_KEY_LENGTH} characters` : 'is not set';
    throw new Error(
      `SKEIN_ENCRYPTION_KEY ${problem}, and OAuth tokens are stored under it. Make one with: openssl rand -base64 32`,
    );
  }
  return Buffer.from(hkdfSync('sha256', secret, '', 'skein oauth', 32));
}

function seal(key: Buffer, id: string, text: string): string {
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv(CIPHER, key, iv).setAAD(Buffer.from(id));
  return Buffer.concat([iv, cipher.update(text, 'utf8'), cipher.final(), cipher.getAuthTag()]).toString('base64');
}

function unseal(key: Buffer, id: string, sealed: string): string {
  const bytes = Buffer.from(sealed, 'base64');
  const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES });
  decipher.setAAD(Buffer.from(id)).setAuthTag(bytes.subarray(-TAG_BYTES));
  return Buffer.concat([decipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)), decipher.final()]).toString();
}
