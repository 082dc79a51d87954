// The values that events hold. They are part of the stored format too.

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

/** A call that its server runs as a task, whose result any process can fetch. */
export interface Task {
  id: string;
  createdAt?: string;
  /** The HTTP session that began it. Many servers show a task to no other. */
  mcpSession?: string;
}

export interface Usage {
  input: number;
  output: number;
  cached: number;
  /** The share of `input` that was written to the provider's cache. */
  cacheWrite?: number;
}

/** `callLoop` and `recipeLoop` are a call and a `recipe` step with `for_each`. A `block` may be a loop too. */
export type StepKind = 'call' | 'callLoop' | 'block' | 'recipe' | 'recipeLoop' | 'wait' | 'ask' | 'notify' | 'check';

/** A step of a recipe, as far as the order of steps and their endings depend on it. */
export interface StepOutline {
  kind: StepKind;
  id: string;
  title?: string;
  wait?: string;
  ask?: string;
  as?: string;
  until?: string;
  assert?: string;
  continue_on_error?: boolean;
  tool?: string;
  steps?: StepOutline[];
  for_each?: unknown[] | string;
  at_once?: number;
  approve?: 'together';
  undo?: { tool: string; on_error?: boolean };
  tries?: Tries;
  at?: string;
  max_failures?: number;
  /** The name that a `recipe` step gives, and that recipe. */
  recipe?: string;
  called?: RecipeOutline;
}

export interface RecipeOutline {
  name: string;
  /** It is the recipe on offer under that name, and not some other file that is called the same. */
  isOffered?: boolean;
  /** It lies in a folder with `define_tools: false`. */
  isRestricted?: boolean;
  steps: StepOutline[];
  finally?: StepOutline[];
  approve?: 'together';
}

export interface Tries {
  count: number;
  everyMs: number;
}

/** When a block may begin, and by when its first write must be sent. */
export interface TimeWindow {
  from: number;
  until: number;
}

/** A pause that a plan's card tells of: a block's time, or a `wait` of this length, which comes `times` times. */
export type PlannedWait = { label: string } & ({ window: TimeWindow } | { length: string; times: number });

/** One step of a run. `within` has each block around it, outermost first, with the iteration that it is in. */
export interface StepAddress {
  step: string;
  within?: [string, number][];
}

/** A call that a block will make, and that needs approval. */
export interface PlannedCall extends StepAddress {
  undo?: boolean;
  /** Its step and its items, for people. */
  label: string;
  /** The two parts of that, for a step in a loop. */
  inLoop?: { name: string; item: string };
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
  tries?: Tries;
  /** The time of the block that it is in. Its votes hold for no other. */
  at?: number;
}

/** A resolved recipe. The log knows only this much of it, and keeps the rest for the agent. */
export interface RecipeRef extends RecipeOutline {
  title: string;
  hash: string;
  values: Record<string, string>;
  parameters?: { key: string; input_type: string }[];
  /** Of the repository that held its file. */
  commit?: string;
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

/** The name of the source that stands for whatever there is to read. */
export const ANYTHING_READ = 'anything';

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
  /** For a thread's name, which is never updated: the title without what later posts change. */
  name?: string;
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
  escalate?: Escalation[];
}

/** What is done once a card has waited so long: people are told, or a tool pages them. */
export type Escalation = { afterMs: number } & ({ to: string[] } | { tool: string; args?: Args });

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
  /** The same without the time at which it was taken and its scratch folders, if it names any. */
  steadyHash?: string;
  /** The hash of a command's standard output alone, where it printed errors too. */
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
  /** Those that a tool named them for, each with a hash of how it was asked. The vote outlasts the shift. */
  shifts?: Record<string, string>;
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
  /** The fields of that form whose answers are secrets. */
  secretKeys?: string[];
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
  /** Of a command, whose text starts with its standard output. */
  stdout?: StandardOutput;
  /** Of an HTTP tool: its answer's status, and the headers that carry an answer. */
  http?: { status: number; headers: Record<string, string> };
  /** All of it is a secret, and `text` is the reference to that. */
  isSecret?: true;
  /** Why the whole of its text or its data is not there. */
  missing?: { text?: string; data?: string };
}

interface StandardOutput {
  /** How much of the text it is, and the space that was trimmed off its end. */
  length: number;
  end: string;
  /** As it was printed, where a terminal would have shown something else. */
  exact?: StoredResult;
  /** The text is an error, and ends with the exit code. */
  hasFailed?: boolean;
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
  /** Its values with `options_from`, and those that their lists read, if the lists had them just before its step was sent. */
  listed?: Record<string, string>;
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
  /** The id of the person whose work it is. */
  onBehalfOf?: string;
  /** Who made the schedule in chat. */
  creator?: Person;
  /** Why it cannot start, when that is known already. */
  problem?: string;
}

export interface ToolSnapshot {
  name: string;
  schemaHash: string;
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

/** A request that came with a token, through the HTTP API or `/mcp`. */
export interface TokenRequest {
  /** `caller:ci` for a named caller, or `token:` and the id of a person's. */
  token: string;
  /** As people know it. */
  name: string;
  /** Of a named caller's value, so that a new value disowns what the old one began. */
  digest?: string;
  /** Set where it asks for one call, and not for a recipe. */
  tool?: string;
  /** The same for the same request. */
  fingerprint: string;
  /** Another run of this request sent a write whose outcome is unknown. */
  followsUnknown?: boolean;
}
