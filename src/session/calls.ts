// A call is anything that is asked of a tool or of people, and that ends with a result.

import type {
  Args,
  CallCard,
  Destination,
  Outcome,
  Person,
  PlanCard,
  PlanVotes,
  Preview,
  Question,
  QuestionAnswer,
  StepAddress,
  StoredResult,
  Task,
  ToolTraits,
  Vote,
} from './events.ts';
import { FAILED_PREVIEW } from './events.ts';

interface Voting {
  /** When its card was posted. */
  at: number;
  votes: Vote[];
  /** Why the call, which has its votes, could not be sent. */
  postponed?: string;
  /** New rules want no more votes, and it waits only for a press. */
  ready?: boolean;
  /** Someone has pressed Try again, so a preview that failed is taken anew. */
  isRetried?: boolean;
}

export interface CallApproval extends CallCard, Voting {
  /** Set when only the preview has changed: the one before, and the first revision that had this same call. */
  earlier?: { preview?: Preview; firstRevision: number };
}

export interface PlanApproval extends PlanCard, Voting {}

export type Approval = CallApproval | PlanApproval;

export interface CallResult extends StoredResult {
  outcome: Outcome;
  /** Of the event that ended the call. */
  seq: number;
  at: number;
  by?: Person;
  reason?: string;
  frozen?: boolean;
}

interface AnyCall {
  id: string;
  agent: string;
  /** `new`: the gate must look at it, for the first time or again. `waiting`: on a person or a subagent. */
  phase: 'new' | 'waiting' | 'started' | 'done';
  /** The last event that changed it. */
  seq: number;
  approval?: Approval;
  /** The rules have changed since anyone pressed a button on its card. */
  needsPress?: boolean;
  /** The hash of skein.yaml at that press. */
  pressedUnder?: string;
  /** By key, when each escalation of its card falls due, or how far it has come. */
  escalations?: Record<string, number | 'started' | 'done'>;
  /** Of those whose people could not all be found: whom each try has told. */
  escalationTries?: Record<string, string[][]>;
  /** Set while it waits because people could not be looked up. */
  stalled?: { reason: string; expiresAt: number };
  questions: (Question & { answer?: QuestionAnswer; by?: Person; withdrawn?: boolean })[];
  startedAt?: number;
  result?: CallResult;
}

interface AnyToolCall extends AnyCall {
  /** As the model or the step wrote it, until the gate resolves it. */
  tool: string;
  /** JSON text. */
  input: string;
  schemaHash?: string;
  approval?: CallApproval;
  edits: { by: Person; before: Args }[];
  /** Set when it ran on a plan's votes. */
  planned?: PlanVotes;
  /** The arguments that it was sent with. */
  sent?: Args;
  /** Of the event that began it. */
  sentSeq?: number;
  /** The call that first sent the same for its step, which is this one unless it is a repeat. */
  original?: string;
  /** It was sent as a call that only reads. */
  readOnly?: boolean;
  /** It was sent as a call that may change something outside. */
  write?: boolean;
  /** It may be sent once more, if its worker dies. */
  repeatable?: boolean;
  /** Set once its server runs it as a task. */
  running?: { task: Task; destination: Destination };
}

export interface ModelsCall extends AnyToolCall {
  kind: 'model';
  /** The model turn that made it. */
  modelTurn: number;
}

export interface StepCall extends AnyToolCall {
  kind: 'step';
  address: StepAddress;
  polls?: boolean;
  /** Its result is to be a secret. */
  givesSecret?: true;
  /** From an earlier try of its step. */
  cardTraits?: ToolTraits;
}

export interface UndoCall extends AnyToolCall {
  kind: 'undo';
  address: StepAddress;
  /** JSON text of the values that it could go back to instead. */
  otherInput?: string;
  /** It now has the values of the first reads, and not those read just before its step. */
  isSwitched?: boolean;
}

/** One of a recipe's `retry` commands. */
export interface CheckCall extends AnyToolCall {
  kind: 'check';
  attempt: number;
}

export interface AskCall extends AnyCall {
  kind: 'ask';
  address: StepAddress;
}

/** Asks for the votes on a block with `approve: together`. */
export interface PlanCall extends AnyCall {
  kind: 'plan';
  address: StepAddress;
  approval?: PlanApproval;
}

/** Asks whether a runbook's steps are to be undone. */
export interface OfferCall extends AnyCall {
  kind: 'offer';
}

/** Holds a subagent of an earlier run, while what is left of its clean-up is tried again. */
export interface RevisitCall extends AnyCall {
  kind: 'revisit';
}

export type ToolCall = ModelsCall | StepCall | UndoCall | CheckCall;

export type Call = ToolCall | AskCall | PlanCall | OfferCall | RevisitCall;

export const isToolCall = (call: Call): call is ToolCall => 'tool' in call;

/** What the log, the audit and the metrics call it. */
export const nameOf = (call: Call): string => (isToolCall(call) ? call.tool : call.kind);

export const addressOf = (call: Call | undefined): StepAddress | undefined =>
  call && 'address' in call ? call.address : undefined;

export const editsOf = (call: Call | undefined): ToolCall['edits'] => (call && isToolCall(call) ? call.edits : []);

/** Whether its card can still be approved, denied or edited. */
export const awaitsApproval = <One extends Call>(call: One): call is One & { approval: NonNullable<One['approval']> } =>
  Boolean(call.approval) && call.phase !== 'done' && call.startedAt === undefined;

export function awaitsAnswer(call: Call, index: number): boolean {
  const question = call.questions[index];
  return call.phase !== 'done' && question !== undefined && !question.answer && !question.withdrawn;
}

export const awaitsPerson = (call: Call): boolean =>
  (call.phase === 'waiting' && (awaitsApproval(call) || Boolean(call.stalled))) ||
  call.questions.some((_, index) => awaitsAnswer(call, index));

/** The previews that a card shows. */
export const previewsOn = (card: CallCard | PlanCard): Preview[] =>
  (card.kind === 'plan' ? card.plan : [card]).flatMap(({ preview }) => preview ?? []);

export const failedPreviewsOn = (card: CallCard | PlanCard): Preview[] =>
  previewsOn(card).filter(({ hash }) => hash === FAILED_PREVIEW);
