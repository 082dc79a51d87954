import { dueEscalations } from '../approval/escalation.ts';
import { hasExpired, hasUnansweredQuestion, needsReminder } from '../approval/expiry.ts';
import type { Settings } from '../config/schema.ts';
import type { Agent } from '../session/agents.ts';
import type { Call } from '../session/calls.ts';
import { awaitsApproval } from '../session/calls.ts';
import { nextUndo, undosOf } from '../session/clean-up.ts';
import type { Escalation, StepAddress } from '../session/events.ts';
import { MAIN } from '../session/events.ts';
import { type StepAction, stepActions, stepsAtHand } from '../session/execution.ts';
import { heldLock, holdsLock, isLockInUse, missingLock, mustWaitFor, revisitedStep } from '../session/locks.ts';
import { joiningMessages, mainAgent, openCalls, type State } from '../session/state.ts';
import { addressKey, isWithin, stepAt } from '../session/step-tree.ts';
import { missedOnCard } from '../session/windows.ts';
import { withdrawCalls } from './endings.ts';
import { outlastsStop } from './halt.ts';
import { isHeld, mayMove } from './runbooks/holds.ts';
import type { LockForStep } from './runbooks/lock.ts';

/** One thing to do. Moves with different keys may run at once. */
export type Move = { key: string; inAside?: boolean } & (
  | { kind: 'begin' }
  | { kind: 'startAside'; of: number }
  | { kind: 'halt'; crash?: string }
  | { kind: 'skipSignIn'; extension: string }
  | { kind: 'unlock'; lock: string }
  | { kind: 'lock' | 'prompt' | 'think' | 'conclude' | 'close' | 'abandon'; agent: Agent }
  | { kind: 'lockBlock'; agent: Agent; lock: LockForStep }
  | (StepAction & { agent: Agent })
  | { kind: 'call'; call: Call }
  | { kind: 'remind'; call: Call }
  | { kind: 'escalate'; call: Call; step: [key: string, Escalation] }
);

/**
 * The agent loop, as a function of the log: everything that can be done now. A worker that starts afresh after a
 * crash asks the same question and gets the same answer, which is all the recovery there is.
 */
export function nextMoves(state: State, limits: Settings['limits'], now: number): Move[] {
  if (state.run?.stoppedBy) return [{ kind: 'halt', key: 'halt' }];
  if (state.restored) return [];
  return [...runMoves(state, limits, now), ...asideMoves(state, limits, now)];
}

/** One message at a time. */
function asideMoves({ aside, queue }: State, limits: Settings['limits'], now: number): Move[] {
  if (aside)
    return runMoves(aside.state, limits, now).map((move) => ({
      ...move,
      key: `aside ${aside.of} ${move.key}`,
      inAside: true,
    }));
  const next = queue.find((one) => one.aside);
  return next ? [{ kind: 'startAside', key: 'aside', of: next.seq }] : [];
}

function runMoves(state: State, limits: Settings['limits'], now: number): Move[] {
  if (!state.run) return state.queue[0] && !state.queue[0].aside ? [{ kind: 'begin', key: MAIN }] : [];
  const { signIn, signInExpiresAt = Infinity } = state.run;
  if (signIn) return now >= signInExpiresAt ? [{ kind: 'skipSignIn', key: 'sign-in', extension: signIn }] : [];
  const { run } = state;
  const open = openCalls(state);
  const unlocks = run.locks.flatMap((held): Move[] =>
    isLockInUse(state, held) ? [] : [{ kind: 'unlock', key: `unlock ${held.key}`, lock: held.key }],
  );
  // Its subagents share its lock, and so wait for it.
  const { lock } = mainAgent(state).execution.recipe ?? {};
  const running = lock && !heldLock(state, lock) ? [mainAgent(state)] : runningAgents(state, limits.max_subagents);
  const moves = running.flatMap((agent): Move[] => {
    const calls = open.filter((call) => call.agent === agent.id);
    const own = isHeld(state, agent) ? heldMoves(state, agent, calls, now) : agentMoves(state, agent, calls, now);
    const movable = calls.filter((call) => mayMove(state, call));
    return [...movable.flatMap((call) => callMove(state, call, now) ?? escalations(state, call, now)), ...own];
  });
  return [...unlocks, ...moves];
}

