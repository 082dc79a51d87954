import { isUtf8 } from 'node:buffer';
import { basename, extname, join } from 'node:path';
import { z } from 'zod';
import { decodeText } from '../../common/decode.ts';
import { createQueue } from '../../common/queue.ts';
import { failure, success } from '../results.ts';
import type { ResultFile } from '../types.ts';
import { listInside, readInside, writeInside } from './folder.ts';
import { defineTool, folderOf } from './tool.ts';

const MAX_TREE_ENTRIES = 1000;
const SKIPPED_FOLDERS = new Set(['.git', 'node_modules', '.venv', '__pycache__']);

const MEDIA_TYPES: Record<string, string> = {
  '.png': 'image/png',
  '.jpg': 'image/jpeg',
  '.jpeg': 'image/jpeg',
  '.gif': 'image/gif',
  '.webp': 'image/webp',
  '.pdf': 'application/pdf',
};

const path = z.string().min(1).describe('A path in the working folder');

/** Models send several edits of one file at once, and each must see the one before. */
const fileOperations = createQueue();

export const read = defineTool({
  name: 'read',
  description: 'Read a text file, or look at an image.',
  input: {
    path,
    line: z.int().min(1).default(1).describe('The first line to return'),
    limit: z.int().min(1).optional().describe('How many lines to return'),
  },
  readOnly: true,
  async run({ path, line, limit = Infinity }, call) {
    const folder = await folderOf(call);
    const bytes = await fileOperations.run(folder, () => readInside(folder, path));
    const file = fileOf(path, bytes);
    if (file.mediaType.startsWith('image/')) return { ...success(`[Image ${file.name}]`), files: [file] };
    const text = decodeText(bytes);
    if (text.includes('\0')) return failure(`${path} is not text.`);
    const start = skipLines(text, 0, line - 1);
    if (start.offset === text.length && line > 1) return failure(`${path} ends at line ${start.lines}.`);
    return success(
      text.slice(start.offset, limit === Infinity ? undefined : skipLines(text, start.offset, limit).offset),
    );
  },
});

export const write = defineTool({
  name: 'write',
  description: 'Create a file, or replace all that it holds. Missing folders are created.',
  input: { path, content: z.string() },
  readOnly: false,
  async run({ path, content }, call) {
    const folder = await folderOf(call);
    await fileOperations.run(folder, () => writeInside(folder, path, content));
    return success(`Wrote ${Buffer.byteLength(content)} bytes to ${path}.`);
  },
});

export const edit = defineTool({
  name: 'edit',
  description: 'Replace one piece of text in a file. `before` must match exactly, and only once.',
  input: { path, before: z.string().min(1), after: z.string() },
  readOnly: false,
  async run({ path, before, after }, call) {
    const folder = await folderOf(call);
    return fileOperations.run(folder, async () => {
      const bytes = await readInside(folder, path);
      // The rest of the file must be written back byte for byte.
      if (!isUtf8(bytes)) return failure(`${path} is not UTF-8 text.`);
      const text = bytes.toString();
      const at = text.indexOf(before);
      if (at < 0) return failure(`${path} does not hold that text. Read the file, and copy the text exactly.`);
      if (text.includes(before, at + 1)) return failure(`${path} holds that text more than once. Include more lines.`);
      await writeInside(folder, path, text.slice(0, at) + after + text.slice(at + before.length));
      return success(`Edited ${path}.`);
    });
  },
});

export const tree = defineTool({
  name: 'tree',
  description: 'List a folder and the folders under it.',
  input: { path: path.default('.'), depth: z.int().min(0).default(2).describe('Levels to show, or 0 for all') },
  readOnly: true,
  async run({ path, depth }, call) {
    const folder = await folderOf(call);
    const lines: string[] = [];
    for await (const line of walk(folder, path, depth || Infinity, '')) {
      if (lines.length === MAX_TREE_ENTRIES)
        return success(`${lines.join('\n')}\n… and more. List a folder further down.`);
      lines.push(line);
    }
    return success(lines.join('\n') || 'The folder is empty.');
  },
});

export const shareFile = defineTool({
  name: 'share_file',
  description: 'Post a file to the thread. People see no file until it is shared.',
  input: { path },
  readOnly: true,
  async run({ path }, call) {
    const folder = await folderOf(call);
    const file = fileOf(path, await fileOperations.run(folder, () => readInside(folder, path)));
    if (file.bytes.length === 0) return failure(`${path} is empty, so it was not shared.`);
    const { uploadLimit = Infinity } = call.session;
    if (file.bytes.length > uploadLimit) {
      return failure(`${path} is over this chat's limit of ${uploadLimit / 2 ** 20} MiB, so it was not shared.`);
    }
    return { ...success(`Shared ${file.name}.`), files: [{ ...file, share: true }] };
  },
});

async function* walk(folder: string, path: string, depth: number, indent: string): AsyncGenerator<string> {
  const entries = await listInside(folder, path);
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    yield `${indent}${entry.name}${entry.isDirectory() ? '/' : ''}`;
    if (!entry.isDirectory() || depth === 1 || SKIPPED_FOLDERS.has(entry.name)) continue;
    yield* walk(folder, join(path, entry.name), depth - 1, `${indent}  `);
  }
}

function fileOf(path: string, bytes: Buffer): ResultFile {
  const fallback = isUtf8(bytes) ? 'text/plain' : 'application/octet-stream';
  return { name: basename(path), mediaType: MEDIA_TYPES[extname(path).toLowerCase()] ?? fallback, bytes };
}

/** Where `count` lines from `start` end, and how many of them there were. */
function skipLines(text: string, start: number, count: number): { offset: number; lines: number } {
  let [offset, lines] = [start, 0];
  for (; lines < count && offset < text.length; lines++) offset = text.indexOf('\n', offset) + 1 || text.length;
  return { offset, lines };
}
