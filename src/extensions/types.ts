import type { RequestListener } from 'node:http';
import type { Keyv } from 'keyv';
import type { Clock } from '../common/clock.ts';
import type { JsonSchema } from '../common/json-schema.ts';
import type { CustomTool, Invocation, ToolSetting } from '../config/custom-tools.ts';
import type { Extension } from '../config/extension.ts';
import type { Parameter } from '../config/parameter.ts';
import type { Destination, FileDigests, Source, Task, ToolTraits } from '../session/events.ts';

export type { JsonSchema };
export type Arguments = Record<string, unknown>;
export type Environment = Record<string, string | undefined>;

export type Log = Record<'info' | 'warn' | 'debug', (fields: object, message: string) => void>;

export interface ManagerOptions {
  env: Environment;
  /** The folder of the configuration, where stdio servers start unless they name another. */
  cwd: string;
  /** skein.yaml and its included files, which the sandbox hides. */
  configFiles?(): string[];
  /** Given to stdio servers as SKEIN_DATA_DIR. */
  dataDir: string;
  log: Log;
  clock: Clock;
  memory: MemoryStore;
  templates: ToolTemplates;
  oauth?: OAuthOptions;
  limits?: Partial<ConnectionLimits>;
  /** Takes the place of every extension that reaches outside the thread. */
  standIn?(extension: Extension): LocalExtension;
}

/** Recipes own parameters and templates, which custom tools use too. */
export interface ToolTemplates {
  schemaOf(parameters: Parameter[]): JsonSchema;
  withDefaults(parameters: Parameter[], args: Arguments): Arguments;
  /** Throws an InputError for a value that cannot be put in its place. */
  invocationOf(tool: CustomTool, args: Arguments, setting: ToolSetting): Invocation;
}

export interface MemoryStore {
  get<T>(key: string): Promise<T | undefined>;
  /** Atomic across replicas. `next` may be run more than once, and changes nothing if it throws. */
  change<T>(key: string, next: (before: T | undefined) => T): Promise<{ before?: T; after: T }>;
}

export interface OAuthOptions {
  /** Its `delete` must return true to only one of several callers: that is what makes a link single-use. */
  store: Keyv;
  /** Where browsers reach `ExtensionManager.routes`. Without it, stored tokens work and nobody can sign in. */
  publicUrl?: string;
  /** Told of each token and client secret before it is used, often more than once. */
  onSecret(value: string): void;
  /** Called once the code is entered and the tokens are stored, with the text that was given to `signInLink`. */
  onSignedIn(resume: string): Promise<void>;
}

export interface ConnectionLimits {
  /** Open connections, over all extensions. */
  connections: number;
  /** How long an unused connection stays open. */
  idleMs: number;
  /** The shortest pause before a server that failed is tried again. */
  retryMs: number;
  /** How long a server's question waits for a person. */
  elicitMs: number;
}

export interface ExtensionManager {
  /**
   * Nearly free once connections are warm, unless `fresh` has every server asked for its tools again.
   * An extension that fails is a status with an `error`, never a throw.
   */
  open(extensions: Extension[], session: SessionScope, options?: { fresh?: boolean }): Promise<ToolTable>;
  /** Whoever opens the link gets a code, and their account is connected once `user` enters it. Throws in plain words. */
  signInLink(extension: Extension, user: string, resume: string): Promise<SignInLink>;
  confirmSignIn: ConfirmSignIn;
  /** Forgets and revokes the tokens that `user` would use, which may be the shared ones. False if there were none. */
  disconnect(extension: Extension, user: string): Promise<boolean>;
  /** Closes the connections of entries that are gone, once their running calls have ended. */
  retire(extensions: Extension[]): Promise<void>;
  /** The pages of a sign-in, by exact path. */
  routes: Record<string, RequestListener>;
  close(): Promise<void>;
}

/** `none`: no code of this person's is waiting. `spent`: that wrong guess was their last. */
export type CodeRefusal = 'none' | 'wrong' | 'spent';

/** What came of entering a code. `overtaken`: another account was connected first. `notResumed`: only the account is. */
export type Confirmation = 'connected' | 'notResumed' | 'overtaken' | CodeRefusal;

/** With `inChat`, the text may be no code at all, and gives `none` unless it is near a code that waits. */
export type ConfirmSignIn = (user: string, typed: string, inChat?: boolean) => Promise<Confirmation>;

export interface SignInLink {
  url: string;
  /** In milliseconds since the epoch. */
  expiresAt: number;
}

export interface SessionScope {
  id: string;
  /** The run's requester, whose credentials are used. A trigger has none. */
  user?: string;
  channel: string;
  private: boolean;
  /** Bytes in the biggest file that the thread takes. */
  uploadLimit?: number;
  /** What the session has read, which whatever it saves passes on. */
  sources?: Source[];
  /** The session's own working folder, created by whoever needs it first. */
  folder: string;
  recipeDir?: string;
  /** The folders of the operator's skills that have files, which the sandbox shows read-only. */
  skillDirs?: string[];
  /** A folder or git repository, copied into `folder` on first use. */
  workspace?: string;
  /** The agent's own extensions, by key, for the types `platform` and `builtin`. */
  localExtensions?: Record<string, LocalExtension>;
}

/** One of the agent's own extensions, whose tools act on the session. */
export interface LocalExtension {
  instructions?: string;
  tools: LocalTool[];
}

/** What an extension says of one of its tools. `harmless` defaults to `readOnly`. */
export interface DeclaredTraits
  extends Partial<ToolTraits>,
    Pick<Tool, 'startsSubagent' | 'changesTools' | 'givesSecret' | 'complete'> {
  readOnly: boolean;
}

