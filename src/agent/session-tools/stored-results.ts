import { yieldIfBusy } from '../../common/event-loop.ts';
import type { Secrets } from '../../config/secrets/index.ts';
import type { LocalExtension } from '../../extensions/index.ts';
import type { Session } from '../../session/session.ts';
import type { MoveContext } from '../context.ts';

const PAGE_CHARS = 2000;
const MAX_PAGE_CHARS = 12_000;
const MAX_MATCHES = 30;
const SEARCH_CHARS = 2 ** 18;

const READ_ARGUMENTS = {
  type: 'object',
  properties: {
    id: { type: 'string' },
    offset: { type: 'integer', minimum: 0, description: 'In characters.' },
    length: { type: 'integer', minimum: 1, maximum: MAX_PAGE_CHARS },
    search: { type: 'string', description: 'Plain text to find, in any letter case.' },
  },
  required: ['id'],
};

/** Lets the model page and search what was too big to hand it whole. */
export function storedResults({ session, secrets }: MoveContext): LocalExtension {
  return {
    tools: [
      {
        name: 'read',
        description: 'Read or search a result or a file that was cut short.',
        inputSchema: READ_ARGUMENTS,
        readOnly: true,
        threadOnly: true,
        async run(args) {
          const { id, offset = 0, length = PAGE_CHARS, search } = args as ReadRequest;
          const { stored } = session.state;
          if (!Object.hasOwn(stored, id)) return { outcome: 'error', text: `Nothing is stored under the id "${id}".` };
          const text = await textOf(session, secrets, stored[id] as string);
          const found = search ? await find(text, search, offset) : page(text, offset, length);
          return { outcome: 'ok', text: found.toWellFormed() };
        },
      },
    ],
  };
}

type ReadRequest = { id: string; offset?: number; length?: number; search?: string };

/** Reads that are under way, by blob. A model often asks for several pages at once. */
const reading = new Map<string, Promise<string>>();

function textOf(session: Session, secrets: Secrets, blob: string): Promise<string> {
  const read = async () => {
    const bytes = await session.getBlob(blob);
    await yieldIfBusy();
    // A step's result is stored unmasked, and a search that matched would give a secret away.
    return secrets.maskLong(bytes.toString());
  };
  if (!reading.has(blob))
    reading.set(
      blob,
      read().finally(() => reading.delete(blob)),
    );
  return reading.get(blob) as Promise<string>;
}

function page(text: string, offset: number, length: number): string {
  const end = Math.min(offset + length, text.length);
  const start = Math.min(offset, end);
  return `Characters ${start} to ${end} of ${text.length}:\n${text.slice(start, end)}`;
}

async function find(text: string, search: string, offset: number): Promise<string> {
  const matches: string[] = [];
  let at = await indexOf(text, search, offset);
  while (at >= 0 && matches.length < MAX_MATCHES) {
    const before = text
      .slice(Math.max(0, at - 120), at)
      .split('\n')
      .at(-1) as string;
    const after = text.slice(at, at + 240).split('\n')[0] || '\n';
    matches.push(`${at}: ${text.slice(at - before.length, at + after.length)}`);
    at = await indexOf(text, search, at + after.length);
  }
  const more = at >= 0 ? `\nThere are more. Search again from offset ${at}.` : '';
  return matches.length > 0 ? `Matches, by offset:\n${matches.join('\n')}${more}` : 'No match.';
}

async function indexOf(text: string, search: string, from: number): Promise<number> {
  // İ is the one letter whose lower case is longer, which would shift every offset after it.
  const lower = (part: string) => part.replaceAll('İ', 'i').toLowerCase();
  for (let start = from; start < text.length; start += SEARCH_CHARS) {
    await yieldIfBusy();
    const found = lower(text.slice(start, start + SEARCH_CHARS + search.length)).indexOf(lower(search));
    if (found >= 0) return start + found;
  }
  return -1;
}
