// The events of one call, from its card to its result.
import type {
  Args,
  Destination,
  FileRef,
  FixedUndo,
  FreezePeriod,
  Outcome,
  Person,
  PlannedCall,
  PlannedWait,
  PlanVotes,
  Preview,
  Question,
  QuestionAnswer,
  Reached,
  Requirement,
  Source,
  Standing,
  StoredResult,
  Task,
  ToolTraits,
  Tries,
  Vote,
  Where,
} from './values/index.ts';

/** Of an escalation that could not find its people, or reach its tool. */
export interface Retries {
  /** When it is tried again. */
  againAt?: number;
  isRetry?: boolean;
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
  /** Only `except_in` lets it through, so any edit would be denied. */
  noEdit?: true;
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
  /** What has changed since a plan was approved that listed this call. */
  sincePlan?: keyof Destination | 'preview' | 'arguments';
  preview?: Preview;
  /** Its votes cover each of these. */
  tries?: Tries;
  /** Of a step. With `isPartial`, more of its arguments come from the step's result. */
  undo?: { tool: string; args: Args; isPartial?: boolean };
}

/** The request to approve a block's calls together. */
export interface PlanCard extends Card {
  kind: 'plan';
  plan: PlannedCall[];
  waits?: PlannedWait[];
  /** How many of its undos are not on the list, as their arguments are not known yet. */
  unlistedUndos?: number;
}

export interface CallEvents {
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
    noEdit?: true;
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
  approval_escalated: {
    call: string;
    key: string;
    afterMs: number;
    /** As skein.yaml has it. */
    to: string[];
    /** The ids that this came to, less those whom an earlier try told. */
    told: string[];
    /** Why some may be missing. */
    problem?: string;
  } & Retries;
  /** An escalation's tool is about to be called, for the card of `call`. */
  page_started: { call: string; key: string; tool: string; args: Args };
  page_finished: { call: string; key: string; tool: string; outcome: Outcome; reason?: string } & Retries;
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
  /** Its server has taken it as a task. */
  task_started: { call: string; task: Task; destination: Destination };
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
