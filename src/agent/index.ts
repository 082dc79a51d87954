import { InputError, messageOf } from '../config/errors.ts';
import { ModelError } from '../models/index.ts';
import { MAIN } from '../session/events.ts';
import { asideContext, startAside } from './asides.ts';
import { conclude } from './conclude.ts';
import type { MoveContext } from './context.ts';
import { begin, end, halt } from './endings.ts';
import { gate } from './gate.ts';
import type { Move } from './moves.ts';
import { WaitingForSignIn } from './sign-in.ts';
import { callStep, judgeStep, lock, prompt } from './steps.ts';
import { think } from './think.ts';

export { createMoveContext, learnSecrets, type Services } from './context.ts';
export { type Move, nextMoves } from './moves.ts';

/** Does one move, which always changes the log unless it is cancelled. Rejects only when the log cannot be written. */
export async function perform(move: Move, given: MoveContext): Promise<void> {
  const context = move.inAside ? asideContext(given) : given;
  const { session, signal, log } = context;
  if (move.kind === 'begin') return void (await session.append(begin));
  if (move.kind === 'startAside') return startAside(context, move.of);
  if (move.kind === 'halt') return void (await session.append((state) => halt(state, move.crash)));
  if (move.kind === 'remind') return void (await session.append([{ type: 'approval_reminded', call: move.call.id }]));
  if (!('agent' in move)) return gate(context, move.call);
  try {
    await { lock, callStep, judgeStep, prompt, think, conclude }[move.kind](context, move.agent);
  } catch (error) {
    if (signal.aborted || error instanceof WaitingForSignIn) return;
    const expected = error instanceof InputError || error instanceof ModelError;
    if (!expected) log.error({ session: session.thread.id, err: error }, `could not ${move.kind}`);
    // Without the message, in which a provider may quote the request.
    if (error instanceof ModelError) log.warn({ session: session.thread.id, kind: error.kind }, 'the model failed');
    const reason = expected ? error.message : `Skein hit an error of its own: ${messageOf(error)}`;
    if (error instanceof ModelError && error.kind === 'refusal' && move.agent.id === MAIN)
      await session.append([{ type: 'run_ended', ending: 'failed', reason, filtered: true }]);
    else await session.append((state) => end(state, move.agent, 'failed', reason));
  }
}
