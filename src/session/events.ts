// The stored format. To change what a released event holds or means, raise the version and add to `upgrade.ts`.

import type { CallEvents } from './call-events.ts';
import type { RecipeEvents } from './recipe-events.ts';
import type {
  Ending,
  FileRef,
  Headline,
  ModelCall,
  Person,
  RecipeRef,
  Resolution,
  RunEnding,
  Source,
  StepAddress,
  TextPart,
  TokenRequest,
  ToolSnapshot,
  Trigger,
  Usage,
  Where,
} from './values/index.ts';

export type * from './call-events.ts';
export * from './values/index.ts';

export const EVENT_VERSION = 2;

/** The id of a thread's own agent. A subagent has the id of the call that started it. */
export const MAIN = 'main';

/** What a request says of where it came from. */
export interface Origin {
  /** It is from a bot in `access.bots`. */
  bot?: boolean;
  /** The time zone of the person who asked, or `null` where the platform does not say. */
  timeZone?: string | null;
  /** When its message was sent, on a platform that can deliver one late. */
  sentAt?: number;
}

interface EventBodies extends CallEvents, RecipeEvents {
  // What people say. The first three wait in the queue for a run. With `aside`, a message is first tried apart.
  message: Origin & { from: Person; text: string; files?: FileRef[]; link?: string; aside?: boolean };
  recipe_requested: Origin & {
    from: Person;
    recipe: RecipeRef;
    /** Who typed the request, when another filled in the rest of it. */
    begunBy?: Person;
    trigger?: Trigger;
    via?: TokenRequest;
    /** Whose work an unattended run is. They gain no right by that, and cannot approve it as someone else. */
    onBehalfOf?: Person;
    reason?: string;
    /** Nobody is there to write a first message. */
    headless?: boolean;
    warning?: string;
    announced?: boolean;
    trialFor?: string;
    /** Of the people that its values mention, each after its id. */
    names?: string;
    headline?: Headline;
    /** To the request or its thread. */
    link?: string;
    /** What its values may have come from. */
    sources?: Source[];
  };
  /** `run` is that of any event, so the run that failed is `of`. */
  /** `followsUnknown`: a token has made the same request in another thread, where a write's outcome is unknown. */
  retry_requested: { from: Person; of: string; followsUnknown?: boolean };
  /** `of` needs attention, and what is left of its clean-up is to be tried again. */
  cleanup_requested: { by: Person; of: string; note?: string };
  overheard: { from: Person; text: string; files?: FileRef[]; bot?: boolean };
  /** The thread has messages at this point that were not read. */
  posts_left_out: object;
  /** `renamed` has the name that a file got, where the folder had its own already. */
  uploads_placed: { names: string[]; renamed?: Record<string, string> };
  /** Something entered the prompt that no other event shows. */
  source_read: { source: Source };
  muted: { on: boolean };
  /** The thread goes on as if nothing had been said or run in it. */
  session_renewed: { by: Person };
  /** Skein's own words: to the thread, or with `to`, to one person alone. */
  notice: {
    text: string;
    title?: string;
    block?: string;
    /** `details` stand under their item, one a line. */
    items?: { text: string; link?: string; at?: number; until?: number; details?: string[] }[];
    to?: string;
    where?: Where;
    file?: FileRef;
  };
  parameters_wanted: { from: Person; recipe: string; values: Record<string, string>; problem: string };

  /** A person's token asked for a run that could not start. */
  request_failed: { reason: string };
  trigger_failed: { trigger: Trigger; reason: string };
  /** A later post to the webhook that started the thread. The model gets `text` and `values`, and never `headline`. */
  trigger_updated: { text: string; closed: boolean; problem?: string; values?: string; headline?: Headline };
  /** The run that is going takes in the latest of those. */
  update_joined: object;
  schedule_changed: { name: string; action: string; by: Person };
  freeze_started: { name: string; by: Person; until: number; reason: string; wasUntil?: number };
  freeze_lifted: { name: string; by: Person; reason?: string };
  /** skein.yaml was loaded anew, so the cards that wait are decided again. */
  rules_changed: object;
  schedule_resumed: { trigger: string; by: Person };

