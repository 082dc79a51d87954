// What an adapter can do, and how it says that it could not.

import type { Email } from '../../recipes/index.ts';
import type { Card, Content, Place, Principal, Where } from './content.ts';
import type { Attachment, InboundHandler, Post } from './inbound.ts';

export interface Identity {
  name: string;
  /** False once their account is closed, or they have left. */
  active: boolean;
  /** Whether the platform's default lets this person use Skein here, for when skein.yaml has no `access`. */
  trusted: boolean;
  /** Those of the asked-for groups that they are in. */
  groups: Principal[];
  /** An IANA name, on a platform that knows it. */
  timeZone?: string;
  /** On a platform that can tell it. */
  email?: Email;
  /** The platform tells Skein nobody's address, so they may well have one. */
  isEmailHidden?: boolean;
}

export interface EditRate {
  /** The least time between two edits of one message. */
  everyMs: number;
  /** The most such edits in a minute, over all threads. */
  perMinute: number;
}

export interface PlatformLimits {
  /** Characters of formatted Markdown in one message. */
  text: number;
  /** Paragraphs, headings, tables and their like in one message, where the platform counts them. */
  blocks?: number;
  /** Characters in all the lines of one card. */
  card: number;
  /** Buttons on one card. */
  buttons: number;
  /** Characters in one field of a form. */
  field: number;
  /** Bytes in one uploaded file. */
  upload: number;
  /** Posts a minute in one channel, where its threads share a limit. */
  channelPosts?: number;
  stream: EditRate;
  progress: EditRate;
}

export type ThreadActivity = 'working' | 'waiting' | 'idle';

export interface Adapter {
  platform: string;
  limits: PlatformLimits;
  /** It cannot edit a message, and draws a status from `Card.calls`. */
  listsCalls?: boolean;
  /**
   * Makes Markdown fit for the platform, and unable to notify anyone. For text that ends in white space, the result
   * must start the result for any longer text, on a platform whose streams can only append.
   */
  format(markdown: string): string;
  /** `format` runs no Markdown lexer, and so needs no time limit. */
  hasLinearFormat?: boolean;
  /** Resolves once started, and from then on reconnects by itself. Rejects with an InputError for a wrong set-up. */
  start(inbound: InboundHandler): Promise<void>;
  /** Whether the platform can reach us now. */
  ready(): boolean;
  stop(): Promise<void>;
  /** Posts a card in a channel, and starts a thread under it. `link` opens that thread. */
  open(
    channel: string,
    title: string,
    card: Card,
    idempotency: Idempotency,
  ): Promise<Place & { private: boolean; link?: string }>;
  /** Whether a thread is closed to some who can read its channel, on a platform that has such threads. */
  isPrivateThread?(thread: string): Promise<boolean>;
  /** Returns the message's id. */
  post(place: Place, content: Content, idempotency: Idempotency): Promise<string>;
  /** `null` removes the message. The card that `open` posted has the id of its thread. */
  edit(place: Place, message: string, content: Content | null): Promise<void>;
  /** Sets the platform's own sign of an agent at work, on a platform that has one. It may do nothing. */
  signal?(place: Place, activity: ThreadActivity): Promise<void>;
  /** A URL that opens the thread, on a platform that has them. */
  permalink?(place: Place): Promise<string | undefined>;
  /** Posts a card as a direct message, and returns the thread that goes on from it. */
  openDirect?(user: Principal, card: Card): Promise<Place>;
  /** Shows a card to one person alone. */
  postPrivately(where: Where, user: Principal, card: Card): Promise<void>;
  /** Unless `fresh`, a profile may be minutes old, and a group's members 30 s. Rejects when the platform cannot say. */
  identify(user: Principal, where: Where, groups: Principal[], fresh?: boolean): Promise<Identity>;
  /** Whoever has confirmed this e-mail address, on a platform that can tell. */
  findByEmail?(address: string): Promise<Principal | undefined>;
  /** The people in one of its own groups, on a platform that can list them. */
  membersOf?(group: Principal): Promise<Principal[]>;
  /** The name behind a `Mention.text`, on a platform whose messages carry only ids. */
  nameOf?(mention: string): Promise<string | undefined>;
  /** The thread's first message and the latest, or the latest before `before`, oldest first, at most `limit` in all. */
  history(place: Place, before: string | undefined, limit: number): Promise<Post[]>;
  /** Rejects past `maxBytes`, and for any host but the platform's own. */
  download(file: Attachment, maxBytes: number): Promise<Uint8Array>;
}

/** Lets a post be tried again without appearing twice. */
export interface Idempotency {
  /** At most 25 characters, and the same for each try. */
  key: string;
  /** An earlier try may have arrived: if it did, bring that message up to date and return it. */
  unsure: boolean;
  /** The message that this session posted before the first try. One that is no newer is not this post. */
  after?: string;
}

/**
 * A refusal by the platform. Its `cause` may have the platform's own words, as text.
 * Any other error from an adapter means that the call may or may not have arrived.
 */
export class ChatError extends Error {
  override name = 'ChatError';
  /**
   * - `busy`: try again after `retryAfterMs`.
   * - `sealed`: a stream was refused, is full or has expired. It holds what was last confirmed, and takes no more.
   * - `gone`: the message to edit was deleted.
   * - `refused`: trying again will not help. The message tells a person what to change.
   */
  readonly kind: 'busy' | 'sealed' | 'gone' | 'refused';
  readonly retryAfterMs: number;

  constructor(kind: ChatError['kind'], message: string, retryAfterMs = 0) {
    super(message);
    this.kind = kind;
    this.retryAfterMs = retryAfterMs;
  }
}
