import { isDeepStrictEqual } from 'node:util';
import { backoff } from '../../common/backoff.ts';
import type { Clock } from '../../common/clock.ts';
import { isProgramFault } from '../../config/errors.ts';
import type { PresenterDeps } from '../../runtime/bridge.ts';
import type { FileRef } from '../../session/events.ts';
import { sha256 } from '../../session/session.ts';
import {
  type Adapter,
  type Card,
  ChatError,
  type Content,
  type Place,
  type Principal,
  type ThreadActivity,
  type Where,
} from '../port.ts';
import type { Priority, RateLimiter } from './rate-limiter.ts';

/** Past this, one message that cannot be drawn no longer holds back the rest. */
const HOLDS_BACK_MS = 30 * 60_000;
const GIVE_UP_MS = 24 * 60 * 60_000;

export type Upload = FileRef | { name: string; text: string };

export type View =
  | { card: Card }
  | Extract<Content, { markdown: string }>
  | { upload: Upload }
  | { activity: ThreadActivity }
  | { whisper: Card; to: Principal; where?: Where }
  /** A direct message, which ends with a link to `about` or to the thread. `link` serves if the platform gives none. */
  | { direct: Card; to: Principal; about?: Place; link?: string };

export type TextForm = 'markdown' | 'plain' | 'file' | 'cards' | 'private';

/** One message, as it should look. Plain data, stored with the thread. */
export interface Item {
  key: string;
  /** `null` removes it. */
  view: View | null;
  /** It may change again, so its message is remembered. */
  open?: boolean;
  /** Set when this change can wait. */
  pace?: Priority;
  /** It is not in the session's thread but in this channel: as the item `under`, or in the thread beneath that. */
  elsewhere?: { channel: string; under: string; title?: string };
  /** Who gets its text in private, if the thread will not take it: the one whose run drew it. */
  reader?: Principal;
  /** Set on a stand-in for a message that was refused: the forms that its text is tried in next. */
  laterForms?: TextForm[];
  /** Set on what must be on show before a card takes votes, and on its stand-ins. */
  needed?: string;
  /** The `needed` of the file that holds the rest of this card. */
  file?: string;
  /** The platform does not show `view` yet. */
  dirty: boolean;
  message?: string;
  /** Raised when someone deletes the message and it is posted anew. */
  reposts?: number;
  /** A direct message that may have arrived. It cannot be found, so it is not sent again. */
  begun?: boolean;
  /** A post that may have arrived. It is stored before it is sent, and tried again as it was, so that it can be found. */
  sent?: { view: View; after?: string };
}

/** What is stored of an outbox. */
export interface OutboxState {
  items: Item[];
  /** The message that was posted last. */
  last?: string;
  /** The `needed` of each item that could be shown in no form. */
  lost?: string[];
}

/** What became of a message that could not be drawn. */
export type FailureOutcome = 'retried' | 'abandoned';

export type ItemOptions = Pick<Item, 'open' | 'pace' | 'elsewhere' | 'needed' | 'message'>;

interface Attempts {
  failures: number;
  failingSince?: number;
  notBefore: number;
  drawnAt: number;
  /** It may have been posted already: by a try that seemed to fail, or by a worker that died. */
  unsure: boolean;
}

export interface OutboxOptions {
  adapter: Adapter;
  clock: Clock;
  deps: PresenterDeps;
  rateLimiter: RateLimiter;
  stored: OutboxState;
  /** Whether the owner of an item has dealt with an error in drawing it, so that it need not be tried again as it is. */
  onError(item: Item, error: unknown, failures: number): boolean;
  /** The last chance to change an item before it is drawn. */
  onDue?(): void;
  onDrawn(key: string, view: View | null): void;
  /** See `Item.reader`. */
  currentReader?(): Principal | undefined;
  /** Whether no earlier worker can have posted what is now first set under this key. */
  isNew?(key: string): boolean;
  report(item: Item, error: unknown, outcome: FailureOutcome): void;
}

export interface Outbox {
  items: Item[];
  get(key: string): Item | undefined;
  set(key: string, view: View | null, options?: ItemOptions): void;
  /** Whether it has been posted, and another message after it. */
  isBuried(item: Item): boolean;
  /** Edits each message that may still change, whatever it is thought to show. */
  redrawOpen(): void;
  /** Posts these in the place of an item that was refused, before anything that waited behind it. */
  standIn(item: Item, standIns: (Partial<Item> & { view: View })[]): void;
  /** How far it has come with what is `needed` under this name. */
  progressOf(needed: string): 'shown' | 'coming' | 'failing' | 'lost';
  start(): void;
  idle(): boolean;
  stop(): Promise<void>;
}

const isMessage = (view: View | null): view is View =>
  view !== null && !('whisper' in view || 'direct' in view || 'activity' in view);

/** A stream that is in doubt goes on as a plain message. */
const withoutStreaming = (view: View): View => ('streamingTo' in view ? { markdown: view.markdown } : view);