  // An aside answers the message `of` while a run waits. It is a run of its own, whose events are each in an `aside`.
  aside_started: { of: number; briefing: string };
  aside: { of: number; from: Person; event: Draft };
  /** `by` stopped it. With neither that nor an `answer`, the message waits for a run like any other. */
  aside_ended: { of: number; answer?: string; problem?: string; by?: Person };

  run_started: { requester: Person };
  messages_joined: object;
  lock_wanted: { key: string };
  /** `block` holds it, and otherwise the agent does. */
  lock_taken: { key: string; block?: StepAddress };
  /** `holder` says whom it waits for. */
  lock_queued: { key: string; holder: string; until: number };
  /** The subagent or the block that held it has ended. */
  lock_released: { key: string };
  /** A lock that the run waits for has been let go. */
  lock_freed: object;
  account_connected: { extension: string };
  sign_in_requested: { extension: string; expiresAt?: number };
  /** After `again`, the run looks once more, and so sends a new link. */
  sign_in_ended: { extension: string; how: 'signed_in' | 'skipped' | 'again' };
  stop_requested: { by: Person };
  /** The run ends at once, without the rest of its undos and its `finally`. */
  cleanup_skipped: { by: Person; reason: string };
  attention_settled: { of: string; by: Person; note: string };
  /** The database is a copy, and the thread may have gone on after it was made. Nothing moves until a person says so. */
  database_restored: { copiedAt?: number };
  restore_accepted: { by: Person };
  /** A Stop covered requests that had not begun: these from the queue, by `seq`, and `unread` more from the inbox. */
  requests_withdrawn: { by: Person; queued: number[]; unread: number };
  /** A person's word on a write with an unknown outcome that a run stopped at: the call `write`, or else the first. */
  outcome_resolved: { of: string; write?: string; by: Person; resolution: Resolution; note?: string };
  /** `crashed`: it was set aside, as its workers kept dying. `filtered`: the model or its provider refused it. */
  run_ended: {
    ending: RunEnding;
    /** With `needs_attention`: the ending that it has otherwise. */
    otherwise?: Ending;
    reason?: string;
    crashed?: boolean;
    filtered?: boolean;
  };

  // Configured, connected and visible. Each is recorded when it changes, and none is ever read back as true.
  extension_configured: { extension: string; kind: string; configHash: string };
  extension_connected: { extension: string; connectMs: number; server?: string; protocol?: string };
  extension_failed: { extension: string; reason: string };
  tools_visible: {
    version: string;
    tools: ToolSnapshot[];
    filtered: { name: string; reason: string }[];
    /** The blob that holds each tool's description and schema. */
    schemas: string;
    /** That blob is stored once, for all threads. */
    shared?: boolean;
    /** How many more tools can be searched for. */
    unlisted?: number;
  };
  extension_switched: { extension: string; on: boolean };
  /** Visible tools that the provider of this model would refuse. */
  tools_left_out: { model: string; tools: { name: string; reason: string }[] };

  model_replied: {
    model: string;
    /** A hash of the request, for a model whose reasoning is valid only after the same one. */
    prefix?: string;
    parts: (TextPart | ModelCall)[];
    usage: Usage;
    truncated?: boolean;
  };
  /** What the model had written when it was stopped. */
  reply_stopped: { text: string };
  /** Once in a run for each model that could not answer. */
  fallback_used: { model: string; fallback: string; reason: string };
  /** Once in a run whose workspace has skills, and could not be copied. */
  workspace_skills_failed: { reason: string };
  history_summarised: { model: string; summary: string; messageCount: number; usage: Usage };
  /** The provider rejected a request, and took the same one without its images. */
  images_refused: object;
  /** The same, for the reasoning and the signatures of earlier replies. */
  reasoning_refused: object;
}

/** An event before it is stored. `agent` is absent for the thread's own, and `actor` when Skein itself acts. */
export type Draft = { [Type in keyof EventBodies]: { type: Type } & EventBodies[Type] }[keyof EventBodies] & {
  agent?: string;
  actor?: string;
  /** On a press: the hash of skein.yaml at the time. */
  configHash?: string;
};

export type Event = Draft & { v: number; seq: number; at: number; actor: string; run?: string };

export type EventOf<Type extends Event['type']> = Extract<Event, { type: Type }>;
export type DraftOf<Type extends Event['type']> = Extract<Draft, { type: Type }>;