/** `calls` are the agent's open ones. */
function agentMoves(state: State, agent: Agent, calls: Call[], now: number): Move[] {
  const { execution } = agent;
  const { position, closing, recipe } = execution;
  const own = { key: agent.id, agent };
  const forRevisit = lockForRevisit(state, agent, now);
  if (forRevisit) return forRevisit;
  if (recipe?.lock && !holdsLock(state, agent, recipe.lock))
    return mustWaitFor(state, agent, recipe.lock, now) ? [] : [{ kind: 'lock', ...own }];

  /** `move`, once it has the locks of the blocks around the step that it begins or undoes. */
  function locked(move: Move, address: StepAddress | undefined, isUndo = false): Move[] {
    const wanted = address && missingLock(state, agent, address, isUndo);
    if (!wanted) return [move];
    const lock = { ...wanted, address, isUndo };
    return mustWaitFor(state, agent, lock.key, now)
      ? []
      : [{ kind: 'lockBlock', key: `lock ${lock.key}`, agent, lock }];
  }

  const steps = () =>
    stepActions(execution, now).flatMap((action) => {
      const move = { ...action, key: `${agent.id} ${addressKey(action.address)}`, agent };
      if (action.kind !== 'closeIteration')
        return locked(move, action.kind === 'startStep' ? action.address : undefined);
      const { address: iteration } = action;
      if (calls.some((call) => 'address' in call && isWithin(call.address, iteration, iteration.index))) return [];
      const undo = undosOf(execution, iteration).at(-1);
      const isToBeSent = undo && !stepAt(execution, undo)?.undo;
      return locked({ ...move, key: `${move.key} ${iteration.index}` }, isToBeSent ? undo : undefined, true);
    });
  if (closing && stepsAtHand(execution).length > 0) return steps();
  if (closing && withdrawCalls(state, agent).length > 0) return [{ kind: 'close', ...own }];
  if (closing) return calls.length === 0 ? locked({ kind: 'close', ...own }, nextUndo(execution), true) : [];
  if (position.at === 'step') return steps();
  const interrupted =
    agent.id === MAIN && position.at === 'conclude' && agent.modelTurns > 0 && joiningMessages(state).length > 0;
  return calls.length > 0 ? [] : [{ kind: interrupted ? 'think' : position.at, ...own }];
}

/** A subagent cleans up again only under the locks of the blocks that it ran in. Nothing, once the run has those. */
function lockForRevisit(state: State, subagent: Agent, now: number): Move[] | undefined {
  const agent = mainAgent(state);
  const address = revisitedStep(state, subagent.id);
  const wanted = address && missingLock(state, agent, address);
  if (!wanted) return undefined;
  const lock = { ...wanted, address, isUndo: true, isRevisit: true };
  return mustWaitFor(state, agent, lock.key, now) ? [] : [{ kind: 'lockBlock', key: `lock ${lock.key}`, agent, lock }];
}

/** An agent that is held takes in what it has done. Once the run is closing, it gives up the rest. */
function heldMoves(state: State, agent: Agent, calls: Call[], now: number): Move[] {
  const moves = agentMoves(state, agent, calls, now).filter(({ kind }) =>
    ['judgeStep', 'prompt', 'conclude'].includes(kind),
  );
  const isIdle = moves.length === 0 && !calls.some(({ phase }) => phase === 'started');
  return isIdle && mainAgent(state).execution.closing ? [{ kind: 'abandon', key: agent.id, agent }] : moves;
}

function callMove(state: State, call: Call, now: number): Move | undefined {
  const key = `call ${call.id}`;
  if (call.phase !== 'waiting' || now >= (call.stalled?.expiresAt ?? Infinity)) return { kind: 'call', key, call };
  if (!awaitsApproval(call)) return hasUnansweredQuestion(call, now) ? { kind: 'call', key, call } : undefined;
  if (hasExpired(call.approval, now) || missedOnCard(state, call, now)) return { kind: 'call', key, call };
  return needsReminder(call.approval, now) ? { kind: 'remind', key, call } : undefined;
}

/** Each has a key of its own, so that a slow pager holds up neither a vote nor a message. */
const escalations = (state: State, call: Call, now: number): Move[] =>
  [...dueEscalations(state, call, now)].map((step) => ({
    kind: 'escalate',
    key: `escalate ${call.id} ${step[0]}`,
    call,
    step,
  }));

/** Whether a move that is under way goes on through a Stop. */
export const isSparedByStop = (state: State, move: Move): boolean =>
  move.kind === 'call' && !move.inAside && outlastsStop(state, move.call);

/** The thread's own agent, and as many subagents as may run, oldest first. */
function runningAgents(state: State, maxSubagents: number): Agent[] {
  const agents = Object.values(state.agents);
  const mustWait = ({ settings: { serial } }: Agent, index: number) =>
    serial && agents.findIndex((other) => other.settings.serial === serial) < index;
  return agents.filter((agent, index) => !mustWait(agent, index)).slice(0, 1 + maxSubagents);
}
