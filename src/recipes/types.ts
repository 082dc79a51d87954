import type { Extension } from '../config/extension.ts';
import type { AskParameter, Parameter } from '../config/parameter.ts';
import type { Previews } from '../config/previews.ts';
import type { StepKind, StepOutline } from '../session/events.ts';

export type Values = Record<string, string>;

export type { Parameter };

export interface RecipeSettings {
  goose_provider?: string;
  goose_model?: string;
  temperature?: number;
  max_turns?: number;
}

export interface Retry {
  max_retries: number;
  checks: { type: 'shell'; command: string }[];
  on_failure?: string;
  timeout_seconds: number;
  on_failure_timeout_seconds: number;
}

/** Every field that a step can be written with. Its texts stay templates until it runs. */
export interface StepFields extends StepOutline {
  title?: string;
  if?: string;
  args: Record<string, unknown>;
  /** What to say when `assert` does not hold. */
  message?: string;
  continue_on_error: boolean;
  poll?: { everyMs: number; timeoutMs: number };
  show?: boolean | string;
  undo?: { tool: string; args: Record<string, unknown>; on_error?: boolean };
  steps?: Step[];
  /** The name of a loop's item. */
  as?: string;
  wait?: string;
  ask?: string;
  by?: string[];
  expires?: string;
  parameters?: AskParameter[];
  latest?: string;
  lock?: string;
  lock_wait?: string;
  values?: Record<string, unknown>;
  called?: Recipe;
  secret?: boolean;
  /** In place of `args`, for a call that a token asks for. These are data, and no templates. */
  given?: Record<string, unknown>;
  notify?: string;
  to?: string[];
  channel?: string;
  private?: boolean;
}

type Always = 'id' | 'title' | 'if' | 'args' | 'continue_on_error';
type Checking = 'assert' | 'message';
type Calling = Checking | 'until' | 'poll' | 'show' | 'undo' | 'tries' | 'secret' | 'given';
type Looping = 'as' | 'at_once' | 'approve' | 'max_failures';
type CallingRecipe = 'values' | 'called' | 'approve';

/** A step that has the fields `Has`, may have the fields `May`, and has no others. */
type Kind<Name extends StepKind, Has extends keyof StepFields, May extends keyof StepFields = never> = {
  kind: Name;
} & Required<Pick<StepFields, Has>> &
  Pick<StepFields, Always | May> & { [Field in Exclude<keyof StepFields, 'kind' | Always | Has | May>]?: undefined };

export type CallStep = Kind<'call', 'tool', Calling>;
export type CallLoopStep = Kind<'callLoop', 'tool' | 'for_each', Calling | Looping>;
export interface BlockStep
  extends Kind<'block', 'steps', 'for_each' | Looping | 'at' | 'latest' | 'lock' | 'lock_wait'> {}
export interface RecipeStep extends Kind<'recipe', 'recipe', CallingRecipe> {}
export interface RecipeLoopStep extends Kind<'recipeLoop', 'recipe' | 'for_each', CallingRecipe | Looping> {}
export type WaitStep = Kind<'wait', 'wait'>;
export type AskStep = Kind<'ask', 'ask', Checking | 'by' | 'expires' | 'parameters'>;
export type NotifyStep = Kind<'notify', 'notify', 'to' | 'channel' | 'private'>;
export type CheckStep = Kind<'check', 'assert', 'message'>;

export type Step =
  CallStep | CallLoopStep | BlockStep | RecipeStep | RecipeLoopStep | WaitStep | AskStep | NotifyStep | CheckStep;

/** What templates see of a step. */
export interface StepResult {
  ok: boolean;
  text: string;
  data: unknown;
  /** Of a custom command: its standard output exactly, and its standard error. */
  stdout?: string;
  stderr?: string;
  /** Of an HTTP tool: its answer's status, or null if none came, and its headers, named in lower case. */
  status?: number | null;
  headers?: Record<string, string>;
  /** Of a loop: each iteration's result or, for a block, its steps' results by id. */
  items?: unknown[];
  /** The same, under each item that is a word or a number. */
  by_item?: Record<string, unknown>;
  /** The items whose iterations failed, under `max_failures`. */
  failed?: unknown[];
}

