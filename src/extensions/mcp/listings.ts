// A server is asked for its tools often, and nearly always says what it said before. Parsing and checking a thousand tools
// costs more than the rest of a turn, so a page whose text is the same as last time is not read again.
import { randomUUID } from 'node:crypto';
import type { Tool } from '@modelcontextprotocol/client';
import { shortHash } from '../short-hash.ts';
import { readMessage } from './incoming.ts';

const ID_FIRST = /^\s*\{\s*(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?"id"\s*:\s*(\d+)\s*,/;
const ID_LAST = /,\s*"id"\s*:\s*(\d+)\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}\s*$/;
const ID_CHARS = 100;
const MARK = randomUUID();

interface Page {
  /** The answer's text, without its id. */
  text: string;
  /** The result with one made-up tool for all its own. The SDK joins the pages, and that tool marks where this one ends. */
  short: { tools: [Tool] };
  /** As the SDK let them through. */
  tools?: Tool[];
}

export type Listings = ReturnType<typeof createListings>;

/** Belongs to one transport, which reads each message through it. */
export function createListings() {
  let known: Page[] = [];
  /** The pages of the listing under way, by the names of their marks. */
  let arriving: Map<string, Page> | undefined;

  function read(json: string): unknown {
    if (!arriving) return readMessage(json);
    const answer = withoutId(json);
    const same = answer.id !== undefined && known.find(({ text }) => text === answer.text);
    if (same) {
      arriving.set(same.short.tools[0].name, same);
      return { jsonrpc: '2.0', id: answer.id, result: structuredClone(same.short) };
    }
    const message = readMessage(json) as { result?: { tools?: Tool[] } } | undefined;
    if (!message?.result?.tools) return message;
    // The SDK stops at a page that repeats the one before it, so equal tools need equal marks.
    const name = `${MARK} ${shortHash(JSON.stringify(message.result.tools))}`;
    const mark: Tool = { name, inputSchema: { type: 'object' } };
    arriving.set(name, { text: answer.text, short: { ...message.result, tools: [mark] } });
    message.result.tools.push(mark);
    return message;
  }

  /** The tools that `ask` gets from the SDK. Those of an unchanged page are the same objects as before. One at a time. */
  async function list(ask: () => Promise<Tool[]>): Promise<Tool[]> {
    const pages = new Map<string, Page>();
    arriving = pages;
    const given = await ask().finally(() => {
      arriving = undefined;
    });
    const parts: Tool[][] = [];
    let unmarked: Tool[] = [];
    for (const tool of given) {
      const page = pages.get(tool.name);
      if (!page) {
        unmarked.push(tool);
        continue;
      }
      page.tools ??= unmarked;
      parts.push(page.tools);
      unmarked = [];
    }
    known = [...pages.values()].filter(({ tools }) => tools);
    return [...parts, unmarked].flat();
  }

  return { read, list };
}

/** The id is taken out only at one end of the message, where it is sure to be the message's own. */
function withoutId(json: string): { id?: number; text: string } {
  const first = ID_FIRST.exec(json.slice(0, ID_CHARS));
  if (first) return { id: Number(first[1]), text: json.slice(first[0].length) };
  const last = ID_LAST.exec(json.slice(-ID_CHARS));
  return last ? { id: Number(last[1]), text: json.slice(0, -last[0].length) } : { text: json };
}
