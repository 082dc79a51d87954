// What an adapter hands to Skein, and the answers that it gets.

import type { RequestListener } from 'node:http';
import type { Card, Field, Form, Place, Principal, Where } from './content.ts';

/** Asks for the options of a live field, of an open form or of a named command that is being typed. */
export interface ChoicesQuery {
  user: Principal;
  where: Where;
  of: { form: string } | { command: string };
  key: string;
  /** What the fields hold now. */
  values: Answers;
  /** What has been typed. Without it the list is fetched anew. */
  search?: string;
  limit: number;
  /** Answer after this long, whether or not the list has come. */
  waitMs?: number;
  /** No value may be over 75 characters. Skein takes a shortened one back as an answer. */
  shortens?: boolean;
}

/** For the one person who asked. */
export interface Choices {
  /** `waiting`: for a field that it reads, or for its tool. */
  state: 'listed' | 'waiting' | 'failed';
  /** The first of the `total` that match. */
  options: { value: string; label: string }[];
  total: number;
  /** The option that the field holds. */
  chosen?: { value: string; label: string };
  /** Why there are none, or that the field's value is not among them. */
  notice?: string;
  /** The same, and then the field's own hint. */
  hint?: string;
}

export interface Attachment {
  name: string;
  mediaType: string;
  size: number;
  url: string;
}

/** A person, a group or a channel that a post names. */
export interface Mention {
  /** As it stands in the post's text, such as `@U0123`. */
  text: string;
  /** Set when the platform says it with the message. Otherwise `Adapter.nameOf` may know it. */
  name?: string;
}

/** Something that a person or a bot wrote. */
export interface Post {
  id: string;
  user: Principal;
  /** Set when the platform says it with the message. */
  name?: string;
  bot: boolean;
  /** As the author meant it: the platform's escapes undone, Skein's own mention removed, alert cards spelt out. */
  text: string;
  files: Attachment[];
  mentions?: Mention[];
}

export interface Message extends Post {
  /** A message outside any thread gives the place of the thread that would start under it. */
  place: Place;
  /** It mentions Skein, or it is a direct message. */
  addressed: boolean;
  /** Its thread may hold earlier messages. */
  reply: boolean;
  /** The earlier message of its thread that its author pointed at. */
  repliesTo?: Post;
  /** Its channel is a direct message or a private one. */
  private: boolean;
  /** A URL that opens it, on a platform that has them. */
  link?: string;
  /** What to read a command from, where that is not `text`: the author's own words, with each link as its address. */
  typed?: string;
  /** The cards and forwarded messages that `typed` leaves out. */
  attached?: string;
  /** In ms, on a platform that can deliver a message late. */
  sentAt?: number;
  /** It did not reach Skein when it was sent, so it may be old, and later ones may have come first. */
  late?: boolean;
}

interface Interaction {
  /** The same for each delivery of one interaction. */
  id: string;
  user: Principal;
  where: Where;
}

export interface Command extends Interaction {
  /** Without the slash: `skein`, or a name from `InboundHandler.shortcuts`. */
  name: string;
  text: string;
  /** Typed options, on platforms that have them. */
  values?: Answers;
}

export interface Click extends Interaction {
  button: string;
}

export interface Submission extends Interaction {
  form: string;
  values: Answers;
}

/**
 * By field key. A blank field is absent, a boolean is `true` or `false`, a date is `YYYY-MM-DD`, and several options are one to a line.
 * A picked datetime has its zone, and a form starts with one as `2027-03-01T02:00:00Z`.
 */
export type Answers = Record<string, string | Attachment>;

/** What to show the one person who acted: a form, a private card, or what is wrong with each field they sent. */
export type Reply = { form: Form } | { card: Card } | { errors: Record<string, string> } | SecretReply | undefined;

/** Shown exactly, in a way that the platform does not keep, or else not at all. Never by direct message. */
export interface SecretReply {
  secret: string;
}

/**
 * Skein, as an adapter sees it. The first four resolve once the input is stored, and reject when it could not be:
 * acknowledge after them, never before, wherever the platform allows it.
 */
export interface InboundHandler {
  message(message: Message): Promise<void>;
  command(command: Command): Promise<Reply>;
  click(click: Click): Promise<Reply>;
  submit(submission: Submission): Promise<Reply>;
  /** Never rejects. */
  choices(query: ChoicesQuery): Promise<Choices>;
  /** Recipes that are slash commands of their own. */
  shortcuts(): Promise<{ name: string; description: string; fields: Field[] }[]>;
  /** The words that this person can put after `/skein`. */
  completions(user: Principal, where: Where): Promise<{ name: string; description: string }[]>;
  /** Resolves when the thread has nothing left to do or draw until a person acts. */
  settled(place: Place): Promise<void>;
  /** For a platform that does not deliver again what Skein missed. Nothing, if Skein has never listened there. */
  missed(): Promise<Missed | undefined>;
  /** Records that every message up to this time, in ms, has been handed over. */
  heardUntil(time: number): Promise<void>;
  /** Serves a path on Skein's one HTTP server. */
  route(path: string, listener: RequestListener): void;
  log: Record<'debug' | 'info' | 'warn' | 'error', (fields: object, message: string) => void>;
  /** Set by `skein doctor --live`. */
  visitor?: Visitor;
}

/**
 * Listens to one thread for a few minutes, while a Skein may be running elsewhere. For a visitor, an adapter changes no setting
 * of the app, and takes nothing from that Skein. Where it cannot avoid that, `start` rejects.
 */
export interface Visitor {
  isOwn(where: Where): boolean;
}

export interface Missed {
  /** In ms. A message from then on may be handed over again, and is acted on only once. */
  since: number;
  /** The latest private channels that are each one conversation, such as direct messages. */
  conversations: string[];
}

/** Whether `InboundHandler.click` may answer this button with a form, which some platforms allow only as the first response. */
export const opensForm = (button: string): boolean => button.startsWith('?');
