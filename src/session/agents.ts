// An agent, the request that it carries out, and that request's steps.

import type { CallResult, StepCall } from './calls.ts';
import type {
  AgentSettings,
  Args,
  DraftOf,
  FixedUndo,
  Outcome,
  Person,
  PlannedCall,
  Preview,
  Reached,
  RecipeRef,
  Requirement,
  Resolution,
  Standing,
  StepAddress,
  TimeWindow,
  TokenRequest,
  ToolTraits,
  Vote,
} from './events.ts';
import type { HistoryMessage } from './history.ts';

/** One run of one recipe: an execution's own, or that of a `recipe` step. */
export interface Frame {
  /** The recipe's `finally`, as a block. */
  finally?: StepState;
  /** Stands for the card of a recipe with `approve: together`. */
  wholePlan?: StepState;
}

/** The votes of a card, and the calls that they still cover, by `planKey`. `involved` had asked by then. */
export interface Plan {
  calls: Record<string, PlannedCall>;
  votes: Vote[];
  needs: Requirement[];
  involved: string[];
}

/** The items of a block, the steps of each iteration that has begun, the iterations under way, and the next to begin. */
export interface BlockState {
  items: unknown[];
  /** By iteration, for each item in which text stands for a number such as 1.30. */
  itemsAsJson?: Record<number, string>;
  iterations: StepState[][];
  open: number[];
  next: number;
  /** The iterations that failed under `max_failures`. They stay open until they have been cleaned up. */
  failed?: { index: number; isClosed?: boolean }[];
}

/** One request, as an agent carries it out. A failed run keeps it, and Retry goes on with it. */
export interface Execution extends Frame {
  /** Absent for a message, which goes straight to the model. */
  recipe?: RecipeRef;
  /** Of the event that asked for it. */
  seq: number;
  /** When it first ran, and for whom: `now` and `requester` in its templates, also after a Retry. */
  started?: { at: number; by: Person };
  /** Every person who asked for it or retried it. */
  requesters: Person[];
  /** A trigger's `by`, which approves in the requester's place, also when a person retries its run. */
  approvers?: string[];
  via?: TokenRequest;
  /** The token or the webhook that may read its result. */
  owner?: string;
  onBehalfOf?: Person;
  /** Why it was asked for: a requester's words, or its trigger's name. */
  reason?: string;
  /** To the latest message that asked for it. */
  link?: string;
  /** Nobody is there to write a first message. */
  headless?: boolean;
  /** On a schedule's trial: that schedule's channel, whose rules hold too. */
  trialFor?: string;
  /** It was asked for before a Stop, so its requester must confirm each write. */
  predatesStop?: boolean;
  /** Counted by a recipe's `retry` checks. */
  attempt: number;
  position: Position;
  /** The steps that have begun, in the order that they began. */
  steps: StepState[];
  /** The steps that have sent a write or have an undo, in the order that their calls ended. */
  changes: StepAddress[];
  /** Whether any step has been `repeated`, so that a long loop need not be searched for one after each event. */
  hasRepeated?: boolean;
  /** When its first write was sent, by it or a subagent. */
  firstWriteAt?: number;
  /** The groups that its cards have asked. */
  asked?: string[];
  /** What its calls needed and got, and from whom. Those people answer for its clean-up. */
  approved?: { needs: Requirement[]; voters: string[] };
  /** Of its requesters, at its first write. */
  standing?: Standing;
  /** Whoever answered one of its questions with a value, which its later calls may hold. */
  informants?: Person[];
  /** Where its writes went, each place once. */
  reached?: Reached[];
  /** The locks that it waits for. `freed`: it may be its turn. */
  queues?: { key: string; holder: string; until: number; freed?: boolean }[];
  closing?: Closing;
  /** The undo of a failed iteration that did not succeed, until the execution closes. */
  failedUndo?: Closing['failedUndo'];
  outputs?: Args;
  unposted?: UnpostedNote[];
  /** The ids of the secrets that were handed over by a note whose step the run never came to. */
  handedOver?: string[];
  /** The recipe's, as they were rendered after its steps. */
  instructions?: string;
}

/** `seq` is of the event that said that it was not posted. */
export interface UnpostedNote extends Pick<StepState, 'note'> {
  address: StepAddress;
  refusal: string;
  hasSecret: boolean;
  /** The run ended without coming to it. */
  isOwed?: boolean;
  seq: number;
}

