import type { Call, CallResult, StepCall } from './calls.ts';
import { awaitsApproval } from './calls.ts';
import type { Ending, FixedUndo, Reached, Requirement, Standing } from './events.ts';
import {
  type AgentSettings,
  type Args,
  type Destination,
  type DraftOf,
  MAIN,
  type Outcome,
  type Person,
  type PlannedCall,
  type RecipeRef,
  type Resolution,
  type Source,
  type StepAddress,
  type ToolTraits,
  type Trigger,
  type Usage,
  type Vote,
} from './events.ts';
import type { Turn } from './history.ts';

/** Raise this when the shape of State or the fold changes: older checkpoints are then thrown away. */
export const STATE_VERSION = 11;

/** One request, as an agent carries it out. A failed run keeps it, and Retry goes on with it. */
export interface Execution {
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
  /** Set while it waits for its recipe's lock. `freed`: it may be its turn. */
  queued?: { holder: string; until: number; freed?: boolean };
  closing?: Closing;
  /** The recipe's `finally`, as a block. */
  finally?: StepState;
  /** The recipe's, as they were rendered after its steps. */
  instructions?: string;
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

export interface StepState {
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
  /** Of a block: its items, the steps of each turn that has begun, the turns under way, and the next to begin. */
  block?: { items: unknown[]; turns: StepState[][]; open: number[]; next: number };
  /** Of a block that was approved together: the calls that have not been made yet, by `planKey`. */
  plan?: { calls: Record<string, PlannedCall>; votes: Vote[]; needs: Requirement[] };
  /** It is among the execution's `changes`. */
  isChange?: boolean;
  /** How far its undo has come. */
  undo?: 'calling' | Outcome;
  fixedUndo?: FixedUndo;
  /** The hash of its undo's preview, just after its call. */
  undoPreview?: string;
  /** Its latest call to its tool that has ended. */
  call?: Pick<StepCall, 'id' | 'tool' | 'input' | 'edits' | 'readOnly'>;
  /** Of that call, of its question, or of its plan. */
  result?: CallResult;
  /** Why it failed, whether or not the run went on. */
  problem?: string;
  /** It had a check, and passed it. */
  checked?: boolean;
  /** Set while it polls: since when, and when it next calls. */
  polling?: { since: number; until: number; why: string };
  /** What a person said of its call, whose outcome was unknown. */
  resolved?: { by: Person; resolution: Resolution };
  /** Someone had its call run again, so each further try is that same call. */
  repeated?: boolean;
  /** Its tool as its first card showed it, which no later try can make more harmless. */
  cardTraits?: ToolTraits;
  /** The subagent that its call started, if that did not finish. */
  subagent?: Agent;
  /** The lock that its subagent held, which its undo needs too. */
  lock?: string;
  /** The failures that its subagent went on from. */
  tolerated?: Tolerated[];
}

/** A step that failed, while its run went on. */
export interface Tolerated {
  label: string;
  problem: string;
  /** It had a check, which did not hold. */
  isCheck: boolean;
}

export interface Agent {
  id: string;
  title?: string;
  /** The recipe that gives it its extensions and settings, which outlast that recipe's run. */
  recipe?: RecipeRef;
  instructions?: string;
  settings: AgentSettings;
  history: Turn[];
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
  turns: number;
  /** How big the model last found its context. */
  contextTokens: number;
}

export interface Run {
  id: string;
  requester: Person;
  /** The `seq` of the event that queued it. */
  requestSeq?: number;
  startedAt: number;
  trigger?: Trigger;
  /** No person asked for it, so there is no requester to approve. */
  unattended?: boolean;
  /** How many calls of blocks have ended and are no longer kept. */
  droppedCalls?: number;
  /** How often it was told that a lock is free. */
  lockOffers?: number;
  /** It answers a message while a card waits, and may only read. */
  isAside?: boolean;
  /** It has asked for a lock, and so may hold one. `locks` has the agent that holds each. */
  locked?: boolean;
  locks: { key: string; agent: string }[];
  /** Of the latest event that began or ended a wait. What was read before it may be out of date. */
  waitedSeq?: number;
  /** The subagents that ended with some of their clean-up left. */
  unclean?: Agent[];
  /** It tries again what is left of an earlier run's clean-up. */
  cleansUp?: { of: string; by: Person };
  /** The extension that it waits for its requester to sign in to. */
  signIn?: string;
  /** The models for which the fallback has had to take over. */
  failedModels?: string[];
  /** Its workspace could not be copied. */
  lacksWorkspaceSkills?: true;
  stoppedBy?: Person;
  /** Why that person ends it without its clean-up. */
  skipReason?: string;
  /** By model. */
  usage: Record<string, Usage>;
}

export interface FailedRun {
  run: string;
  /** Of the event that ended it. */
  seq: number;
  execution: Execution;
}

/** A run that has ended with some of its clean-up left, and all that it takes to try that again. */
export interface UncleanRun extends FailedRun, Pick<Run, 'requester' | 'unattended' | 'trigger'> {
  ending: Ending;
  reason?: string;
  subagents: Agent[];
}

/** A write that was sent, and of which nobody has said since what became. */
export interface UnknownWrite {
  call: string;
  tool: string;
  args: Args;
  agent: string;
  /** Of the event that ended it. */
  seq: number;
  /** The run whose undo or `finally` sent it. */
  cleanUpOf?: string;
}

/** Something that waits for a run, with what was overheard before it. */
export interface QueuedRequest {
  kind: 'message' | 'recipe' | 'retry' | 'cleanUp';
  /** Of the event that queued it. */
  seq: number;
  from: Person;
  turns: Turn[];
  unattended?: boolean;
  trigger?: Trigger;
  execution: Execution;
  /** It came while a card waited, and is not taken by a run until its aside has ended. */
  aside?: boolean;
  /** For a Retry, the run that it goes on with. */
  retries?: FailedRun;
  cleansUp?: Run['cleansUp'];
}

export interface State {
  seq: number;
  queue: QueuedRequest[];
  overheard: Turn[];
  run?: Run;
  /** The aside that is under way, with a state of its own. */
  aside?: { of: number; state: State };
  /** What was asked and answered in asides, until the main conversation may take it in. */
  exchanges: { from: string; turns: Turn[] }[];
  /** The run that ended last. */
  lastRun?: Pick<Run, 'id' | 'droppedCalls'> & { seq: number };
  /** The runs that can be tried again, oldest first. */
  failed: FailedRun[];
  /** The runs that need attention. */
  unclean: UncleanRun[];
  /** Set while a thread from a restored database waits for a person. */
  restored?: true;
  unknownWrites: UnknownWrite[];
  /** The requests that stand in the history unanswered, because the model failed. */
  unanswered?: Pick<Execution, 'requesters' | 'predatesStop'>;
  agents: Record<string, Agent>;
  /** Of the present run, or the last one. */
  calls: Record<string, Call>;
  /** The people, not bots, who have written here, and those of them who wrote to Skein. */
  present: string[];
  talking: string[];
  muted: boolean;
  /** How often the session was begun afresh. */
  renewals: number;
  /** Messages from bots since the last from a person. */
  botTurns: number;
  /** Tools that a person allowed for this thread. */
  grants: { user: string; tool: string; destination?: Destination }[];
  switches: Record<string, boolean>;
  /** The tools that the model has searched out or called, the latest last. With many tools, only these are offered. */
  found: string[];
  /** Results and uploads that were too big for the model, which it may page through. */
  stored: Record<string, string>;
  /** Files that people attached, by the name that each has in the session's folder. */
  uploads: Record<string, string>;
  /** Those that have been put there. What becomes of them then is the agent's business. */
  placed: string[];
  /** What was last recorded of each stage, so that only changes are recorded. */
  stages: Record<string, string>;
  /** A person and an extension, for each sign-in that was passed over. */
  withoutSignIn: string[];
  /** All that the thread's agents have taken in, for `after` rules. It never shrinks. */
  sources: Source[];
  /** To the thread, or to the first request in it. */
  link?: string;
  /** The trigger that started the thread. */
  trigger?: Trigger;
  /** Later posts to the webhook that started the thread. */
  updates: number;
  /** By model. */
  usage: Record<string, Usage>;
}

export const newAgent = (id: string): Agent => ({
  id,
  settings: {},
  history: [],
  execution: { seq: 0, attempt: 1, requesters: [], position: { at: 'think' }, steps: [], changes: [] },
  promptEnd: 0,
  nudges: 0,
  turns: 0,
  contextTokens: 0,
});

export const newState = (): State => ({
  seq: 0,
  queue: [],
  failed: [],
  unclean: [],
  unknownWrites: [],
  overheard: [],
  exchanges: [],
  agents: { [MAIN]: newAgent(MAIN) },
  calls: {},
  present: [],
  talking: [],
  muted: false,
  renewals: 0,
  botTurns: 0,
  grants: [],
  switches: {},
  found: [],
  stored: {},
  uploads: {},
  placed: [],
  stages: {},
  withoutSignIn: [],
  sources: [],
  updates: 0,
  usage: {},
});

export const mainAgent = (state: State): Agent => state.agents[MAIN] as Agent;

export const failedRun = ({ failed }: State, run: string): FailedRun | undefined =>
  failed.find((one) => one.run === run);

/** Of the run that is going, or of one that has failed. */
export const executionOf = (state: State, run: string, agent = MAIN): Execution | undefined =>
  (state.run?.id === run ? state.agents[agent] : failedRun(state, run))?.execution;

/** For a call whose first event is the next in the log. */
export const nextCallId = ({ seq }: State): string => `c${seq + 1}`;

export const openCalls = (state: State): Call[] => Object.values(state.calls).filter(({ phase }) => phase !== 'done');

export const waitingCards = (state: State) => openCalls(state).filter(awaitsApproval);

/** The queued messages that the present run takes at its next step. */
export const joiningMessages = ({ queue, run }: State): QueuedRequest[] =>
  queue.filter(({ kind, from, aside }) => kind === 'message' && !aside && from.id === run?.requester.id);

/** Whose daily budgets a run spends. A trigger's is its own, so that chat cannot starve it. */
export const budgetSubjects = ({ trigger, requester }: Run): string[] =>
  trigger ? [trigger.id] : [requester.id, 'chat'];

export const dayOf = (at: number): string => new Date(at).toISOString().slice(0, 10);

export function addUsage(byModel: Record<string, Usage>, model: string, { input, output, cached }: Usage): void {
  const before = byModel[model] ?? { input: 0, output: 0, cached: 0 };
  byModel[model] = { input: before.input + input, output: before.output + output, cached: before.cached + cached };
}

export const tokensIn = (usage: Record<string, Usage>): number =>
  Object.values(usage).reduce((sum, { input, output }) => sum + input + output, 0);

export const lockHolder = ({ run }: State, key: string): string | undefined =>
  run?.locks.find((lock) => lock.key === key)?.agent;

/** A subagent shares the locks of the agent that started it. */
export const holdsLock = (state: State, { id }: Agent, key: string): boolean =>
  [id, MAIN].includes(lockHolder(state, key) ?? '');

/** A run that needs attention, unless its clean-up is being tried again already. */
export function uncleanRun({ unclean, run, queue }: State, of: string): UncleanRun | undefined {
  const isTried = [run, ...queue].some((one) => one?.cleansUp?.of === of);
  return isTried ? undefined : unclean.find((one) => one.run === of);
}
