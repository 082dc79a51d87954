import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { expect, test } from 'vitest';
import { collect } from '../../src/extensions/commands/output.ts';

async function read(chunks) {
  const stream = Readable.from(chunks);
  const lines = [];
  const output = collect(stream, { onData() {}, onLine: (line) => lines.push(line) });
  await finished(stream);
  return { ...(await output()), lines };
}

test.each([
  ['colours', '\x1b[1;31mred\x1b[0m \x1b[38:5:2mgreen\x1b[m\x1b(B', 'red green'],
  ['the end of a colour under screen and tmux', '\x1b[1mapi\x1b[m\x0f \x0eq\x0f', 'api q'],
  ['frames', '1%\r50%\r100%\ndone\n', '100%\ndone\n'],
  ['a last frame that nothing replaces', '1%\r100%\r', '100%'],
  ['a frame that is erased', 'loading\r\x1b[K\napi\n', '\napi\n'],
  ['a shorter frame, with nothing of the longer', 'using tok-0123456789\rusing it\n', 'using it\n'],
  ['a box that is ticked', '[ ] disk\r[✓]\n[....] api\r[\x1b[32m ok \x1b[0m]', '[✓] disk\n[ ok ] api'],
  ['a box whose words are erased, or that does not fit', '[ ] a\r[x]\x1b[K\n[ ] b\r[ok]\n', '[x]\n[ok]\n'],
  ['the line ends of `ssh -t`', 'web-01\r\nweb-02\r\r\n', 'web-01\nweb-02\n'],
  ["grep's colours, which erase to the right", 'a \x1b[01;31m\x1b[Kb\x1b[m\x1b[K c', 'a b c'],
  ['`diff -y` of Windows files, whose tabs erase nothing', 'a\r\t\t|\tb\r\n', 'a\t\t|\tb\n'],
  ['a spinner', 'wait |\b/\b-\bok', 'wait ok'],
  ['overstrike', 'N\bNA\bA _\bx 😀\b!', 'NA x !'],
  ['several lines drawn again', 'a 1%\nb 1%\n\x1b[2A\x1b[2Ka ok\n\x1b[2Kb ok\n', 'a ok\nb ok\n'],
  ['one of several lines drawn again', 'a 1%\nb 1%\n\x1b[2A\x1b[2K\ra ok\r\x1b[2Bend', 'a ok\nb 1%\nend'],
  ['a prompt that erases below itself', 'q\n1\n2\n\x1b[2F\x1b[Jchosen', 'q\nchosen'],
  ['a title, a link and a bell', '\x1b]0;my title\x07\x1b]8;;https://a.test\x1b\\docs\x1b]8;;\x1b\\\x07', 'docs'],
  ['a hidden and a saved cursor', '\x1b[?25l\x1b7x\x1b8\x1b[?25h', 'x'],
  ['tabs, and text that only looks like an escape', 'a\t[31m\\r東京', 'a\t[31m\\r東京'],
])('%s, however the bytes arrive', async (_name, printed, text) => {
  const bytes = Buffer.from(printed);
  expect((await read([bytes])).text).toBe(text);
  expect((await read([...bytes].map((byte) => Buffer.from([byte])))).text).toBe(text);
});

test('progress is each whole line, as it looks, and never the tail of a very long one', async () => {
  const chunks = ['\x1b[32mZ\xc3', '\xbcrich\x1b[0m\rhalf of a sec', 'ret\n\x1b[0m\n', 'x'.repeat(30_000), 'y', 'z\n'];
  const { lines } = await read(chunks.map((chunk) => Buffer.from(chunk, 'latin1')));
  expect(lines).toEqual(['Zürich', 'half of a secret']);
});

test('a long output is read in slices, and no frame survives at their edges', async () => {
  const { text } = await read([Buffer.from('\x1b[1mframe\x1b[0m\r'.repeat(50_000)), Buffer.from('end\n')]);
  expect(text).toBe('end\n');
});

test('a box that is ticked again and again does not copy its words each time', async () => {
  const words = 'a'.repeat(400_000);
  const { text } = await read([Buffer.from(`[ ] ${words}${'\r[x]'.repeat(200_000)}\n`)]);
  expect(text).toBe(`[x] ${words}\n`);
});
