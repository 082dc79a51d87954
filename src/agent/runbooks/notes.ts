// A `notify` step's text: posting it, and learning whether it arrived.

import { responsibleFor } from '../../approval/requesters.ts';
import { sleep } from '../../common/clock.ts';
import { holdsSecret, withoutMarks } from '../../common/secret-references.ts';
import { DAY_MS } from '../../config/duration.ts';
import { InputError } from '../../config/errors.ts';
import { type RunVariables, stepText } from '../../recipes/index.ts';
import type { Agent } from '../../session/agents.ts';
import { noteHolderAt } from '../../session/clean-up.ts';
import type { DraftOf, StepAddress } from '../../session/events.ts';
import { mainAgent, type State } from '../../session/state.ts';
import { revealText } from '../calls/secret-arguments.ts';
import type { MoveContext } from '../context.ts';
import { definitionAt, recipeAt } from './scope.ts';
import { withMaskedVariables, withVariables } from './variables.ts';

/** The steps after it may be urgent. The note is still posted if the platform comes back later. */
const DELIVERY_WAIT_MS = 60_000;
/** It is shown in one message, on every platform. */
const MAX_PRIVATE_CHARS = 2700;

type About = StepAddress & { agent: string; title?: string };

/** Posts it unless that has begun already. Resolves with the event that says what became of it. */
export async function postNote(
  context: MoveContext,
  agent: Agent,
  about: About,
  write = () => textOf(context, agent, about),
): Promise<DraftOf<'note_settled'>> {
  const { session } = context;
  const step = definitionAt(agent, about);
  const settled = { type: 'note_settled', ...about } as const;
  const noteOf = () => noteHolderAt(agent.execution, about)?.note;
  if (!noteOf()) {
    // Until it is filled in, a private note may hold one.
    let hasSecret = Boolean(step.private);
    try {
      const text = await write();
      hasSecret &&= holdsSecret(text);
      const content = step.private ? await sealed(context, text) : { text: withoutMarks(text) };
      const to = readersOf(session.state, step.to ?? []);
      await session.append([{ type: 'note_posted', ...about, content, to, channel: step.channel, hasSecret }]);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return { ...settled, refusal: error.message, hasSecret };
    }
  }
  const { seq = 0, hasSecret = false } = noteOf() ?? {};
  return { ...settled, hasSecret, ...(await deliveryOf(context, seq)) };
}

export function textOf(context: MoveContext, agent: Agent, address: StepAddress): Promise<string> {
  const step = definitionAt(agent, address);
  const render = (variables: RunVariables) => stepText(recipeAt(agent, address), step, 'notify', variables);
  return (step.private ? withVariables : withMaskedVariables)(context, agent, address, render);
}

async function sealed({ session: { vault }, secrets, clock }: MoveContext, text: string) {
  const revealed = await revealText(vault, text, { own: secrets.mask });
  if (revealed.length > MAX_PRIVATE_CHARS)
    throw new InputError(`It is over the limit of ${MAX_PRIVATE_CHARS} characters for a private note.`);
  const until = clock.now() + DAY_MS;
  return { id: await vault.keepNote(revealed, until), until };
}

/** The requester is whoever began the run, and not someone who has retried it. */
function readersOf(state: State, to: string[]): string[] {
  const { started, requesters } = mainAgent(state).execution;
  const isPerson = requesters.some(({ id }) => id === started?.by.id);
  const owner = state.trigger?.owner ?? [];
  const requester = started && isPerson ? [started.by.id] : [responsibleFor(state), owner].flat();
  return [...new Set(to.flatMap((name) => (name === 'requester' ? requester : name)))];
}

async function deliveryOf({ session, clock, signal }: MoveContext, seq: number) {
  const waiting = new AbortController();
  void sleep(clock, DELIVERY_WAIT_MS, signal, waiting.signal).then(() => waiting.abort());
  const delivery = await session.until(() => session.deliveryOf(seq), waiting.signal).catch(() => undefined);
  waiting.abort();
  signal.throwIfAborted();
  return delivery ?? { refusal: 'The platform had not taken it after a minute.' };
}