export interface LocalTool extends DeclaredTraits {
  name: string;
  description: string;
  inputSchema: JsonSchema;
  run(args: Arguments, context: CallContext): Promise<ToolResult>;
}

export interface ToolTable {
  extensions: ExtensionStatus[];
  /** What the model may see, sorted by name. */
  tools: Tool[];
  /** The same for two tables with the same tools and descriptions. */
  version: string;
  resolve(name: string): Tool | { error: string };
  /** Never throws, and never sends a call twice. */
  call(tool: Tool, args: Arguments, context: CallContext): Promise<ToolResult>;
  /** Of the set-up's own files that the call's command names, as they are now. Nothing where no command runs. */
  fileDigests(tool: Tool, args: Arguments): Promise<FileDigests | undefined>;
  listResources(key?: string): Promise<ToolResult>;
  readResource(key: string, uri: string): Promise<ToolResult>;
}

export interface ExtensionStatus {
  key: string;
  type: Extension['type'];
  configHash: string;
  /** See `Destination`. It is known from the settings, also while the server is away. */
  serverHash: string;
  /** Why it is not connected, in plain words. Absent when it is. */
  error?: string;
  /** Set beside `error` when a sign-in would connect it. */
  signIn?: true;
  /** The server's name and version. */
  server?: string;
  protocol?: string;
  connectMs: number;
  instructions?: string;
  /** Tools that the server has and the model may not see, by full name. */
  filtered: { name: string; reason: string }[];
}

export interface Tool extends ToolTraits {
  /** `extension__tool`. */
  name: string;
  /** `name`, or a stable stand-in where a provider would refuse it. */
  modelName: string;
  extension: string;
  ownName: string;
  /** What people call it, and what its extension says of itself, such as which cluster it reaches. */
  title?: string;
  where?: string;
  /** Its extension's `answered_by`. */
  answeredBy?: string[];
  description: string;
  inputSchema: JsonSchema;
  outputSchema?: JsonSchema;
  schemaHash: string;
  destination: Destination;
  /** Answered by people in the thread, so it is listed but never called. */
  frontend: boolean;
  /** Its call is an agent, which is started through the log so that it outlives the process. */
  startsSubagent?: boolean;
  /** The session may have other tools after it. */
  changesTools?: boolean;
  /** Its result is a secret, whoever calls it. */
  givesSecret?: boolean;
  /** Adds its defaults to arguments that fit its schema. Throws an InputError if they cannot be sent all the same. */
  complete?(args: Arguments): Arguments;
}

export interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

/** A server's question to a person: a form (`schema`) or a page to visit (`url`). */
export interface Elicitation {
  message: string;
  schema?: JsonSchema;
  url?: string;
  /** How long it waits for its answer. */
  waitsMs: number;
}

export interface ElicitationAnswer {
  action: 'accept' | 'decline' | 'cancel';
  content?: Record<string, unknown>;
}

export interface CallContext {
  /** Set on a read that Skein adds to a run by itself. A `repeat` has the `id` of the call that it repeats. */
  purpose?: 'repeat' | 'undo preview';
  id: string;
  /** For the environment of a command that is started for this call. No server gets them. */
  variables?: Record<string, string>;
  signal: AbortSignal;
  onProgress(progress: Progress): void;
  onLog(line: string): void;
  tasks?: TaskKeeper;
  /** `signal` aborts when the answer is no longer wanted. */
  elicit(request: Elicitation, signal: AbortSignal): Promise<ElicitationAnswer>;
}

/** How a call that its server runs as a task outlives the process that sent it. */
export interface TaskKeeper {
  /** The task that an earlier process began. The call is then not sent, and only its result is waited for. */
  begun?: Task;
  keep(task: Task): Promise<unknown>;
  /** Whether the call was cut off by a shutdown, so that its task must run on for the next process. */
  isHandedOver(): boolean;
}

export interface ToolResult {
  /** `unknown`: the call was sent, and then timed out, was cancelled or lost its connection. */
  outcome: 'ok' | 'error' | 'unknown';
  text: string;
  /** Something is amiss with a result that is `ok` all the same. */
  warning?: string;
  /** The server could not be reached, so the call provably did not arrive. */
  unreachable?: true;
  /** `text` without the structured content, where that was added to it for the model. */
  textWithoutData?: string;
  /**
   * Of a command, whose `text` has both. `printed` is its standard output byte for byte, if that is UTF-8. Where a terminal would
   * have drawn over some of a stream, the `whole` one still has that.
   */
  streams?: { stdout: string; stderr: string; printed?: string; wholeStdout?: string; wholeStderr?: string };
  /** Of an HTTP tool, whose `text` is the body. The headers are those that carry an answer, named in lower case. */
  http?: { status: number; headers: Record<string, string> };
  /** Says why `text` is not its whole output, such as the limit that this was over. */
  overLimit?: string;
  /** What the tool had printed when its outcome became unknown. */
  output?: string;
  /** The structured content, or else `text` parsed as JSON. */
  data?: unknown;
  files?: ResultFile[];
  /** What its text came from, besides its own tool. Only Skein's own extensions can say. */
  sources?: Source[];
  /** Tools that the session is offered from now on. */
  found?: string[];
  /** Set once it has been stored as a secret. `text` is then the reference to that. */
  isSecret?: true;
  /** The model is to follow the text, so it is cut later than other results. */
  isInstructions?: boolean;
}

export interface ResultFile {
  name: string;
  mediaType: string;
  bytes: Uint8Array;
  /** Meant for the people in the thread, not for the model. */
  share?: boolean;
}
