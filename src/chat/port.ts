// All that an adapter may know of Skein. An adapter translates and draws; it decides nothing.
import type { RequestListener } from 'node:http';
import type { IdSyntax } from '../config/ids.ts';
import type { PlatformVariables } from '../config/platform-variables.ts';
import type { Email } from '../recipes/index.ts';

export { imageTypeOf } from '../common/media.ts';
export { createQueue } from '../common/queue.ts';
export { clip } from '../common/text.ts';
export { machineTimeZone } from '../common/time-zone.ts';
export { formatTime } from '../config/duration.ts';
export { InputError, messageOf } from '../config/errors.ts';
export { PACKAGE_ROOT } from '../config/files.ts';
export type { IdSyntax } from '../config/ids.ts';
export type { Email } from '../recipes/index.ts';
export { keywordOf, meansStop } from './keywords.ts';
export { decodeEntities, isTooComplex, withinLexingTime, withoutDeepNesting } from './markdown.ts';
export { createRecent, type Recent } from './recent.ts';

/** A person or a group, with its platform: `slack:U0123`, `slack:S0456`, `discord:42`, `discord:role:789`. */
export type Principal = string;

/** A channel and perhaps a thread in it, in the platform's own ids. */
export interface Where {
  channel: string;
  thread?: string;
}

export type Place = Required<Where>;

/** Always drawn as literal text. Only `mention` notifies anyone. A `time`, in ms, is shown in the reader's own zone. */
export type Span =
  | string
  | { strong: string }
  | { code: string }
  | { link: string; label?: string }
  | { mention: Principal }
  | { time: number };

/** Preformatted text. A `diff` is coloured by the mark at the start of each line. */
export interface Block {
  block: string;
  language?: 'diff';
}

export type Line = Span[] | Block;

export interface Button {
  /** At most 80 characters. It comes back in `InboundHandler.click`. */
  id: string;
  label: string;
  style?: 'primary' | 'danger';
}

export interface Card {
  lines: Line[];
  buttons?: Button[];
  /** A run cannot go on until someone answers this card. */
  blocking?: boolean;
  /** The id to click when nobody is there to answer, on a card that a Stop would leave standing. */
  expire?: string;
  /** The id to click for a secret, on a platform whose buttons end with the run. */
  reveal?: string;
  /** On a run's status, where the platform `listsCalls`: every call so far, and last a note on the run itself. */
  calls?: { id: string; line: Span[]; state: 'waiting' | 'running' | 'ended' }[];
}

export interface Field {
  key: string;
  label: string;
  hint?: string;
  kind:
    | 'text'
    | 'multiline'
    | 'number'
    | 'boolean'
    | 'date'
    | 'datetime'
    | 'select'
    | 'multiselect'
    | 'file'
    | 'secret';
  required: boolean;
  options?: string[];
  /** What to call each option, where that is not the option itself. */
  titles?: string[];
  /** Its options come from `InboundHandler.choices`. They change with the fields that it `reads`, which all stand above it. */
  live?: { reads: string[] };
  /** What the field holds when the form opens: an answer that its control can hold, as `Answers` would have it. */
  value?: string;
}

export interface Form {
  /** At most 80 characters. It comes back in `InboundHandler.submit`. */
  id: string;
  title: string;
  intro?: string;
  fields: Field[];
  submit: string;
}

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

export type Content =
  | { card: Card }
  /**
   * Already through `Adapter.format`. While `streamingTo` is set more will follow, and each edit extends the last.
   * `plain` asks for the text as it is written, since the platform has refused to draw it.
   */
  | { markdown: string; streamingTo?: Principal; plain?: true }
  | { file: { name: string; bytes: Uint8Array } };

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

/** One line of `skein doctor`. `problem` says what is wrong and how to fix it. */
export interface Finding {
  subject: string;
  problem?: string;
}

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

/** Gives a variable of the environment as it is now. A secret may change, so read it each time that it is needed. */
export type Variables = (name: string) => string | undefined;

/** What skein.yaml asks of a platform's app. */
export interface AppNeeds {
  /** Recipes that are slash commands of their own. */
  shortcuts: { name: string; description: string }[];
  /** It must read people's e-mail addresses. */
  email?: boolean;
}

/** All that Skein knows of a platform before it has loaded its adapter. */
export interface Platform {
  /** As people write it. */
  title: string;
  ids: IdSyntax;
  variables: PlatformVariables & {
    /** What most set-ups need, the main token first. `skein init` leaves a line for each. */
    usual: [string, ...string[]];
    /** Each must be an HTTP address, if it is set. */
    urls: string[];
    /** What is missing, when only some of the secrets are set. */
    problem?(variable: Variables): string | undefined;
  };
  /** `socketDispatcher` gives undici's dispatcher for a socket, where there is a proxy or an authority of the operator's own. */
  load(variable: Variables, socketDispatcher?: (cut: AbortSignal) => unknown): Promise<Adapter>;
  /** None of these may take events from a running Skein. */
  doctor: {
    check(variable: Variables, needsEmail: boolean): Promise<Finding[]>;
    /** Where its socket would connect to, if it has one. */
    socketAddress(variable: Variables): Promise<string | undefined>;
    /** Why Skein could not open a thread there. Rejects when the platform cannot say. */
    channelProblem(variable: Variables, channel: string): Promise<string | undefined>;
    /** What to check before people can be found by their address, on a platform that has `Adapter.findByEmail`. */
    emailAdvice?: string;
  };
  init: {
    /** Has `skein init` ask for the id of an app that exists already, and take it as `--PLATFORM-app-id`. */
    appId?: { question: string; problem(id: string): string | undefined };
    /** A paragraph on how to create the app and find its tokens. */
    nextStep(variable: Variables, needs: AppNeeds, appId?: string): Promise<string>;
  };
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
