import { DAY_MS, formatTime } from '../../config/duration.ts';
import { InputError } from '../../config/errors.ts';
import type { Settings } from '../../config/schema.ts';
import type { Usage } from '../../session/events.ts';
import { budgetSubjects, type Run, tokensIn } from '../../session/state.ts';
import { readSpend } from '../../store/meters.ts';
import type { MoveContext } from '../context.ts';

type Prices = Settings['prices'];
type Spend = Record<string, Usage>;

/** Tokens, or dollars as `$2.50`. */
export type Budget = Settings['budgets']['run'];

/** What Anthropic charges for a write to its five-minute cache, as a multiple of the price of input. */
const CACHE_WRITE_FACTOR = 1.25;

/** One amount for each model that has a price. */
const amountsIn = (prices: Prices, spend: Spend): number[] =>
  Object.entries(spend).flatMap(([model, { input, output, cached, cacheWrite = 0 }]) => {
    const price = prices[model];
    if (!price) return [];
    const plain = (input - cached - cacheWrite) * price.input;
    const read = cached * (price.cached ?? price.input);
    const written = cacheWrite * (price.cache_write ?? price.input * CACHE_WRITE_FACTOR);
    return (plain + read + written + output * price.output) / 1e6;
  });

const dollarsIn = (prices: Prices, spend: Spend) => amountsIn(prices, spend).reduce((sum, amount) => sum + amount, 0);

export function describeSpend(prices: Prices, spend: Spend, budget?: Budget): string {
  const tokens = `${tokensIn(spend)}${typeof budget === 'number' ? ` of ${budget}` : ''} tokens`;
  const priced = amountsIn(prices, spend).length;
  const limit = typeof budget === 'string' ? ` of ${budget}` : '';
  if (priced === 0 && !limit) return tokens;
  const total = dollarsIn(prices, spend);
  const caveat = priced < Object.keys(spend).length ? ' for the models that have a price' : '';
  return `${tokens}, $${total.toFixed(total < 1 ? 4 : 2)}${limit}${caveat}`;
}

function dailyBudgets({ trigger, requester }: Run, subject: string, budgets: Settings['budgets']): [string, Budget[]] {
  if (!trigger)
    return subject === 'chat'
      ? ['All chat together', [budgets.chat_per_day]]
      : [requester.name, [budgets.person_per_day]];
  const own = [trigger.tokensPerDay, trigger.dollarsPerDay && `$${trigger.dollarsPerDay}`].filter((one) =>
    Boolean(one),
  );
  return [`The trigger ${trigger.name}`, own.length > 0 ? own : [budgets.trigger_per_day]];
}

/** Throws, saying which budget and when it resets, if the run may spend no more. Called before each model request. */
export async function checkBudgets({ config, database, session, clock }: MoveContext, model: string): Promise<void> {
  const { budgets, prices } = config;
  const { run } = session.state;
  if (!run) return;
  function isUsedUp(budget: Budget, spend: Spend): boolean {
    if (typeof budget !== 'string') return tokensIn(spend) >= (budget ?? Infinity);
    if (!prices[model])
      throw new InputError(`The budget is in dollars, and ${model} has no price. Add it under prices in skein.yaml.`);
    return dollarsIn(prices, spend) >= Number(budget.slice(1));
  }
  const inWords = (budget: Budget) => (typeof budget === 'string' ? budget : `${budget} tokens`);

  if (isUsedUp(budgets.run, run.usage))
    throw new InputError(
      `This run has used its budget of ${inWords(budgets.run)}. A new message starts a run with a new one.`,
    );
  const now = clock.now();
  for (const subject of budgetSubjects(run)) {
    const [whose, limits] = dailyBudgets(run, subject, budgets);
    for (const limit of limits) {
      if (limit === undefined || !isUsedUp(limit, await readSpend(database, subject))) continue;
      const reset = formatTime(now - (now % DAY_MS) + DAY_MS);
      throw new InputError(`${whose} has used the daily budget of ${inWords(limit)}. It resets at ${reset}.`);
    }
  }
}