const asRefusal = (cause: unknown) =>
  Object.assign(new ChatError('refused', 'Skein failed to draw it, and its log says why.'), { cause });

/** Makes the platform show a list of items: posts in order, edits at any time, and each again until it holds. */
export function createOutbox({
  adapter,
  clock,
  deps,
  rateLimiter,
  stored,
  onError,
  onDue,
  onDrawn,
  currentReader,
  isNew,
  report,
}: OutboxOptions): Outbox {
  const { items } = stored;
  const attempts = new WeakMap<Item, Attempts>();
  const get = (key: string) => items.find((item) => item.key === key);
  let started = false;
  let drawing: Promise<void> | undefined;
  let cancelTimer = () => {};

  function attemptsOf(item: Item): Attempts {
    if (!attempts.has(item)) attempts.set(item, { failures: 0, notBefore: 0, drawnAt: 0, unsure: deps.recovered });
    return attempts.get(item) as Attempts;
  }

  function set(key: string, view: View | null, { open, pace, elsewhere, needed, message }: ItemOptions = {}) {
    let item = get(key);
    if (!item) {
      item = { key, view: null, dirty: false, reader: currentReader?.(), message };
      items.push(item);
      if (isNew?.(key)) attemptsOf(item).unsure = false;
    }
    item.dirty ||= !isDeepStrictEqual(item.view, view);
    Object.assign(item, { view, open, elsewhere, pace, needed });
    if (needed) stored.lost = stored.lost?.filter((one) => one !== needed);
    if (!item.dirty && !open) items.splice(items.indexOf(item), 1);
    // After the caller's other changes, so that a burst of them is drawn once.
    queueMicrotask(drawNext);
  }

  function redrawOpen() {
    for (const item of items) item.dirty ||= Boolean(item.open && item.message && item.view && 'card' in item.view);
  }

  /** The first item that can be drawn now, or else how long until one can. */
  function next(now: number): Item | number {
    const holdsBack = (item: Item) => now - (attemptsOf(item).failingSince ?? now) < HOLDS_BACK_MS;
    // Nothing passes a post that is in doubt, so that it is found at the end of the thread.
    const doubtful = items.find((item) => item.sent && !item.elsewhere && holdsBack(item));
    let postWaits = Boolean(doubtful);
    let wait = Infinity;
    for (const item of items.filter(({ dirty }) => dirty)) {
      const isPost = !item.message && isMessage(item.view) && !item.elsewhere;
      const root = item.elsewhere && get(item.elsewhere.under);
      const needsRoot = root && root !== item && root.dirty && !root.message;
      if (needsRoot || (isPost && postWaits && item !== doubtful)) continue;
      const pace = item === doubtful ? undefined : item.pace;
      const { notBefore, drawnAt } = attemptsOf(item);
      let delay = notBefore - now;
      if (delay <= 0 && pace) delay = rateLimiter.delay(pace, now, item.message ? drawnAt : undefined);
      if (delay <= 0) return item;
      wait = Math.min(wait, delay);
      // A paced post, such as progress, may be overtaken. Any other keeps later posts behind it.
      postWaits ||= isPost && !pace && holdsBack(item);
    }
    return wait;
  }

  function drawNext() {
    if (!started || drawing) return;
    cancelTimer();
    const item = next(clock.now());
    if (typeof item === 'number') {
      if (item === Infinity) deps.changed();
      else cancelTimer = clock.after(item, drawNext);
      return;
    }
    onDue?.();
    drawing = draw(item).finally(() => {
      drawing = undefined;
      if (item.needed || items.some(({ needed }) => needed)) deps.changed();
      drawNext();
    });
  }

  async function draw(item: Item) {
    const tried = attemptsOf(item);
    const inDoubt = item.sent;
    const view = inDoubt?.view ?? item.view;
    const isPost = !item.message && isMessage(view);
    const isFirstTry = isPost && !inDoubt;
    if (isFirstTry) item.sent = { view: withoutStreaming(view), after: stored.last };
    try {
      // A save confirms the lease too. People still get their answers while the store takes no writes.
      await (isFirstTry ? deps.save().catch(deps.confirm) : deps.confirm());
      await send(item, view, tried.unsure);
    } catch (thrown) {
      const error = isProgramFault(thrown) ? asRefusal(thrown) : thrown;
      // A rate limit says nothing of an earlier try.
      if (error instanceof ChatError && !(inDoubt && error.kind === 'busy')) item.sent = undefined;
      return fail(item, error, tried);
    }
    item.sent = undefined;
    Object.assign(tried, { failures: 0, failingSince: undefined, unsure: false, drawnAt: clock.now() });
    if (isDeepStrictEqual(item.view, view)) finish(item);
    onDrawn(item.key, view);
    // Once it is edited, it could no longer be found by what was sent. The end of the worker saves the rest.
    if (item.begun || (isPost && items.includes(item))) await deps.save().catch(() => {});
  }

  function finish(item: Item) {
    Object.assign(item, { dirty: false, sent: undefined });
    if (!item.open && items.includes(item)) items.splice(items.indexOf(item), 1);
  }

  async function send(item: Item, view: View | null, unsure: boolean) {
    const { channel, thread } = item.elsewhere
      ? { channel: item.elsewhere.channel, thread: get(item.elsewhere.under)?.message }
      : deps.thread;
    const key = sha256(`${deps.thread.id} ${item.key} ${item.reposts ?? 0}`).slice(0, 24);
    const idempotency = { key, unsure, after: item.sent?.after };
    if (view && 'whisper' in view) {
      return adapter.postPrivately(view.where ?? { channel, thread }, view.to, view.whisper);
    }
    if (view && 'direct' in view) return sendDirect(item, view, view.about ?? { channel, thread: thread ?? '' });
    if (!thread && item.elsewhere && view && 'card' in view) {
      item.message = (await adapter.open(channel, item.elsewhere.title ?? 'Approval', view.card, idempotency)).thread;
      return;
    }
    // A slash command that needed no thread is answered in private, and has nowhere to say more.
    if (!thread) return;
    if (view && 'activity' in view) return adapter.signal?.({ channel, thread }, view.activity);
    const content = view && ('upload' in view ? await toFile(view.upload) : view);
    if (item.message) {
      await adapter.edit({ channel, thread }, item.message, content);
      if (!content) item.message = undefined;
    } else if (content) {
      rateLimiter.posted(channel, clock.now(), deps.thread.id);
      item.message = await adapter.post({ channel, thread }, content, idempotency);
      stored.last = item.message;
    }
  }

  async function sendDirect(item: Item, view: Extract<View, { direct: Card }>, about: Place) {
    if (item.begun) throw new ChatError('refused', 'It may not have arrived.');
    const link = (await adapter.permalink?.(about).catch(() => undefined)) ?? view.link;
    const card = { lines: [...view.direct.lines, ...(link ? [[{ link, label: 'Open the request' }]] : [])] };
    item.begun = true;
    let isSent = false;
    try {
      await deps.save();
      isSent = true;
      await (adapter.openDirect ? adapter.openDirect(view.to, card) : adapter.postPrivately(about, view.to, card));
    } catch (error) {
      item.begun = isSent && !(error instanceof ChatError);
      throw error;
    }
  }

  async function toFile(upload: Upload): Promise<Content> {
    const bytes = 'text' in upload ? Buffer.from(upload.text) : await deps.getBlob(upload.blob);
    if (bytes.length > adapter.limits.upload) throw new ChatError('refused', 'It is too big for this platform.');
    return { file: { name: upload.name, bytes } };
  }

  function fail(item: Item, error: unknown, tried: Attempts) {
    const now = clock.now();
    const { kind = 'unknown', retryAfterMs = 0 } = error instanceof ChatError ? error : {};
    if (kind === 'busy' && item.pace !== 'stream') rateLimiter.limited(now, retryAfterMs);
    tried.failures++;
    tried.failingSince ??= now;
    tried.unsure ||= kind === 'unknown';
    if (onError(item, error, tried.failures)) return report(item, error, 'retried');
    if (kind === 'gone' && item.open) {
      Object.assign(item, { message: undefined, reposts: (item.reposts ?? 0) + 1 });
    } else if (kind === 'gone' || kind === 'refused' || now - tried.failingSince >= GIVE_UP_MS) {
      const hasStandIn = items.some(
        (other) => other.needed === item.needed && other.key.startsWith(`for ${item.key} `),
      );
      if (item.needed && !hasStandIn) stored.lost = [...(stored.lost ?? []), item.needed];
      finish(item);
      return report(item, error, 'abandoned');
    } else {
      tried.notBefore = now + (retryAfterMs || backoff(tried.failures, 30_000));
    }
    report(item, error, 'retried');
  }

  return {
    redrawOpen,
    items,
    get,
    set,
    isBuried: ({ message }) => Boolean(message) && message !== stored.last,
    standIn(item, standIns) {
      const added = standIns.map((one, index) => ({
        key: `for ${item.key} ${index}`,
        dirty: true,
        reader: item.reader,
        ...one,
      }));
      items.splice(items.indexOf(item) + 1, 0, ...added);
    },
    progressOf(needed) {
      if (stored.lost?.includes(needed)) return 'lost';
      if (!items.some((item) => item.needed === needed)) return 'shown';
      return items.some((item) => item.dirty && isMessage(item.view) && attemptsOf(item).failures > 0)
        ? 'failing'
        : 'coming';
    },
    start() {
      started = true;
      drawNext();
    },
    idle: () => !drawing && !items.some(({ dirty }) => dirty),
    async stop() {
      started = false;
      cancelTimer();
      await drawing;
    },
  };
}
