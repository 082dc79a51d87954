import { clip } from '../../common/text.ts';
import { paginate } from '../cards/text.ts';
import type { ChatContext } from '../context.ts';
import { type Adapter, ChatError, type Principal } from '../port.ts';
import type { Item, Outbox, View } from './outbox.ts';
import { codeBlock, split } from './split.ts';

// An answer that is whole by then is one post.
const STREAM_AFTER_MS = 250;
const STREAM_AFTER_CHARS = 160;
const STREAM_ANYWAY_MS = 1500;

/** Past this, an answer is its opening and a file. */
const LONG_ANSWER_CHARS = 20_000;
const OPENING_CHARS = 1500;

/** How long the end of an answer waits on a stream in trouble before it goes on in a new message. */
const MAX_STREAM_WAIT_MS = 3000;
const MAX_STREAM_FAILURES = 3;

export const ANSWER = 'answer';

/** The text of one model turn, on its way into one or more messages. */
export interface AnswerWriter {
  key: string;
  add(delta: string): void;
  finish(text: string): void;
  /** The model turn will not finish. What people have seen of it stays. */
  abandon(): void;
  onDrawn(key: string, view: View | null): void;
  onError(item: Item, error: unknown, failures: number): boolean;
}

export function createAnswerWriter(
  key: string,
  to: Principal | undefined,
  outbox: Outbox,
  { adapter, secrets, clock, log }: ChatContext,
): AnswerWriter {
  const startedAt = clock.now();
  const breaks: number[] = [];
  const ends = new WeakMap<View, number>();
  const pieces = () => outbox.items.filter((item) => item.key.startsWith(`${key}.`));
  let streamed = '';
  let final: string | undefined;
  let shown = 0;
  let isUnreadable = false;
  // A stream needs someone to stream to.
  let canStream = to !== undefined;
  let cancelTick: (() => void) | undefined;
  // Pieces that are drawn for good. Their items are gone, and setting them again would post them again.
  const closed = new Set<string>();

  /** Text that cannot be read as Markdown is shown as it is written, once it is whole. */
  function layOut() {
    try {
      if (!isUnreadable) setPieces();
    } catch (error) {
      log.warn({ err: error }, 'could not lay out an answer');
      isUnreadable = true;
    }
    if (!isUnreadable || final === undefined) return;
    for (const item of pieces()) outbox.set(item.key, null);
    for (const [page, card] of paginate([{ block: final }], adapter.limits.card).entries())
      outbox.set(`${key} page ${page}`, { card });
  }

  function setPieces() {
    const live = final === undefined;
    const text = final ?? secrets.mask(secrets.safePrefix(streamed.slice(0, LONG_ANSWER_CHARS)));
    const options = {
      limit: adapter.limits.text,
      blocks: adapter.limits.blocks,
      format: adapter.format,
      hasLinearFormat: adapter.hasLinearFormat,
      breaks,
      shown,
    };
    const parts = split(text, options).filter(({ start, end }) => text.slice(start, end).trim());
    for (const [index, { markdown, growing, end }] of parts.entries()) {
      const grows = live && index === parts.length - 1 && !breaks.includes(end);
      if (closed.has(`${key}.${index}`) || (grows && !canStream)) continue;
      const view = grows
        ? { markdown: adapter.format(growing), streamingTo: to }
        : { markdown: adapter.format(markdown) };
      outbox.set(`${key}.${index}`, view, { open: live, pace: grows ? 'stream' : undefined });
      const item = outbox.get(`${key}.${index}`);
      if (item?.view) ends.set(item.view, end);
      else closed.add(`${key}.${index}`);
      if (live && !grows && !breaks.includes(end)) breaks.push(end);
    }
    if (!live)
      for (const item of pieces())
        if (Number(item.key.slice(key.length + 1)) >= parts.length) outbox.set(item.key, null);
  }

  function tick() {
    cancelTick = undefined;
    if (shown > 0 || streamed.length >= STREAM_AFTER_CHARS || clock.now() - startedAt >= STREAM_ANYWAY_MS) layOut();
    else cancelTick = clock.after(STREAM_AFTER_MS, tick);
  }

  function finish(text: string) {
    cancelTick?.();
    final = secrets.mask(text);
    const whole = final;
    const isLong = whole.length > LONG_ANSWER_CHARS && adapter.limits.text < Infinity;
    if (isLong) {
      final = `${openingOf(whole, adapter.format)}\n\n… The whole answer is in answer.md.`;
      breaks.length = shown = 0;
    }
    layOut();
    if (isLong) outbox.set(`${key} file`, { upload: { name: 'answer.md', text: whole } });
  }

  function onError(item: Item, error: unknown, failures: number): boolean {
    const { kind, retryAfterMs = 0 } = error instanceof ChatError ? error : ({} as Partial<ChatError>);
    if (!item.key.startsWith(`${key}.`) || !item.view) return false;
    if (!item.message) {
      // A stream that cannot start is not missed: the answer is posted when it is whole.
      if (item.sent || !('streamingTo' in item.view || kind === 'sealed')) return false;
      canStream = false;
      if ('streamingTo' in item.view) outbox.set(item.key, null);
      return true;
    }
    const givenUp = kind === 'sealed' || retryAfterMs > MAX_STREAM_WAIT_MS || failures >= MAX_STREAM_FAILURES;
    if (!givenUp || shown === 0 || breaks.at(-1) === shown) return kind === 'sealed';
    // The message keeps what it was last confirmed to hold, and the rest goes on in a new one.
    breaks.splice(0, Infinity, ...breaks.filter((offset) => offset < shown), shown);
    layOut();
    return kind === 'sealed';
  }

  return {
    key,
    add(delta) {
      if (streamed.length < LONG_ANSWER_CHARS) streamed += delta;
      if (final === undefined) cancelTick ??= clock.after(STREAM_AFTER_MS, tick);
    },
    finish,
    abandon: () =>
      final === undefined &&
      finish(shown > 0 ? `${secrets.safePrefix(streamed.slice(0, LONG_ANSWER_CHARS - 1))}…` : ''),
    onDrawn(drawn, view) {
      const end = view && ends.get(view);
      if (!end) return;
      if ('streamingTo' in view) shown = end;
      else if (!outbox.get(drawn)) closed.add(drawn);
    },
    onError,
  };
}

function openingOf(text: string, format: Adapter['format']): string {
  try {
    return split(text.slice(0, 2 * OPENING_CHARS), { limit: OPENING_CHARS, format })[0]?.markdown.trimEnd() ?? '';
  } catch {
    return codeBlock(clip(text, OPENING_CHARS));
  }
}
