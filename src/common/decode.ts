import { legacyHookDecode, normalizeEncoding } from '@exodus/bytes/encoding.js';

/**
 * Turns bytes from outside into text, as a browser does. A byte order mark decides, then the charset that `contentType` declares,
 * and otherwise they are UTF-8. A byte that does not fit becomes U+FFFD.
 */
export function decodeText(bytes: Uint8Array, contentType?: string | null): string {
  const declared = /;\s*charset="?([^\s";]+)/i.exec(contentType ?? '')?.[1];
  return legacyHookDecode(bytes, normalizeEncoding(declared ?? 'utf-8') ?? 'utf-8');
}
