// Another try of a clean-up posts the notes whose secrets nobody has.

import { holdsSecret, writeReference } from '../../common/secret-references.ts';
import { InputError } from '../../config/errors.ts';
import { stepRuns } from '../../recipes/index.ts';
import type { Agent } from '../../session/agents.ts';
import { undeliveredSecrets } from '../../session/clean-up.ts';
import type { DraftOf, StepAddress } from '../../session/events.ts';
import { addressKey, callersAround, isPast, isWithin, labelOf, stepAt } from '../../session/step-tree.ts';
import type { MoveContext } from '../context.ts';
import { postNote, textOf } from './notes.ts';
import { recipeAt } from './scope.ts';
import { type OwedNote, owedNotes, placedSteps } from './stranded-secrets.ts';
import { withVariables } from './variables.ts';

/** What became of the next such note that has not been tried since the event `since`. Nothing, when none is left. */
export async function handOverNext(
  context: MoveContext,
  agent: Agent,
  since: number,
): Promise<DraftOf<'note_settled'> | undefined> {
  const left = undeliveredSecrets(agent.execution);
  const owed = owedNotes(agent);
  const owedAt = (address: StepAddress) => owed.find((one) => addressKey(one.address) === addressKey(address));
  // Its write has been undone since, or another note has handed its secret over.
  const needless = left.find(({ isOwed, address }) => isOwed && !owedAt(address));
  if (needless) return { type: 'note_settled', ...needless.address, agent: agent.id, hasSecret: false };

  const { address, isOwed } = left.find(({ seq }) => seq < since) ?? {};
  if (!address) return undefined;
  const about = { ...address, agent: agent.id };
  const note = isOwed && owedAt(address);
  if (!note) return postNote(context, agent, about);
  const settled = await postNote(context, agent, about, () => owedText(context, agent, note));
  const handedOver = settled.refusal ? undefined : note.secrets.flatMap(({ id }) => id ?? []);
  return { ...settled, isOwed, handedOver };
}

async function owedText(context: MoveContext, agent: Agent, { address, secrets }: OwedNote): Promise<string> {
  await refuseIfGuarded(context, agent, address);
  // It may read a step that never ran.
  const text = await textOf(context, agent, address).catch((error) => {
    if (!(error instanceof InputError)) throw error;
  });
  if (text && holdsSecret(text)) return text;
  const lines = secrets.map((one) => `${[one.from, ...one.path].join('.')}: ${writeReference(one)}`);
  return [...new Set(lines)].join('\n');
}

/** A Stop must not be a way round what the recipe asks before it shows a secret. */
async function refuseIfGuarded(context: MoveContext, agent: Agent, note: StepAddress): Promise<void> {
  const { execution } = agent;
  for (const { step, address } of placedSteps(agent)) {
    const [state, label] = [stepAt(execution, address), labelOf(execution, address)];
    if (step.ask && step.by && !isPast(state)) throw new InputError(`Nobody has agreed to go on at step "${label}".`);
    if (step.if !== undefined && isWithin(note, address) && !state?.block) {
      const hasValues = callersAround(execution, address).every((caller) => stepAt(execution, caller)?.values);
      const runs =
        hasValues &&
        state?.status !== 'skipped' &&
        (await withVariables(context, agent, address, (now) => stepRuns(recipeAt(agent, address), step, now)));
      if (!runs) throw new InputError(`The "if" of step "${label}" does not hold, as far as the run has come.`);
    }
    if (addressKey(address) === addressKey(note)) return;
  }
}
