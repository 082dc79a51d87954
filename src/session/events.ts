// The stored format. To change what a released event holds or means, raise the version and add to `upgrade.ts`.

export const EVENT_VERSION = 2;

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

/** `callLoop` is a call with `for_each`. A `block` may be a loop too. */
export type StepKind = 'call' | 'callLoop' | 'block' | 'wait' | 'ask' | 'check';

/** A step of a recipe, as far as the order of steps and their endings depend on it. */
export interface StepOutline {
  kind: StepKind;
  id: string;
  until?: string;
  assert?: string;
  continue_on_error?: boolean;
  tool?: string;
  steps?: StepOutline[];
  for_each?: unknown[] | string;
  at_once?: number;
  approve?: 'together';
  undo?: { tool: string; on_error?: boolean };
}

/** One step of a run. `within` has each block around it, outermost first, with the turn that it is in. */
export interface StepAddress {
  step: string;
  within?: [string, number][];
}

/** A call that a block will make, and that needs approval. */
export interface PlannedCall extends StepAddress {
  undo?: boolean;
  /** Its step and its items, for people. */
  label: string;
  tool: string;
  extension: string;
  traits: ToolTraits;
  where?: string;
  /** As people and rules see them. */
  args: Args;
  /** Of the tool and the arguments that it would be sent. */
  hash: string;
  schemaHash: string;
  destination?: Destination;
  preview?: Preview;
}

/** A frozen recipe. The log knows only this much of it, and keeps the rest for the agent. */
export interface RecipeRef {
  name: string;
  title: string;
  hash: string;
  values: Record<string, string>;
  parameters?: { key: string; input_type: string }[];
  /** Of the repository that held its file. */
  commit?: string;
  steps: StepOutline[];
  finally?: StepOutline[];
  activities: string[];
  lock?: string;
}

