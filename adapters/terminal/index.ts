import { randomUUID } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { basename, join } from 'node:path';
import type { Writable } from 'node:stream';
import {
  type Adapter,
  type Card,
  ChatError,
  type Content,
  type InboundHandler,
  machineTimeZone,
} from '../../src/chat/port.ts';
import { type Conversation, createConversation } from './conversation.ts';
import type { Input } from './keyboard.ts';
import { createScreen, literal } from './screen.ts';

export interface TerminalOptions {
  /** Absent when nobody can be asked. */
  input?: Input;
  output: Writable & { isTTY?: boolean };
  /** Where files that tools return are saved. */
  downloads: string;
  /** Press Approve on every card that has it. */
  approveAll?: boolean;
  /** Of an earlier terminal's thread, to go on in. */
  thread?: string;
}

export interface Terminal extends Adapter, Conversation {}

const NOT_A_SCREEN = 'The output goes to a file or a pipe, which would keep it. Use a terminal.';

const unpaced = { everyMs: 0, perMinute: Infinity };

/** One person, one thread, for as long as the process runs. */
export function createTerminal({ input, output, downloads, approveAll = false, thread }: TerminalOptions): Terminal {
  const name = userInfo().username;
  const screen = createScreen(output);
  let inbound: InboundHandler;
  // In an earlier terminal's thread, no id may be one of its messages'.
  let posts = thread ? Date.now() : 0;
  const conversation = createConversation({
    user: `terminal:${name}`,
    place: { channel: 'local', thread: thread ?? randomUUID() },
    inbound: () => inbound,
    input,
    output,
    screen,
    approveAll,
  });

  async function draw(id: string, content: Content | null) {
    conversation.track(id, content && 'card' in content ? content.card : undefined);
    if (!content) return screen.card(id, { lines: [], calls: [] });
    if ('card' in content) return screen.card(id, content.card);
    if ('markdown' in content) return screen.text(id, content.markdown, !content.streamingTo);
    const path = join(downloads, `${conversation.place.thread.slice(0, 8)}-${id}-${basename(content.file.name)}`);
    await mkdir(downloads, { recursive: true });
    await writeFile(path, content.file.bytes);
    screen.line(`Saved ${literal(path)}`);
  }

  async function post(content: Content) {
    const reveal = 'card' in content && content.card.reveal;
    if (reveal && !output.isTTY) throw new ChatError('refused', NOT_A_SCREEN);
    const id = String(++posts);
    await draw(id, reveal ? { card: { lines: content.card.lines.slice(0, 1) } } : content);
    if (reveal) await conversation.click(reveal);
    return id;
  }

  return {
    ...conversation,
    platform: 'terminal',
    limits: {
      ...{ text: Infinity, card: Infinity, buttons: Infinity, field: Infinity, upload: Infinity },
      stream: unpaced,
      progress: unpaced,
    },
    listsCalls: true,
    format: literal,
    async start(given) {
      inbound = given;
    },
    ready: () => true,
    stop: async () => conversation.close(),
    open: (_channel, _title, card) => post({ card }).then(() => ({ ...conversation.place, private: true })),
    post: (_place, content) => post(content),
    edit: (_place, id, content) => draw(id, content),
    postPrivately: async (_where, _user, card: Card) => void (await post({ card })),
    identify: async () => ({ name, active: true, trusted: true, groups: [], timeZone: machineTimeZone() }),
    history: async () => [],
    download: ({ url }) => readFile(url),
  };
}
