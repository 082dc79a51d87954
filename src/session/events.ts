// The stored format. A released event keeps its meaning: add types and optional fields, and change nothing.

export const EVENT_VERSION = 1;

/** The id of a thread's own agent. A subagent has the id of the call that started it. */
export const MAIN = 'main';

export type Args = Record<string, unknown>;

/** Where on its platform something private should be shown, when that is not the session's thread. */
export interface Where {
  channel: string;
  thread?: string;
}

export interface Person {
  /** With its platform: `slack:U0123`. */
  id: string;
  name: string;
}

/** A file in the blob table. */
export interface FileRef {
  name: string;
  mediaType: string;
  blob: string;
  /** The blob of its text, when that was too long to give to the model whole. */
  textBlob?: string;
  /** For the people in the thread, and not for the model. */
  share?: boolean;
}

export interface Usage {
  input: number;
  output: number;
  cached: number;
}

/** A frozen recipe. The log knows only this much of it, and keeps the rest for the agent. */
export interface RecipeRef {
  name: string;
  title: string;
  hash: string;
  values: Record<string, string>;
  steps: { id: string; tool: string }[];
  lock?: string;
}

/** Text or reasoning, with whatever its provider needs to see again. */
export interface Prose {
  type: 'text' | 'reasoning';
  text: string;
  providerOptions?: unknown;
}

export interface ModelCall {
  type: 'tool-call';
  /** Ours, and unique in the session, which a provider's need not be. */
  call: string;
  toolCallId: string;
  toolName: string;
  /** As the model wrote it, which may not be JSON. */
  input: string;
  providerOptions?: unknown;
  /** Of the schema that the model saw. */
  schemaHash?: string;
}

/** One approval that a call must have. */
export interface Requirement {
  /** The rule or the mode that asks for it, in words. */
  source: string;
  /** Absent when the requester approves. */
  by?: string[];
  count: number;
  requester: boolean;
  expiresMs?: number;
  breakGlass?: string[];
}

export interface Vote {
  by: Person;
  /** Those of the needs' groups that the voter was in when last checked. */
  groups: string[];
  /** The typed reason of someone who goes alone. */
  breakGlass?: string;
}

export interface Question {
  text: string;
  args?: Args;
  choices?: string[];
  /** A JSON Schema for an answer given in a form. */
  schema?: Args;
  url?: string;
  /** An MCP server asks it in the middle of a call. */
  fromServer?: boolean;
}

export type QuestionAnswer =
  { kind: 'done' } | { kind: 'declined' } | { kind: 'choice' | 'text'; text: string } | { kind: 'form'; values: Args };

export interface StepResult {
  ok: boolean;
  text: string;
  data: unknown;
}

/** `unknown`: it was sent, and no result came back. `denied` and `not_run`: it was never sent. */
export type Outcome = 'ok' | 'error' | 'unknown' | 'denied' | 'not_run';

/** `finished` says only that the agent came to its end. `passed` and `check_failed` are a check's verdict. */
export type Ending = 'finished' | 'passed' | 'check_failed' | 'failed' | 'denied' | 'stopped';

/** Failures in a row after which a schedule is paused. */
export const MAX_TRIGGER_FAILURES = 3;

/** The schedule or the webhook behind a run. */
export interface Trigger {
  /** `schedule:weekly` or `webhook:alerts`. */
  id: string;
  name: string;
  by?: string[];
  owner?: string;
  tokensPerDay?: number;
  /** The slot that was missed, for a run that is late. */
  late?: number;
  /** If this run fails too, the schedule is paused. */
  lastChance?: boolean;
}

/** The inbox row of a trigger that has fired. */
export interface Firing {
  kind: 'trigger';
  trigger: Trigger;
  recipe: string;
  values: Record<string, string>;
  /** Who made the schedule in chat. */
  creator?: Person;
  /** Why it cannot start, when that is known already. */
  problem?: string;
}

export interface ToolSnapshot {
  name: string;
  schemaHash: string;
}

interface Bodies {
  // What people say. The first three wait in the queue for a run.
  message: { from: Person; text: string; files?: FileRef[]; bot?: boolean };
  recipe_requested: {
    from: Person;
    recipe: RecipeRef;
    trigger?: Trigger;
    /** Nobody is there to write a first message. */
    headless?: boolean;
    warning?: string;
    announced?: boolean;
  };
  retry_requested: { from: Person };
  overheard: { from: Person; text: string; files?: FileRef[]; bot?: boolean };
  uploads_placed: { names: string[] };
  muted: { on: boolean };
  /** Skein's own words: to the thread, or with `to`, to one person alone. */
  notice: {
    text: string;
    title?: string;
    block?: string;
    items?: { text: string; link?: string }[];
    to?: string;
    where?: Where;
  };
  parameters_wanted: { from: Person; recipe: string; values: Record<string, string>; problem: string };

