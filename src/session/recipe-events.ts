// The events of a recipe: its steps, its closing, its prompt and its attempts.
import type { AgentSettings, Args, Ending, Person, RecipeRef, StepAddress, TimeWindow } from './values/index.ts';

export interface RecipeEvents {
  prompted: { instructions?: string; prompt?: string; outputs?: Args };
  step_called: StepAddress & {
    call: string;
    tool: string;
    args: Args;
    polls?: boolean;
    givesSecret?: true;
    title?: string;
  };
  step_asked: StepAddress & { call: string; title?: string };
  plan_started: StepAddress & { call: string };
  /** `tried`: how often its call has failed, where it has `tries`. */
  step_waiting: StepAddress & { until: number; why: string; title?: string; tried?: number };
  /** `values` are those of a `recipe` step. The one item of a called recipe's `finally` is that recipe's ending. */
  block_started: StepAddress & {
    items: unknown[];
    itemsAsJson?: Record<number, string>;
    title?: string;
    values?: Record<string, string>;
    window?: TimeWindow;
    lock?: { key: string; waitMs: number };
  };
  /** A private note's text is stored encrypted, under `id`. `to` has groups and ids. */
  note_posted: StepAddress & {
    content: { text: string } | { id: string; until: number };
    to: string[];
    channel?: string;
    hasSecret: boolean;
    title?: string;
  };
  /** With a `refusal`, it was not posted. `isOwed`: the run ended without coming to it. `handedOver` has the ids of its secrets then. */
  note_settled: StepAddress & {
    refusal?: string;
    hasSecret: boolean;
    title?: string;
    isOwed?: boolean;
    handedOver?: string[];
  };
  /** `of` is the `seq` of its `note_posted`. */
  note_shown: { by: Person; of: number; step: string };
  /** The time of a block has come. */
  block_entered: StepAddress;
  /** A loop goes on without this iteration, once that has been undone and cleaned up. */
  iteration_failed: StepAddress & { index: number };
  iteration_closed: StepAddress & { index: number };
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
  undo_previewed: StepAddress & { hash: string; steadyHash?: string };
  /** Someone has said what became of the write that it was closing for, so the steps go on. */
  closing_cancelled: { by: Person };
  nudged: { text: string };
  output_given: { value: unknown };
  /** One of a recipe's `retry` commands. */
  check_called: { call: string; tool: string; args: Args };
  /** With `steps`, from the first step. Otherwise from the prompt. */
  attempt_repeated: { reason: string; steps: boolean };
  agent_started: { call: string; title: string; task?: string; recipe?: RecipeRef; settings: AgentSettings };
}
