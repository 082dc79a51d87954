import { z } from 'zod';
import { withDeadline } from '../../common/abort.ts';
import { failure, success } from '../results.ts';
import { isPublicAddress } from './addresses.ts';
import { download } from './download.ts';
import { readInside } from './folder.ts';
import { pdfText } from './pdf.ts';
import { readable, saved } from './scrape.ts';
import { type Builtin, defineTool, folderOf } from './tool.ts';

const DOWNLOAD_SECONDS = 60;

const webScrape = defineTool({
  name: 'web_scrape',
  description:
    'Fetch a public web page or API. `text` and `json` return it, and `binary` saves it in the working folder.',
  input: { url: z.string(), save_as: z.enum(['text', 'json', 'binary']).default('text') },
  // A URL can carry what the model has read to anyone, so smart_approve must ask.
  readOnly: false,
  openWorld: true,
  async run({ url, save_as }, call, context) {
    const ms = (call.extension.timeout ?? DOWNLOAD_SECONDS) * 1000;
    const page = await withDeadline(ms, [context.signal], (signal) => download(url, isPublicAddress, signal));
    if (save_as === 'binary') return saved(page, await folderOf(call));
    const result = await readable(page, context.signal);
    return save_as === 'json' && result.data === undefined ? failure('The response is not JSON.') : result;
  },
});

const pdfTool = defineTool({
  name: 'pdf_tool',
  description: 'Extract the text of a PDF in the working folder.',
  input: { path: z.string().min(1), operation: z.enum(['extract_text']).default('extract_text') },
  readOnly: true,
  async run({ path }, call, { signal }) {
    const text = await pdfText(await readInside(await folderOf(call), path), signal);
    return success(text || `${path} holds no text. It may be a scan.`);
  },
});

export const computerController: Builtin = { tools: [webScrape, pdfTool] };
