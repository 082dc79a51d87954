import { formatTime } from '../config/duration.ts';
import { InputError } from '../config/errors.ts';
import { budgetSubjects, dayOf, tokensIn } from '../session/state.ts';
import { readSpend } from '../store/meters.ts';
import type { MoveContext } from './context.ts';

const DAY_MS = 86_400_000;

/** Throws, saying which budget and when it resets, if the run may spend no more. Called before each model request. */
export async function checkBudgets({ config: { budgets }, database, session, clock }: MoveContext): Promise<void> {
  const { run } = session.state;
  if (!run) return;
  if (run.tokens >= (budgets.run ?? Infinity)) {
    throw new InputError(
      `This run has used its budget of ${budgets.run} tokens. A new message starts a run with a new one.`,
    );
  }
  const now = clock.now();
  for (const subject of budgetSubjects(run)) {
    const [limit, whose] = run.trigger
      ? [run.trigger.tokensPerDay ?? budgets.trigger_per_day, `The trigger ${run.trigger.name}`]
      : subject === 'chat'
        ? [budgets.chat_per_day, 'All chat together']
        : [budgets.person_per_day, run.requester.name];
    if (limit === undefined || tokensIn(await readSpend(database.db, subject, dayOf(now))) < limit) continue;
    const reset = formatTime(now - (now % DAY_MS) + DAY_MS);
    throw new InputError(`${whose} has used the daily budget of ${limit} tokens. It resets at ${reset}.`);
  }
}
