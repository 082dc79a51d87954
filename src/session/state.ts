import type { Agent, Execution } from './agents.ts';
import type { Call } from './calls.ts';
import { awaitsApproval } from './calls.ts';
import type { Ending, StepAddress } from './events.ts';
import { type Args, type Destination, MAIN, type Person, type Source, type Trigger, type Usage } from './events.ts';
import type { HistoryMessage } from './history.ts';

/** Raise this when the shape of State or the fold changes: older checkpoints are then thrown away. */
export const STATE_VERSION = 22;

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
  /** It answers a message while a run waits, and may only read. */
  isAside?: boolean;
  /** It has asked for a lock, and so may hold one. `locks` has the agent that holds each, and perhaps its block. */
  locked?: boolean;
  locks: HeldLock[];
  /** Of the latest event that began or ended a wait. What was read before it may be out of date. */
  waitedSeq?: number;
  /** The subagents that ended with some of their clean-up left. */
  unclean?: Agent[];
  /** It tries again what is left of an earlier run's clean-up. */
  cleansUp?: { of: string; by: Person };
  /** The extension that it waits for its requester to sign in to. */
  signIn?: string;
  /** Set where clean-up waits for that. */
  signInExpiresAt?: number;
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

export interface HeldLock {
  key: string;
  agent: string;
  block?: StepAddress;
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
  at?: number;
  from: Person;
  messages: HistoryMessage[];
  unattended?: boolean;
  trigger?: Trigger;
  execution: Execution;
  /** It came while a run waited, and is not taken by a run until its aside has ended. */
  aside?: boolean;
  /** For a Retry, the run that it goes on with. */
  retries?: FailedRun;
  cleansUp?: Run['cleansUp'];
}

export interface State {
  seq: number;
  queue: QueuedRequest[];
  overheard: HistoryMessage[];
  run?: Run;
  /** The aside that is under way, with a state of its own. */
  aside?: { of: number; state: State };
  /** What was asked and answered in asides, until the main conversation may take it in. */
  exchanges: { from: string; messages: HistoryMessage[] }[];
  /** The run that ended last. */
  lastRun?: Run & { seq: number };
  firstRequestSeq?: number;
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
  /** By person, as of their latest request. `null` where the platform does not say. */
  timeZones: Record<string, string | null>;
  muted: boolean;
  /** How often the session was begun afresh. */
  renewals: number;
  /** Messages from bots since the last from a person. */
  botRequests: number;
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
  /** A secret value was stored for it at some time. */
  hasSecrets?: true;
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
  modelTurns: 0,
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
  timeZones: {},
  muted: false,
  renewals: 0,
  botRequests: 0,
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

export function addUsage(byModel: Record<string, Usage>, model: string, usage: Usage): void {
  const { input, output, cached, cacheWrite = 0 } = usage;
  const before = byModel[model] ?? { input: 0, output: 0, cached: 0 };
  byModel[model] = {
    input: before.input + input,
    output: before.output + output,
    cached: before.cached + cached,
    cacheWrite: (before.cacheWrite ?? 0) + cacheWrite || undefined,
  };
}

export const tokensIn = (usage: Record<string, Usage>): number =>
  Object.values(usage).reduce((sum, { input, output }) => sum + input + output, 0);

/** A run that needs attention, unless its clean-up is being tried again already. */
export function uncleanRun({ unclean, run, queue }: State, of: string): UncleanRun | undefined {
  const isTried = [run, ...queue].some((one) => one?.cleansUp?.of === of);
  return isTried ? undefined : unclean.find((one) => one.run === of);
}
