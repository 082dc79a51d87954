import { createHash } from 'node:crypto';
import type { SecretReference } from '../common/secret-references.ts';
import type { Draft } from './events.ts';
import type { State } from './state.ts';

export interface Thread {
  id: string;
  platform: string;
  channel: string;
  /** The platform's id for it. Absent until a slash command's thread is opened. */
  thread?: string;
  private: boolean;
}

/** What is shown as it happens, and never stored. */
export type LiveUpdate =
  | { type: 'text'; delta: string }
  | { type: 'progress'; call: string; progress: number; total?: number; message?: string }
  | { type: 'log'; call?: string; line: string };

/** `refusal` says why a note was not posted. */
export interface Delivery {
  refusal?: string;
}

/** A thread's secret values. Those that store one throw an InputError where there is no key to store it under. */
export interface Vault {
  /** Throws that error ahead of time. */
  assertUsable(): void;
  /** Stores JSON data, and from now on conceals what is at these paths in it. The same value gets the same reference. */
  keep(
    source: Pick<SecretReference, 'from' | 'step'>,
    value: unknown,
    paths: SecretReference['path'][],
  ): Promise<SecretReference>;
  /** What a reference stands for, which is concealed from now on. Throws an InputError if that is missing or empty. */
  reveal(reference: SecretReference): Promise<unknown>;
  /** JSON data with a reference in place of each secret, in whatever encoding. Revealing those gives the same data back. */
  conceal<T>(data: T): Promise<T>;
  /** Of the secrets that were stored under another key. */
  unreadableIds(): string[];
  /** For what is only shown, and never sent on. That may come a line at a time, so each line of a secret is masked too. */
  mask(text: string): string;
  maskFile(bytes: Uint8Array): Promise<Uint8Array>;
  /** Stores the text of a private note, and resolves with its id. */
  keepNote(text: string, until: number): Promise<string>;
}

/** Events to append, or a function that picks them from the state as it stands when nothing else can append. */
export type Change = Draft[] | ((state: State) => Draft[]);

/** One thread, in the hands of its one worker. */
export interface Session {
  thread: Thread;
  state: State;
  /** The last event that was there when this worker took the thread. */
  openedSeq: number;
  /** Resolves once the events are durable and folded, with whether there were any. */
  append(change: Change): Promise<boolean>;
  /** Resolves with the first value that `pick` finds in the state. */
  until<T>(pick: (state: State) => T | undefined, signal: AbortSignal): Promise<T>;
  show(live: LiveUpdate): void;
  /** Takes a lock until it is released or the run ends. If it is another session's, resolves with that one's note, and may join its queue. */
  lock(key: string, note: string, queues: boolean): Promise<string | undefined>;
  /** A `shared` one is stored once for all threads, and is never pruned. */
  putBlob(bytes: Uint8Array | string, shared?: boolean): Promise<string>;
  getBlob(id: string): Promise<Buffer>;
  vault: Vault;
  /** What became of the note of the event with this `seq`. Nothing, while it is on its way. */
  deliveryOf(seq: number): Delivery | undefined;
}

export const sha256 = (data: Uint8Array | string): string => createHash('sha256').update(data).digest('hex');

/** The name that skein.yaml uses for a thread's channel. */
export const channelOf = ({ platform, channel }: Pick<Thread, 'platform' | 'channel'>): string =>
  `${platform}:${channel}`;
