import { expect, test } from 'vitest';
import { decodeNamingBytes, decodeText } from '../../src/common/decode.ts';

test.each([
  ['UTF-8 by default', Buffer.from('Zürich'), undefined, 'Zürich'],
  ['a declared charset', Buffer.from('Zürich', 'latin1'), 'text/plain; charset=ISO-8859-1', 'Zürich'],
  ['one in quotes', Buffer.from([0x93, 0x8c, 0x8b, 0x9e]), 'text/html;Charset="Shift_JIS"', '東京'],
  ['a mark, over the charset', Buffer.from('\uFEFFZürich', 'utf16le'), 'text/plain; charset=utf-8', 'Zürich'],
  ['UTF-8 for a charset that does not exist', Buffer.from('Zürich'), 'text/plain; charset=binary', 'Zürich'],
  ['a stray byte as U+FFFD', Buffer.from('Zürich', 'latin1'), 'application/json', 'Z\uFFFDrich'],
])('reads %s', (_name, bytes, contentType, text) => {
  expect(decodeText(bytes, contentType)).toBe(text);
});

test.each([
  [
    Buffer.concat([Buffer.from('ü✓😀 '), Buffer.from([0xe9, 0xed, 0xa0, 0x80])]),
    'ü✓😀 \uFFFD<E9>\uFFFD<ED>\uFFFD<A0>\uFFFD<80>',
  ],
  [Buffer.from('\uFEFFGrüße', 'utf16le'), 'Grüße'],
])('only a byte that is no part of a character is named: %#', (bytes, text) => {
  expect(decodeNamingBytes(bytes)).toBe(text);
});
