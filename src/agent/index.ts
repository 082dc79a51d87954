import { InputError, messageOf } from '../config/errors.ts';
import { ModelError } from '../models/index.ts';
import type { Agent } from '../session/agents.ts';
import { isInFinally } from '../session/step-tree.ts';
import { inAside, startAside } from './asides.ts';
import { gate } from './calls/gate.ts';
import { conclude } from './conclude.ts';
import type { MoveContext } from './context.ts';
import { abandon, begin, end, finish } from './endings.ts';
import { escalate } from './escalate.ts';
import { halt } from './halt.ts';
import { think } from './model/think.ts';
import type { Move } from './moves.ts';
import { close } from './runbooks/closing.ts';
import { closeIteration } from './runbooks/iteration.ts';
import { lock, lockBlock } from './runbooks/lock.ts';
import { planBlock } from './runbooks/plan.ts';
import { prompt } from './runbooks/prompt.ts';
import { startStep } from './runbooks/start-step.ts';
import { judgeStep } from './runbooks/verdict.ts';
import { enterBlock } from './runbooks/windows.ts';
import { WaitingForSignIn } from './tools/sign-in.ts';

export { createMoveContext, learnSecrets, type Services } from './context.ts';
export { isSparedByStop, type Move, nextMoves } from './moves.ts';

/** Does one move, which always changes the log unless it is cancelled. Rejects only when the log cannot be written. */
export async function perform(move: Move, context: MoveContext): Promise<void> {
  if (move.inAside)
    return inAside(context, move.kind === 'call' ? move.call : undefined, (own) =>
      perform({ ...move, inAside: false }, own),
    );
  const { session } = context;
  switch (move.kind) {
    case 'begin':
      return void (await session.append(begin));
    case 'startAside':
      return startAside(context, move.of);
    case 'halt':
      return void (await session.append((state) => halt(state, move.crash)));
    case 'remind':
      return void (await session.append([{ type: 'approval_reminded', call: move.call.id }]));
    case 'escalate':
      return escalate(context, move.call, ...move.step);
    case 'skipSignIn':
      return void (await session.append([{ type: 'sign_in_ended', extension: move.extension, how: 'skipped' }]));
    case 'unlock':
      return void (await session.append([{ type: 'lock_released', key: move.lock }]));
    case 'call':
      return gate(context, move.call);
    default:
      return performForAgent(move, context);
  }
}

/** What goes wrong here ends the agent. */
async function performForAgent(move: Extract<Move, { agent: Agent }>, context: MoveContext): Promise<void> {
  const { session, signal, log } = context;
  try {
    if (move.kind === 'closeIteration') await closeIteration(context, move.agent, move.address);
    else if (move.kind === 'lockBlock') await lockBlock(context, move.agent, move.lock);
    else if ('address' in move)
      await { startStep, judgeStep, planBlock, enterBlock }[move.kind](context, move.agent, move.address);
    else if (move.kind === 'abandon') await session.append((state) => abandon(state, move.agent));
    else await { lock, prompt, think, conclude, close }[move.kind](context, move.agent);
  } catch (error) {
    if (signal.aborted || error instanceof WaitingForSignIn) return;
    const expected = error instanceof InputError || error instanceof ModelError;
    if (!expected) log.error({ session: session.thread.id, err: error }, `could not ${move.kind}`);
    // Without the message, in which a provider may quote the request.
    if (error instanceof ModelError) log.warn({ session: session.thread.id, kind: error.kind }, 'the model failed');
    const reason = expected ? error.message : `Skein hit an error of its own: ${messageOf(error)}`;
    const filtered = (error instanceof ModelError && error.kind === 'refusal') || undefined;
    await session.append((state) => {
      const { agent } = move;
      const { closing } = agent.execution;
      const isCleanUp =
        ['close', 'lock', 'lockBlock'].includes(move.kind) || ('address' in move && isInFinally(move.address));
      if (!closing || !isCleanUp) return end(state, agent, 'failed', reason, { filtered });
      return finish(state, agent, { ending: closing.ending, reason: [closing.reason ?? [], reason].flat().join(' ') });
    });
  }
}
