import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { isPublicAddress } from '../../src/extensions/builtin/addresses.ts';
import { download } from '../../src/extensions/builtin/download.ts';
import { readable, saved } from '../../src/extensions/builtin/scrape.ts';
import { pdfText, readInside } from '../../src/extensions/index.ts';
import { PDF } from '../support/samples.ts';
import { listen } from '../support/servers/index.ts';
import { startHost } from './harness.ts';

const controller = { type: 'builtin', name: 'computercontroller' };
const { signal } = new AbortController();
const anywhere = () => true;

test('tells public addresses from the rest', () => {
  const open = ['1.1.1.1', '172.32.0.1', '100.128.0.1', '2606:4700::1111'];
  const closed = [
    ...[
      '0.0.0.0',
      '10.1.2.3',
      '100.64.0.1',
      '127.0.0.1',
      '169.254.1.1',
      '172.31.0.1',
      '192.168.1.1',
      '255.255.255.255',
    ],
    ...[
      '::',
      '::1',
      '::ffff:127.0.0.1',
      '::ffff:a00:1',
      '64:ff9b::a00:1',
      '2002:a00:1::',
      'fd00::1',
      'fe80::1',
      'name',
      '',
    ],
  ];
  expect([...open, ...closed].filter(isPublicAddress)).toEqual(open);
});

describe('web_scrape', () => {
  test('refuses loopback however it is spelt, before any request', async () => {
    const server = await listen((_request, response) => response.end('private'));
    const { run } = await startHost().open([controller]);
    for (const host of ['127.0.0.1', 'localhost', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]']) {
      const result = await run('web_scrape', { url: server.url.replace('127.0.0.1', host) });
      expect(result).toEqual({ outcome: 'error', text: expect.stringContaining('not a public address') });
    }
    expect((await run('web_scrape', { url: 'file:///notes.txt' })).text).toContain('not an http or https URL');
    expect(server.requests).toEqual([]);
  });

  test('checks the target of a redirect too', async () => {
    const inner = await listen((_request, response) => response.end('private'));
    const outer = await listen((_request, response) => response.writeHead(302, { location: inner.url }).end());
    const firstHopOnly = () => outer.requests.length === 0;
    await expect(download(outer.url, firstHopOnly, signal)).rejects.toThrow('not a public address');
    expect(inner.requests).toEqual([]);
    expect(String((await download(outer.url.replace('127.0.0.1', 'localhost'), anywhere, signal)).bytes)).toBe(
      'private',
    );
  });

  test('gives up on loops, errors and bodies that unpack too large', async () => {
    const { url } = await listen(({ url }, response) => {
      if (url === '/loop') response.writeHead(302, { location: '/loop' }).end();
      else if (url === '/big')
        response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(Buffer.alloc(11e6)));
      else response.writeHead(404).end();
    });
    await expect(download(`${url}/loop`, anywhere, signal)).rejects.toThrow('5 redirects');
    await expect(download(`${url}/big`, anywhere, signal)).rejects.toThrow('10 MB');
    await expect(download(url, anywhere, signal)).rejects.toThrow('HTTP 404');
  });

  test('turns a page into text with its links, or saves it', async () => {
    const html = Buffer.from('<script>track()</script><p>Caf\xe9 &amp; <a href="/menu">menu</a></p>', 'latin1');
    const { url } = await listen((_request, response) =>
      response.writeHead(200, { 'content-type': 'text/html; charset=latin1' }).end(html),
    );
    const page = await download(`${url}/a.html`, anywhere, signal);
    expect((await readable(page, signal)).text).toBe(`Café & menu [${url}/menu]`);
    const { dir } = startHost();
    const { path } = (await saved(page, dir)).data as { path: string };
    expect(await readInside(dir, path)).toEqual(html);
  });
});

describe('PDFs', () => {
  test('pdf_tool reads one from the session’s folder', async () => {
    const { run } = await startHost().open([controller, { type: 'builtin', name: 'developer' }]);
    await run('write', { path: 'plan.pdf', content: PDF });
    expect(await run('pdf_tool', { path: 'plan.pdf', operation: 'extract_text' })).toEqual({
      outcome: 'ok',
      text: 'Quarterly plan',
    });
    expect((await run('pdf_tool', { path: '../plan.pdf' })).text).toContain('outside the working folder');
  });

  test('pdfText leaves its input whole, and refuses what is no PDF', async () => {
    const bytes = Buffer.from(PDF);
    expect(await pdfText(bytes)).toBe('Quarterly plan');
    expect(String(bytes)).toBe(PDF);
    await expect(pdfText(Buffer.from('plain text'))).rejects.toThrow(/^Invalid PDF structure.$/);
  });
});
