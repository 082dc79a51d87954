import { basename } from 'node:path';
import { decodeText } from '../../common/decode.ts';
import { failure, success } from '../results.ts';
import { shortHash } from '../short-hash.ts';
import type { ToolResult } from '../types.ts';
import type { Download } from './download.ts';
import { writeInside } from './folder.ts';
import { parseApart } from './parse-apart.ts';
import { pdfText } from './pdf.ts';

const HTML_TO_TEXT = `({ convert }, { html, origin }) => convert(html, {
  wordwrap: false,
  limits: { maxDepth: 200 },
  selectors: [
    { selector: 'a', options: { baseUrl: origin, hideLinkHrefIfSameAsText: true } },
    { selector: 'table', format: 'dataTable' },
    ...['img', 'svg', 'script', 'style'].map((selector) => ({ selector, format: 'skip' })),
  ],
})`;

/** What a download says, as text that a model can read. */
export async function readable(page: Download, signal: AbortSignal): Promise<ToolResult> {
  const { url, contentType, bytes } = page;
  if (/^application\/pdf/i.test(contentType)) return success(await pdfText(bytes, signal));
  const text = decodeText(bytes, contentType);
  if (text.includes('\0')) return failure(`This is not text (${contentType}). Use save_as: binary.`);
  if (!/html/i.test(contentType)) return success(text);
  return success(await parseApart('html-to-text', HTML_TO_TEXT, { html: text, origin: url.origin }, signal));
}

export async function saved({ url, bytes }: Download, folder: string): Promise<ToolResult> {
  const name =
    basename(url.pathname)
      .replace(/[^\w.-]/g, '_')
      .slice(-100) || 'index';
  const path = `downloads/${shortHash(url.href).slice(0, 8)}-${name}`;
  await writeInside(folder, path, bytes);
  return success(`Saved ${bytes.length} bytes to ${path}.`, { path });
}
