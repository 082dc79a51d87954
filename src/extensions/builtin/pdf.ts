import { parseApart } from './parse-apart.ts';

const EXTRACT = `async ({ getDocumentProxy }, bytes) => {
  const pdf = await getDocumentProxy(bytes, { isEvalSupported: false, verbosity: 0 });
  const pages = [];
  // One at a time, since all at once would take several times the memory.
  for (let number = 1; number <= pdf.numPages; number++) {
    const page = await pdf.getPage(number);
    const { items } = await page.getTextContent();
    pages.push(items.map(({ str = '', hasEOL }) => str + (hasEOL ? '\\n' : '')).join(''));
    page.cleanup();
  }
  return pages.join('\\n\\n').trim();
}`;

/** The text of every page. It is empty for a scan. Throws if the file is no PDF, or needs a password. */
export function pdfText(bytes: Uint8Array, signal?: AbortSignal): Promise<string> {
  return parseApart('unpdf', EXTRACT, new Uint8Array(bytes), signal);
}
