import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from 'node:crypto';

const ALGORITHM = 'aes-256-gcm';
const IV_BYTES = 12;
const TAG_BYTES = 16;
const MIN_KEY_LENGTH = 32;

/** A sealed text is bound to its `slot`: copied to another, it does not open. */
export interface Cipher {
  seal(slot: string, text: string): string;
  /** Nothing, if it was sealed under another key or for another slot. */
  unseal(slot: string, sealed: string): string | undefined;
  /** The same for the same text, and no help in guessing it. */
  digest(text: string): string;
}

/** Why a value of SKEIN_ENCRYPTION_KEY cannot be used to store `what`, if it cannot. */
export function keyProblem(key: string | undefined, what: string): string | undefined {
  if (key && key.length >= MIN_KEY_LENGTH) return undefined;
  const problem = key ? `is shorter than ${MIN_KEY_LENGTH} characters` : 'is not set';
  return `SKEIN_ENCRYPTION_KEY ${problem}, and ${what} are stored under it. Make one with: openssl rand -base64 32`;
}

/** Each `purpose` gets a key of its own. */
export function createCipher(secret: string, purpose: string): Cipher {
  const derive = (info: string) => Buffer.from(hkdfSync('sha256', secret, '', info, 32));
  const key = derive(purpose);
  return {
    seal(slot, text) {
      const iv = randomBytes(IV_BYTES);
      const cipher = createCipheriv(ALGORITHM, key, iv).setAAD(Buffer.from(slot));
      return Buffer.concat([iv, cipher.update(text, 'utf8'), cipher.final(), cipher.getAuthTag()]).toString('base64');
    },
    unseal(slot, sealed) {
      try {
        const bytes = Buffer.from(sealed, 'base64');
        const decipher = createDecipheriv(ALGORITHM, key, bytes.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES });
        decipher.setAAD(Buffer.from(slot)).setAuthTag(bytes.subarray(-TAG_BYTES));
        return Buffer.concat([decipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)), decipher.final()]).toString();
      } catch {
        return undefined;
      }
    },
    digest: (text) =>
      createHmac('sha256', derive(`${purpose} digests`))
        .update(text)
        .digest('base64url')
        .slice(0, 22),
  };
}