  trigger_failed: { trigger: Trigger; reason: string };
  /** A later post to the webhook that started the thread. */
  trigger_updated: { text: string; closed: boolean; problem?: string };
  schedule_resumed: { trigger: string; by: Person };

  run_started: { requester: Person };
  messages_joined: object;
  lock_wanted: { key: string };
  lock_taken: { key: string };
  account_connected: { extension: string };
  sign_in_requested: { extension: string };
  /** After `again`, the run looks once more, and so sends a new link. */
  sign_in_ended: { extension: string; how: 'signed_in' | 'skipped' | 'again' };
  stop_requested: { by: Person };
  /** `crashed`: it was set aside, as its workers kept dying. */
  run_ended: { ending: Ending; reason?: string; crashed?: boolean };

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
  };
  extension_switched: { extension: string; on: boolean };

  model_replied: { model: string; parts: (Prose | ModelCall)[]; usage: Usage; truncated?: boolean };
  history_summarised: { model: string; summary: string; turns: number; usage: Usage };
  /** The provider rejected a request, and took the same one without its images. */
  images_refused: object;
  prompted: { instructions?: string; prompt?: string };
  step_called: { call: string; step: string; tool: string; args: Args; polls?: boolean };
  step_waiting: { step: string; until: number; why: string };
  step_ended: { step: string; result: StepResult; skipped?: boolean; checked?: boolean; goesOn?: boolean };
  nudged: { text: string };
  output_given: { value: unknown };
  /** One of a recipe's `retry` commands. */
  check_called: { call: string; args: Args };
  /** With `steps`, from the first step. Otherwise from the prompt. */
  attempt_repeated: { reason: string; steps: boolean };
  agent_started: { call: string; title: string; task?: string; recipe?: RecipeRef; settings: AgentSettings };

  approval_requested: {
    call: string;
    tool: string;
    extension: string;
    args: Args;
    /** Of the tool and its arguments. A vote counts for this hash and revision alone. */
    hash: string;
    revision: number;
    schema: Args;
    schemaHash: string;
    needs: Requirement[];
    /** The mode asked, and no rule did. */
    byMode: boolean;
    expiresAt?: number;
    remindAt?: number;
  };
  vote_cast: { call: string; revision: number; vote: Vote; forThread?: boolean };
  vote_refused: { call: string; by: Person; reason: string; where?: Where };
  /** The gate looked again, and the votes that still count are too few. */
  approval_pending: { call: string; needs: Requirement[]; votes: Vote[] };
  approval_reminded: { call: string };
  call_edited: { call: string; by: Person; args: Args };
  question_asked: { call: string; question: Question };
  question_withdrawn: { call: string; index: number };
  question_answered: { call: string; index: number; by: Person; answer: QuestionAnswer };

  // Permitted, and executed.
  call_permitted: { call: string; tool: string; args: Args; why: string };
  call_started: { call: string; tool: string; args: Args; repeatable: boolean };
  call_finished: {
    call: string;
    tool: string;
    outcome: Outcome;
    /** What the model is told. When that is only a part, `blob` has the whole. */
    text: string;
    blob?: string;
    data?: unknown;
    files?: FileRef[];
    /** For a call that was never sent: why, and the person or the rule that denied it. */
    reason?: string;
    by?: Person;
    rule?: string;
    args?: Args;
  };
}

export interface AgentSettings {
  model?: string;
  temperature?: number;
  maxSteps?: number;
  /** Narrows its extensions to these. */
  extensions?: string[];
  /** Subagents with the same value run one after another. */
  serial?: string;
}

/** An event before it is stored. `agent` is absent for the thread's own, and `actor` when Skein itself acts. */
export type Draft = { [Type in keyof Bodies]: { type: Type } & Bodies[Type] }[keyof Bodies] & {
  agent?: string;
  actor?: string;
};

export type Event = Draft & { v: number; seq: number; at: number; actor: string; run?: string };

export type EventOf<Type extends Event['type']> = Extract<Event, { type: Type }>;
export type DraftOf<Type extends Event['type']> = Extract<Draft, { type: Type }>;
