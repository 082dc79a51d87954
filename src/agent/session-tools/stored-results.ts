import type { LocalExtension } from '../../extensions/index.ts';
import type { MoveContext } from '../context.ts';

const PAGE_CHARS = 2000;
const MAX_PAGE_CHARS = 12_000;
const MAX_MATCHES = 30;

/** Lets the model page and search what was too big to hand it whole. */
export function storedResults({ session, secrets }: MoveContext): LocalExtension {
  return {
    tools: [
      {
        name: 'read',
        description: 'Read or search a result or a file that was cut short.',
        inputSchema: {
          type: 'object',
          properties: {
            id: { type: 'string' },
            offset: { type: 'integer', minimum: 0, description: 'In characters.' },
            length: { type: 'integer', minimum: 1, maximum: MAX_PAGE_CHARS },
            search: { type: 'string', description: 'Plain text to find, in any letter case.' },
          },
          required: ['id'],
        },
        readOnly: true,
        threadOnly: true,
        async run(args) {
          const { id, offset = 0, length = PAGE_CHARS, search } = args as ReadRequest;
          const { stored } = session.state;
          if (!Object.hasOwn(stored, id)) return { outcome: 'error', text: `Nothing is stored under the id "${id}".` };
          const text = secrets.mask((await session.getBlob(stored[id] as string)).toString());
          return {
            outcome: 'ok',
            text: (search ? find(text, search, offset) : page(text, offset, length)).toWellFormed(),
          };
        },
      },
    ],
  };
}

type ReadRequest = { id: string; offset?: number; length?: number; search?: string };

function page(text: string, offset: number, length: number): string {
  const end = Math.min(offset + length, text.length);
  return `Characters ${Math.min(offset, end)} to ${end} of ${text.length}:\n${text.slice(offset, end)}`;
}

function find(text: string, search: string, offset: number): string {
  const [haystack, needle] = [text.toLowerCase(), search.toLowerCase()];
  const matches: string[] = [];
  let at = haystack.indexOf(needle, offset);
  while (at >= 0 && matches.length < MAX_MATCHES) {
    const before = text
      .slice(Math.max(0, at - 120), at)
      .split('\n')
      .at(-1);
    const after = text.slice(at, at + 240).split('\n')[0] || '\n';
    matches.push(`${at}: ${before}${after}`);
    at = haystack.indexOf(needle, at + after.length);
  }
  const more = at >= 0 ? `\nThere are more. Search again from offset ${at}.` : '';
  return matches.length > 0 ? `Matches, by offset:\n${matches.join('\n')}${more}` : 'No match.';
}