/** Text or reasoning, with whatever its provider needs to see again. */
export interface TextPart {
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

/** The name of the source that stands for all text that no person with access typed. */
export const OUTSIDE = 'outside';

/** Something that a session has taken in: a tool's result, or outside text. */
export interface Source {
  name: string;
  /** How it came in, for people. */
  detail?: string;
}

/** A time for which a freeze is on. `by` and `reason` are for one that a person started. */
export interface FreezePeriod {
  name: string;
  since: number;
  until: number;
  by?: Person;
  reason?: string;
}

/** What people are shown of a post to a webhook. */
export interface Headline {
  title: string;
  summary?: string;
  links: { label: string; link: string }[];
}

/** One approval that a call must have. */
export interface Requirement {
  /** The rule or the mode that asks for it, in words. */
  source: string;
  /** The same for a card, and the rule's own name. */
  words?: string;
  name?: string;
  /** Absent when the requester approves. */
  by?: string[];
  count: number;
  requester: boolean;
  expiresMs?: number;
  breakGlass?: string[];
  /** The requester must have given a reason. */
  reason?: boolean;
  /** Skein has a doubt about this call that a person must settle, whatever the rules say. */
  confirms?: boolean;
}

/** What the gate needs to know of a tool, so that it never has to know one by name. */
export interface ToolTraits {
  readOnly: boolean;
  /** It may run unasked under smart_approve: it is read-only, or confined so that it can reach nothing. */
  harmless: boolean;
  /** It is harmless when called with these arguments. */
  harmlessWhen?: Args;
  /** No mode or allow rule lets a call with these arguments through. `action` names such a call on its card. */
  alwaysAsks?: { when: Args; action: string };
  /** It reaches nothing outside the thread, so no mode asks for it. */
  threadOnly?: boolean;
  /** It sets up something that later acts with the requester's rights and accounts. */
  actsAsRequester?: boolean;
  /** Its server says that it reaches the open world. */
  openWorld?: boolean;
  /** The argument that it hands to a shell. */
  shellArgument?: string;
}

/** The contents of the set-up's own files that a command names, each by the hash of its path. */
export type FileDigests = Record<string, string>;

/** In place of the digest of a file that the command itself writes. */
export const OWN_OUTPUT = 'output';

/** Where a call goes. */
export interface Destination {
  /** A hash of what the extension runs or reaches. */
  server: string;
  /** The sign-in that the call uses. `owner` is absent when everybody shares it. */
  account?: { id: string; owner?: string };
  /** Set once the call's arguments are known, since they may name a file. */
  files?: FileDigests;
}

/** Where a write went. */
export interface Reached extends Destination {
  extension: string;
}

/** What a read-only tool says that a call would do. */
export interface Preview {
  tool: string;
  /** Of its whole text, unmasked, less the ignored lines. A vote binds to it. All failures have the same. */
  hash: string;
  /** Masked. For one that failed, why. */
  text: string;
  /** The indexes of the lines that are ignored. */
  ignored?: number[];
  /** Of its own command. A vote binds to these too. */
  files?: FileDigests;
  /** The same hash of a command's standard output alone, where it printed errors too. */
  stdoutHash?: string;
  /** It failed, and nobody may approve without it. */
  required?: boolean;
}

export const FAILED_PREVIEW = 'failed';

export interface Vote {
  by: Person;
  /** Where they pressed, which for a copy of the card is not the session's channel. */
  channel?: string;
  /** Those of the needs' groups that the voter was in when last checked. */
  groups: string[];
  /** The typed reason of someone who goes alone. */
  breakGlass?: string;
  /** The typed reason of someone who approves although the preview failed. */
  withoutPreview?: string;
  /** They also allowed the tool for the thread. */
  forThread?: boolean;
}

/** What a call that ran on a plan's votes takes from that plan. */
export interface PlanVotes {
  votes: Vote[];
  preview?: Pick<Preview, 'hash' | 'text'>;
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
  expiresAt?: number;
  /** The groups and ids that may answer. Without it, anyone with access may. */
  askedOf?: string[];
}

export type QuestionAnswer =
  { kind: 'done' } | { kind: 'declined' } | { kind: 'choice' | 'text'; text: string } | { kind: 'form'; values: Args };

/** What a call returned. A long result is kept once, as a blob, and `text` is then only a masked excerpt. */
export interface StoredResult {
  text: string;
  blob?: string;
  /** Secrets are masked in `blob`, so no step may send it on. */
  blobIsMasked?: boolean;
  data?: unknown;
  /** In place of `data`. It is the same as `blob` where the text is the data's JSON. */
  dataBlob?: string;
  /** Why the whole of its text or its data is not there. */
  missing?: { text?: string; data?: string };
}

/** `unknown`: it was sent, and no result came back. `denied` and `not_run`: it was never sent. */
export type Outcome = 'ok' | 'error' | 'unknown' | 'denied' | 'not_run';

export type Resolution = 'took_effect' | 'run_again';

/** `finished` says only that the agent came to its end. `passed` and `check_failed` are a check's verdict. */
export type Ending = 'finished' | 'passed' | 'check_failed' | 'failed' | 'denied' | 'stopped';

/** `needs_attention` takes the place of any ending while some of the run's clean-up is left. */
export type RunEnding = Ending | 'needs_attention';

export const isSuccess = (ending: RunEnding): boolean => ending === 'finished' || ending === 'passed';

export const isFailure = (ending: RunEnding): boolean =>
  ending === 'failed' || ending === 'check_failed' || ending === 'needs_attention';

/** What a step's undo will send, as that stood when the step was sent. */
export interface FixedUndo {
  /** All of its arguments but those that read the step's own result. */
  args: Args;
  /** For those others: the reads that gave something new when they were repeated, by `addressKey`. */
  reads?: Record<string, StoredResult & { ok: boolean }>;
  /** `args` as the first reads gave them, where the difference may be the run's own doing. */
  earlierArgs?: Args;
  /** Why its values may be out of date. */
  doubt?: string;
  destination?: Destination;
}

/** The groups that some people were in, of those that were `asked` about. */
export interface Standing {
  asked: string[];
  people: Record<string, string[]>;
}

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
  dollarsPerDay?: number;
  afterwards?: 'configured';
  /** The slot that was missed, for a run that is late. */
  late?: number;
  /** Who had the schedule run by hand, or had a hand in what it runs. */
  requesters?: Person[];
  /** If this run fails too, the schedule is paused. */
  lastChance?: boolean;
}

/** The inbox row of a trigger that has fired. */
export interface Firing {
  kind: 'trigger';
  trigger: Trigger;
  recipe: string;
  values: Record<string, string>;
  headline?: Headline;
  sources?: Source[];
  /** Who made the schedule in chat. */
  creator?: Person;
  /** Why it cannot start, when that is known already. */
  problem?: string;
}