/** What is done between an execution's ending and its end. */
export interface Closing extends Omit<DraftOf<'closing_started'>, 'type' | 'agent' | 'actor'> {
  /** `settle`: running calls finish, and then it is decided what is undone. */
  phase: 'settle' | 'undo' | 'finally';
  offer?: 'open' | 'accepted' | 'declined' | 'unanswered';
  /** What is still to be undone, the next one last. */
  undos: StepAddress[];
  /** The step whose undo did not succeed, and why. */
  failedUndo?: { address: StepAddress; why: string };
}

/** `prompt`: the steps are done, and the recipe's text is still to be rendered. */
export type Position = { at: 'step'; step: string } | { at: 'prompt' | 'think' | 'conclude' };

export interface StepState extends Frame {
  id: string;
  /**
   * - `pending`: its call is to be made again.
   * - `calling`: its call is open.
   * - `returned`: its call has ended, and the result is still to be judged.
   * - `running`: it is a block, and its steps are under way.
   * - `done`, `skipped`: the execution has gone past it.
   * - `failed`: it ended the run.
   */
  status: 'pending' | 'calling' | 'returned' | 'running' | 'done' | 'skipped' | 'failed';
  title?: string;
  /** Of the event that began it. */
  seq?: number;
  block?: BlockState;
  /** Of a block that was approved together. */
  plan?: Plan;
  window?: TimeWindow;
  lock?: { key: string; waitMs: number };
  /** Of a `recipe` step. */
  values?: Record<string, string>;
  /** Of a `notify` step, while its note is on its way. */
  note?: { seq: number; hasSecret: boolean };
  /** How often its call has failed, and the votes that cover its next try. */
  tried?: number;
  triesPlan?: Plan;
  /** It is among the execution's `changes`. */
  isChange?: boolean;
  /** For its call and for its undo: the call that first sent the arguments that were sent last. */
  firstSent?: Partial<Record<'step' | 'undo', { call: string; argsHash: string }>>;
  /** The last call that it sent ended in an error. */
  hasErred?: boolean;
  /** How far its undo has come. */
  undo?: 'calling' | Outcome;
  fixedUndo?: FixedUndo;
  /** The hash of its undo's preview, just after its call. */
  undoPreview?: Pick<Preview, 'hash' | 'steadyHash'>;
  /** Its latest call to its tool that has ended. */
  call?: Pick<StepCall, 'id' | 'tool' | 'input' | 'edits' | 'readOnly' | 'givesSecret' | 'sentSeq'>;
  /** Of that call, of its question, or of its plan. */
  result?: CallResult;
  /** Why it failed, whether or not the run went on. */
  problem?: string;
  /** It had a check, and passed it. */
  checked?: boolean;
  /** Set while it waits for a time: since when, and until when. */
  polling?: { since: number; until: number; why: string };
  /** What a person said of its call, whose outcome was unknown. */
  resolved?: { by: Person; resolution: Resolution };
  /** Someone had its call run again, so each further try is that same call. */
  repeated?: boolean;
  /** Its tool as its first card showed it, which no later try can make more harmless. */
  cardTraits?: ToolTraits;
  /** The subagent that its call started, if that did not finish. */
  subagent?: Agent;
  /** The same, for its undo. */
  undoSubagent?: Agent;
  /** What its last subagent did, whether or not that finished. */
  inner?: InnerFacts;
}

/** What a step must know of its subagent after that has ended. */
export interface InnerFacts {
  /** Some write of it stands, or may. */
  holdsWrite: boolean;
  /** The lock that it held, which the step's undo needs too. */
  lock?: string;
  /** The arguments of one of its calls that someone edited. */
  edited?: string;
  failedCheck: boolean;
  tolerated: Tolerated[];
}

/** A step that failed, while its run went on. */
export interface Tolerated {
  label: string;
  problem: string;
  /** A check did not hold, or was never reached. */
  isCheck: boolean;
}

export interface Agent {
  id: string;
  title?: string;
  /** The recipe that gives it its extensions and settings, which outlast that recipe's run. */
  recipe?: RecipeRef;
  instructions?: string;
  settings: AgentSettings;
  history: HistoryMessage[];
  /** What it is carrying out or, between runs, what it carried out last. */
  execution: Execution;
  /** Where in the history the recipe's prompt ends, which is where another attempt starts. */
  promptEnd: number;
  nudges: number;
  output?: { value: unknown };
  /** The model's last reply was cut off at its limit on output. */
  truncated?: boolean;
  /** Why its last run failed, where the end of its history may be the cause and would fail the next one too. */
  stuckOn?: 'crash' | 'filter';
  /** Model turns in this run. */
  modelTurns: number;
  /** How big the model last found its context. */
  contextTokens: number;
}
