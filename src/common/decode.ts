import { isUtf8 } from 'node:buffer';
import { legacyHookDecode, normalizeEncoding } from '@exodus/bytes/encoding.js';

/**
 * Turns bytes from outside into text, as a browser does. A byte order mark decides, then the charset that `contentType` declares,
 * and otherwise they are UTF-8. A byte that does not fit becomes U+FFFD.
 */
export function decodeText(bytes: Uint8Array, contentType?: string | null): string {
  const declared = /;\s*charset="?([^\s";]+)/i.exec(contentType ?? '')?.[1];
  return legacyHookDecode(bytes, normalizeEncoding(declared ?? 'utf-8') ?? 'utf-8');
}

/** Naming a byte makes the text longer, and no preview is this long. */
const MAX_NAMED_BYTES = 2_000_000;

/** Read as Latin-1: a character of several bytes in UTF-8, or else one byte that is no part of any. */
const NOT_ASCII =
  /[\xc2-\xdf][\x80-\xbf]|(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf])[\x80-\xbf]|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2}|[\x80-\xff]/g;

/** Like `decodeText`, but each U+FFFD is followed by its byte, as in `<E9>`. So what differs only in such bytes does not read the same. */
export function decodeNamingBytes(bytes: Buffer): string {
  const isUtf16 = ['fffe', 'feff'].includes(bytes.toString('hex', 0, 2));
  if (isUtf16 || bytes.length > MAX_NAMED_BYTES || isUtf8(bytes)) return decodeText(bytes);
  const named = bytes
    .toString('latin1')
    .replace(NOT_ASCII, (found) =>
      found.length > 1 ? found : `\xff<${found.charCodeAt(0).toString(16).toUpperCase()}>`,
    );
  return decodeText(Buffer.from(named, 'latin1'));
}
