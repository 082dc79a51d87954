import { createHash, randomBytes } from 'node:crypto';
import { createCipher, keyProblem } from '../../config/cipher.ts';
import type { ManagerOptions } from '../types.ts';

const STORED = 'OAuth tokens';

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

export const hasUsableKey = (env: ManagerOptions['env']) => !keyProblem(env.SKEIN_ENCRYPTION_KEY, STORED);

/** A value is bound to its slot's `kind` and `names`: copied to another row, it does not decrypt. */
export function encryptedRecord<T>(
  { env, oauth, log }: ManagerOptions,
  kind: string,
  ...names: unknown[]
): EncryptedRecord<T> {
  const { SKEIN_ENCRYPTION_KEY: key = '' } = env;
  if (!hasUsableKey(env)) throw new Error(keyProblem(key, STORED));
  const { seal, unseal } = createCipher(key, 'skein oauth');
  const id = `${kind}:${createHash('sha256').update(JSON.stringify(names)).digest('hex')}`;
  return {
    id,
    async read() {
      const sealed = await oauth?.store.get<string>(id);
      if (sealed === undefined) return undefined;
      const json = unseal(id, sealed);
      if (json !== undefined) return JSON.parse(json);
      log.warn({ id }, 'A stored credential does not decrypt, and is ignored. Has SKEIN_ENCRYPTION_KEY changed?');
      return undefined;
    },
    async write(value, ttlMs) {
      const stored = await oauth?.store.set(id, seal(id, JSON.stringify(value)), ttlMs);
      if (!stored) throw new Error('The credential could not be stored.');
    },
    remove: async () => (await oauth?.store.delete(id)) ?? false,
  };
}
