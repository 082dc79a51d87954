// What events hold of a recipe, its steps and its ending.
import type { Args } from './basics.ts';
import type { Destination, StoredResult } from './calls.ts';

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

/** One step of a run. `within` has each block around it, outermost first, with the iteration that it is in. */
export interface StepAddress {
  step: string;
  within?: [string, number][];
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
