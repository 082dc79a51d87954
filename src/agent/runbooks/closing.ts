// Between a runbook's ending and its end: running calls finish, steps are undone, and `finally` runs.

import { responsibleFor } from '../../approval/requesters.ts';
import { InputError } from '../../config/errors.ts';
import { stepArguments } from '../../recipes/index.ts';
import { hasDoubtfulUndo, undoableSteps } from '../../session/changes.ts';
import type { Draft, StepAddress } from '../../session/events.ts';
import { stoppedSteps, unknownWrite } from '../../session/execution.ts';
import { type Agent, type Closing, mainAgent, type State } from '../../session/state.ts';
import { FINALLY } from '../../session/step-tree.ts';
import { succeed } from '../conclude.ts';
import type { MoveContext } from '../context.ts';
import { end, isSuccess, notRun, withdrawCalls } from '../endings.ts';
import { resolveTools } from './tools.ts';
import { definitionAt, recipeIn, withVariables } from './variables.ts';

const OFFER_MS = 3_600_000;

/** Takes a closing agent one step further. It has no call that runs. */
export async function close(context: MoveContext, agent: Agent): Promise<void> {
  const { session, clock } = context;
  const { state } = session;
  const { execution } = agent;
  const closing = execution.closing as Closing;
  const next = closing.phase === 'undo' && !closing.problem && closing.undos.at(-1);
  if (next) return undo(context, agent, next);
  const settled = closing.phase === 'settle' ? settle(state, agent, closing, clock.now()) : [];
  if (settled.length > 0)
    return void (await session.append((now) =>
      execution.closing === closing ? settle(now, agent, closing, clock.now()) : [],
    ));
  if (execution.recipe?.finally?.length && !execution.finally)
    return void (await session.append([{ type: 'block_started', agent: agent.id, step: FINALLY, items: [null] }]));
  const { ending, reason, filtered } = closing;
  await (isSuccess(ending)
    ? succeed(context, agent, ending)
    : session.append((now) => end(now, agent, ending, reason, { filtered })));
}

/** Undoes, or asks whether to. Nothing, when there is no more of either to do. */
function settle(state: State, agent: Agent, { ending, asks, offer, problem }: Closing, now: number): Draft[] {
  const { execution } = agent;
  const withdrawn = withdrawCalls(state, agent);
  if (withdrawn.length > 0) return withdrawn;
  const started: Draft[] = [{ type: 'undo_started', agent: agent.id }];
  if (offer !== undefined) return state.calls[offer]?.questions[0]?.answer?.kind === 'done' ? started : [];
  if (isSuccess(ending) || problem || (undoableSteps(execution).length === 0 && !hasDoubtfulUndo(execution))) return [];
  const isFrozen = stoppedSteps(execution).some(({ result }) => result?.frozen);
  const isUnsure =
    unknownWrite(execution) ||
    Object.values(state.calls).some(
      (call) => call.kind === 'model' && !call.readOnly && call.result?.outcome === 'unknown',
    );
  if (!asks && !isFrozen && !isUnsure) return started;
  const { asked = [], requesters } = mainAgent(state).execution;
  const askedOf = [...new Set([...responsibleFor(state), ...requesters.map(({ id }) => id), ...asked])];
  const call = `c${state.seq + 1}`;
  return askedOf.length === 0
    ? []
    : [
        { type: 'undo_offered', agent: agent.id, call },
        { type: 'question_asked', call, question: { text: '', askedOf, expiresAt: now + OFFER_MS } },
      ];
}

async function undo(context: MoveContext, agent: Agent, address: StepAddress): Promise<void> {
  const { session } = context;
  const { id, undo: { tool: name, args: templates } = { tool: '', args: {} } } = definitionAt(agent, address);
  let [args, problem] = [{}, ''];
  try {
    const tool = (await resolveTools(context, agent, [name]))(name);
    if ('error' in tool) throw new InputError(tool.error);
    args = await withVariables(context, agent, address, (variables) =>
      stepArguments(recipeIn(agent), { id: `${id}.undo`, args: templates }, variables, tool.shellArgument),
    );
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    problem = error.message;
  }
  await session.append(({ seq }) => {
    const call = `c${seq + 1}`;
    const called: Draft = { type: 'undo_called', ...address, agent: agent.id, call, tool: name, args };
    return problem ? [called, notRun(call, name, problem)] : [called];
  });
}