export interface ToolSnapshot {
  name: string;
  schemaHash: string;
}

/** What every request for approval has. */
interface Card {
  call: string;
  /** Of what would be sent. A vote counts for this hash and revision alone. */
  hash: string;
  revision: number;
  needs: Requirement[];
  expiresAt?: number;
  remindAt?: number;
  /** One that bears on the call, and begins before the card expires. */
  freeze?: FreezePeriod;
}

/** The request to approve one call. */
export interface CallCard extends Card {
  kind: 'call';
  tool: string;
  extension: string;
  args: Args;
  schema: Args;
  schemaHash: string;
  /** The mode asked, and no rule did. */
  byMode: boolean;
  /** The tool's title, and its extension's description. */
  title?: string;
  where?: string;
  traits: ToolTraits;
  destination?: Destination;
  /** What voided the revision before, when that was not an edit. */
  changed?: keyof Destination | 'preview';
  preview?: Preview;
  /** Of a step. With `isPartial`, more of its arguments come from the step's result. */
  undo?: { tool: string; args: Args; isPartial?: boolean };
}

/** The request to approve a block's calls together. */
export interface PlanCard extends Card {
  kind: 'plan';
  plan: PlannedCall[];
  /** How many of its undos are not on the list, as their arguments are not known yet. */
  unlistedUndos?: number;
}

