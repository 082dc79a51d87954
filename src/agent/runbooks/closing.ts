// Between a runbook's ending and its end: running calls finish, steps are undone, and `finally` runs.

import { CLEAN_UP_WAIT_MS, standIns } from '../../approval/clean-up.ts';
import { responsibleFor } from '../../approval/requesters.ts';
import type { Agent, Closing } from '../../session/agents.ts';
import { innerExecutions } from '../../session/changes.ts';
import { dueFinally, hasOwnFinallyLeft, hasUndosLeft, nextUndo } from '../../session/clean-up.ts';
import type { Draft } from '../../session/events.ts';
import { isSuccess } from '../../session/events.ts';
import { currentSteps } from '../../session/execution.ts';
import type { State } from '../../session/state.ts';
import { mainAgent, nextCallId } from '../../session/state.ts';
import { FINALLY } from '../../session/step-tree.ts';
import { ifLookUpFailed, patientDirectory } from '../calls/look-ups.ts';
import { succeed } from '../conclude.ts';
import type { MoveContext } from '../context.ts';
import { finish, isInDoubt, notRun, withdrawCalls } from '../endings.ts';
import { startFinally } from './finally.ts';
import { handOverNext } from './hand-over.ts';
import type { StepEvents } from './steps/beginning.ts';
import { isUndoFrozen, previewUndo, undoStep } from './undo.ts';

/** Takes a closing agent one step further. It has no call that runs. */
export async function close(given: MoveContext, agent: Agent): Promise<void> {
  const context = { ...given, directory: patientDirectory(given) };
  const { session } = context;
  const { execution } = agent;
  const closing = execution.closing as Closing;
  const append = (events: (state: State) => Draft[]) =>
    session.append((state) => (agent.execution.closing === closing && !state.run?.stoppedBy ? events(state) : []));

  if (withdrawCalls(session.state, agent).length > 0)
    return void (await append((state) => withdrawCalls(state, agent)));
  const next = nextUndo(execution);
  const between = next && dueFinally(execution, closing.undos);
  if (between) return void (await append(() => [startFinally(agent, between)]));
  if (next) return undoStep(context, agent, next);
  const settled = closing.phase === 'settle' && (await settle(context, agent, closing));
  if (settled) return void (await append(settled));
  const own = closing.phase !== 'finally' && hasOwnFinallyLeft(execution) ? { step: FINALLY } : undefined;
  const last = dueFinally(execution, []) ?? own;
  if (last) return void (await append(() => [startFinally(agent, last)]));
  const { cleansUp, requestSeq = 0 } = session.state.run ?? {};
  const handedOver = cleansUp && (await handOverNext(context, agent, requestSeq));
  if (handedOver) return void (await session.append([handedOver]));
  const { ending, reason, filtered } = closing;
  await (isSuccess(ending) && session.state.calls[agent.id]?.kind !== 'revisit'
    ? succeed(context, agent, ending)
    : append((state) => finish(state, agent, { ending, reason, filtered })));
}

/** The events that begin the undo, or ask whether to. Nothing, when there is no more of either to do. */
async function settle(
  context: MoveContext,
  agent: Agent,
  { offer, failedUndo }: Closing,
): Promise<StepEvents | undefined> {
  const { execution } = agent;
  if (!hasUndosLeft(execution) || failedUndo || offer === 'unanswered') return undefined;
  // These have had no verdict, which is where a step's undo is first previewed.
  for (const { address } of currentSteps(execution)) await previewUndo(context, agent, address);
  if (offer === 'accepted' || !(await mustAsk(context, agent)))
    return () => [{ type: 'undo_started', agent: agent.id }];

  const { state } = context.session;
  const { asked = [], requesters } = mainAgent(state).execution;
  const others = await standIns(context, context.session).catch(ifLookUpFailed);
  const askedOf = [...new Set([...(others ?? responsibleFor(state)), ...requesters.map(({ id }) => id), ...asked])];
  const hasNobody = askedOf.length === 0 || (others?.length === 0 && asked.length === 0 && requesters.length === 1);
  const expiresAt = context.clock.now() + CLEAN_UP_WAIT_MS;
  return (now) => {
    const call = nextCallId(now);
    const question: Draft = { type: 'question_asked', call, question: { text: '', askedOf, expiresAt } };
    return [
      { type: 'undo_offered', agent: agent.id, call },
      hasNobody ? notRun(call, 'offer', 'There is nobody to ask.') : question,
    ];
  };
}

/** Only a step that has plainly failed has the steps undone unasked. */
async function mustAsk(context: MoveContext, agent: Agent): Promise<boolean> {
  const { state } = context.session;
  const { execution } = agent;
  const { asks, ending } = execution.closing as Closing;
  const onlyPromptFailed = ending === 'failed' && execution.position.at !== 'step';
  // Its own steps came before those, and undos go newest first.
  const isLeftInside = innerExecutions(execution).some(
    (inner) => hasUndosLeft(inner) || inner.closing?.offer === 'declined',
  );
  return (
    Boolean(asks) || onlyPromptFailed || isLeftInside || isInDoubt(state, execution) || isUndoFrozen(context, agent)
  );
}