export type RecipeExtension = Extension & { read_only?: boolean };

/** An entry of `extensions` that names a configured extension instead of defining one. */
export interface NamedExtension {
  name: string;
  available_tools: string[];
  read_only: boolean;
}

export interface SubRecipe {
  name: string;
  description?: string;
  values: Values;
  sequential_when_repeated: boolean;
  recipe: Recipe;
}

interface RecipeFields {
  name: string;
  /** It was found among the configured recipes by its name. Any other file can call itself what it likes. */
  isOffered?: boolean;
  /** It lies in a folder with `define_tools: false`. Its author chose its name, so it is never `isOffered`. */
  isRestricted?: boolean;
  /** It is restricted, or a restricted recipe runs it, so it keeps to that folder's limits. */
  isLimited?: boolean;
  /** The real path of the recipe's folder: `recipe_dir` in templates. */
  dir: string;
  /** The file's text, with `extends` and `include` expanded. */
  source: string;
  version: string;
  title: string;
  description: string;
  author?: { contact?: string; metadata?: string };
  parameters: Parameter[];
  /** A template, also once resolved: it may read the results of steps. */
  instructions?: string;
  /** A template, like `instructions`. */
  prompt?: string;
  /** Absent when the recipe has no list, and so uses the configured extensions. */
  extensions?: RecipeExtension[];
  named_extensions: NamedExtension[];
  settings: RecipeSettings;
  activities: string[];
  response?: { json_schema: Record<string, unknown> };
  retry?: Retry;
  lock?: string;
  /** Templates, also once resolved. */
  previews?: Previews;
  steps: Step[];
  finally?: Step[];
  approve?: 'together';
  /** Templates, also once resolved. */
  outputs?: Record<string, unknown>;
  lock_wait?: string;
  afterwards?: 'configured';
}

/** A checked recipe, with no values in it yet. */
export interface Recipe extends RecipeFields {
  file: string;
  sub_recipes: SubRecipe[];
  warnings: string[];
  /** What is wrong with its file now, when this is the last good version. */
  brokenEdit?: string;
}

export interface ResolvedSubRecipe extends SubRecipe {
  /** The keys of `values` that hold free text from an untrusted source. */
  untrusted: string[];
}

/** A recipe with its values. Plain JSON that needs no file. */
export interface ResolvedRecipe extends RecipeFields {
  hash: string;
  commit?: string;
  /** Its requester's, as it was when they asked, if its templates read it. */
  email?: { of: string; address: string };
  values: Values;
  /** The `message:` activity. */
  opening?: string;
  /** Extensions that were given a relative path by an untrusted source, and so must start in the session's folder. */
  start_in_session_folder: string[];
  sub_recipes: ResolvedSubRecipe[];
}

/** What templates see of a run, beside the values. */
export interface RunVariables {
  steps: Record<string, StepResult>;
  requester?: { id: string; name: string; email?: string };
  now?: string;
  /** The item of each loop around a step, by its name, and in `finally` the run's `ending`. */
  locals?: Record<string, unknown>;
}

/** A person's e-mail address, or a sentence that says why it is not known. */
export type Email = { address: string } | { missing: string };

/** Whoever gives a recipe its values. */
export interface Giver {
  /** True only for the operator's own command line. */
  trusted: boolean;
  /** In which a time with no zone is read. Without it such a time is refused. */
  timeZone?: string;
}

export interface CheckedValues {
  values: Values;
  missing: Parameter[];
  errors: Record<string, string>;
}

export type StepVerdict = { pass: true } | { pass: false; kind: 'until' | 'assert'; message: string };