interface EventBodies {
  // What people say. The first three wait in the queue for a run. With `aside`, a message is first tried apart.
  message: { from: Person; text: string; files?: FileRef[]; bot?: boolean; link?: string; aside?: boolean };
  recipe_requested: {
    from: Person;
    recipe: RecipeRef;
    /** Who typed the request, when another filled in the rest of it. */
    begunBy?: Person;
    trigger?: Trigger;
    /** Nobody is there to write a first message. */
    headless?: boolean;
    warning?: string;
    announced?: boolean;
    trialFor?: string;
    headline?: Headline;
    /** To the request or its thread. */
    link?: string;
    /** What its values may have come from. */
    sources?: Source[];
  };
  /** `run` is that of any event, so the run that failed is `of`. */
  retry_requested: { from: Person; of: string };
  /** `of` needs attention, and what is left of its clean-up is to be tried again. */
  cleanup_requested: { by: Person; of: string; note?: string };
  overheard: { from: Person; text: string; files?: FileRef[]; bot?: boolean };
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
    items?: { text: string; link?: string; until?: number }[];
    to?: string;
    where?: Where;
    file?: FileRef;
  };
  parameters_wanted: { from: Person; recipe: string; values: Record<string, string>; problem: string };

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

  // An aside answers the message `of` while a card waits. It is a run of its own, whose events are each in an `aside`.
  aside_started: { of: number; briefing: string };
  aside: { of: number; from: Person; event: Draft };
  /** With no `answer`, the message waits for a run like any other. */
  aside_ended: { of: number; answer?: string; problem?: string };

  run_started: { requester: Person };
  messages_joined: object;
  lock_wanted: { key: string };
  lock_taken: { key: string };
  /** `holder` says whom it waits for. */
  lock_queued: { key: string; holder: string; until: number };
  /** The subagent that held it has ended. */
  lock_released: { key: string };
  /** A lock that the run waits for has been let go. */
  lock_freed: object;
  account_connected: { extension: string };
  sign_in_requested: { extension: string };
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
  history_summarised: { model: string; summary: string; turns: number; usage: Usage };
  /** The provider rejected a request, and took the same one without its images. */
  images_refused: object;
  /** The same, for the reasoning and the signatures of earlier replies. */
  reasoning_refused: object;
  prompted: { instructions?: string; prompt?: string };
  step_called: StepAddress & { call: string; tool: string; args: Args; polls?: boolean; title?: string };
  step_asked: StepAddress & { call: string; title?: string };
  plan_started: StepAddress & { call: string };
  step_waiting: StepAddress & { until: number; why: string; title?: string };
  block_started: StepAddress & { items: unknown[]; title?: string };
  step_ended: StepAddress & {
    /** `failed` ends the run. A step that is `done` and has a `problem` has failed too, and the run goes on. */
    status: 'done' | 'skipped' | 'failed';
    problem?: string;
    /** It had a check, which held. */
    checked?: boolean;
    title?: string;
    /** What to post of it. */
    shown?: { text: string; data?: unknown };
  };
  /** The agent has its ending, and undoes and cleans up first. With `asks`, it undoes nothing unasked. */
  closing_started: { ending: Ending; reason?: string; filtered?: boolean; asks?: boolean; stopped?: boolean };
  undo_offered: { call: string };
  undo_started: object;
  /** `otherArgs` are the values that it could go back to instead. */
  undo_called: StepAddress & { call: string; tool: string; args: Args; otherArgs?: Args };
  undo_switched: { call: string; by: Person };
  /** The preview of a step's undo, just after the step. */
  undo_previewed: StepAddress & { hash: string };
  /** Someone has said what became of the write that it was closing for, so the steps go on. */
  closing_cancelled: { by: Person };
  nudged: { text: string };
  output_given: { value: unknown };
  /** One of a recipe's `retry` commands. */
  check_called: { call: string; tool: string; args: Args };
  /** With `steps`, from the first step. Otherwise from the prompt. */
  attempt_repeated: { reason: string; steps: boolean };
  agent_started: { call: string; title: string; task?: string; recipe?: RecipeRef; settings: AgentSettings };

  approval_requested: CallCard | PlanCard;
  vote_cast: { call: string; revision: number; vote: Vote; forThread?: boolean };
  /** `typed` is what they had written in the form, which is given back to them. */
  vote_refused: { call: string; by: Person; reason: string; where?: Where; typed?: string };
  /** It holds for the rest of the request. */
  reason_given: { call: string; by: Person; text: string };
  /** The gate looked again, and the votes that still count are too few. With `ready`, new rules want no more. */
  approval_pending: {
    call: string;
    needs: Requirement[];
    votes: Vote[];
    destination?: Destination;
    freeze?: FreezePeriod;
    ready?: boolean;
    /** It was `ready` before this too. */
    again?: boolean;
  };
  /** It is approved, and could not be sent. It keeps its votes until someone has it tried again. */
  call_postponed: { call: string; reason: string };
  /** People could not be looked up, so the gate could not decide. It waits until someone has it tried again. */
  call_stalled: { call: string; reason: string; expiresAt: number };
  call_resumed: { call: string; by: Person };
  approval_reminded: { call: string };
  call_edited: { call: string; by: Person; args: Args };
  question_asked: { call: string; question: Question };
  question_withdrawn: { call: string; index: number };
  question_answered: { call: string; index: number; by: Person; answer: QuestionAnswer };

  // Permitted, and executed.
  /** `unchecked` names the parts of the tool's schema that could not be read, and were left to its server. */
  call_permitted: {
    call: string;
    tool: string;
    args: Args;
    why: string;
    ruleName?: string;
    unchecked?: string[];
    previewChecked?: boolean;
    planned?: PlanVotes;
    undo?: FixedUndo;
    /** On the first write of a run that has clean-up, which is judged by it. */
    standing?: Standing;
  };
  /** `write`: it may change something outside its thread and its sandbox. */
  call_started: { call: string; tool: string; args: Args; repeatable: boolean; write: boolean; reached?: Reached };
  call_finished: StoredResult & {
    call: string;
    tool: string;
    outcome: Outcome;
    files?: FileRef[];
    /** What its text came from, besides its own tool. */
    sources?: Source[];
    /** The tools that a search found. */
    found?: string[];
    /** What was amiss with a call that succeeded. */
    warning?: string;
    /** For a call that was never sent: why, and the person or the rule that denied it. */
    reason?: string;
    by?: Person;
    rule?: string;
    ruleName?: string;
    /** The rule that denied it holds only during a freeze. */
    frozen?: boolean;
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
export type Draft = { [Type in keyof EventBodies]: { type: Type } & EventBodies[Type] }[keyof EventBodies] & {
  agent?: string;
  actor?: string;
  /** On a press: the hash of skein.yaml at the time. */
  configHash?: string;
};

export type Event = Draft & { v: number; seq: number; at: number; actor: string; run?: string };

export type EventOf<Type extends Event['type']> = Extract<Event, { type: Type }>;
export type DraftOf<Type extends Event['type']> = Extract<Draft, { type: Type }>;
