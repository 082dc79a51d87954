import { isSuccess } from '../../agent/endings.ts';
import { EXPIRED } from '../../approval/expiry.ts';
import type { Verb } from '../../approval/press.ts';
import { parseJson } from '../../extensions/index.ts';
import { describeChanges, describeInnerChanges, isRunbook } from '../../session/changes.ts';
import { type Ending, type EventOf, MAX_TRIGGER_FAILURES, type Trigger } from '../../session/events.ts';
import { currentSteps, resumed, unknownWrite } from '../../session/execution.ts';
import { type Agent, failedRun, mainAgent, type Run, type State } from '../../session/state.ts';
import { labelOf } from '../../session/step-tree.ts';
import { button } from '../buttons.ts';
import type { Card } from '../port.ts';
import { outline } from './output.ts';
import { ENDINGS } from './status.ts';
import { forPeople, say, withTimes } from './text.ts';

export const isFailure = (ending: Ending): boolean => ending === 'failed' || ending === 'check_failed';

/** How a run ended. A conversation that was answered gets no such card. */
export function endingCard(
  { ending, ...event }: EventOf<'run_ended'>,
  state: State,
  run: Run | undefined,
  session: string,
): Card | undefined {
  const reason = forPeople(event.reason ?? '');
  const card = outcomeCard(ending, reason, state);
  if (!card) return undefined;
  const { execution } = mainAgent(state);
  const changes = isRunbook(execution)
    ? describeChanges(execution, isSuccess(ending), isSuccess(ending) ? undefined : Infinity).map((text) => [
        forPeople(text),
      ])
    : [];
  // A subagent that fails says this itself, as its result.
  const inner = ending === 'failed' ? [] : describeInnerChanges(execution).map((text) => [forPeople(text)]);
  const { lines = [], buttons } = retryOffer(state, run, session) ?? {};
  const whole = { lines: [...card.lines, ...changes, ...inner, ...lines], ...(buttons && { buttons }) };
  return run?.trigger && isFailure(ending) ? withPause(whole, run.trigger, session) : whole;
}

function outcomeCard(ending: Ending, reason: string, state: State): Card | undefined {
  if (ending === 'finished')
    return reason ? say({ strong: ENDINGS.finished }, `. ${reason}`) : finishedCard(mainAgent(state));
  if (ending === 'stopped') return say(reason);
  if (ending === 'denied' && reason.endsWith(EXPIRED))
    return say({ strong: 'Expired' }, `: ${reason.replace(/ was denied: .*/s, ' was not approved in time.')}`);
  if (ending !== 'failed') return say({ strong: ENDINGS[ending] }, reason ? `: ${reason}` : '.');
  const [, words = reason, json = ''] = /^(Step "[^"]*" failed\.) ([[{].*)$/s.exec(reason) ?? [];
  const data = parseJson(json);
  return { lines: data ? [[words], ...outline(data)] : [withTimes(reason)] };
}

function finishedCard({ turns, history, output, execution: { recipe } }: Agent): Card | undefined {
  const last = history.at(-1);
  const answered = last?.kind === 'reply' && last.parts.some((part) => part.type === 'text' && part.text.trim());
  const silence = turns > 0 && !answered && !output ? 'The model ended its turn with no answer.' : undefined;
  if (!recipe) return silence ? say(silence) : undefined;
  const hasRun = turns > 0 || recipe.steps.length > 0;
  return hasRun ? say({ strong: ENDINGS.finished }, `: ${recipe.title}.${silence ? ` ${silence}` : ''}`) : undefined;
}

function retryOffer(state: State, run: Run | undefined, session: string): Card | undefined {
  const { execution } = (run && failedRun(state, run.id)) ?? {};
  if (!run || !execution) return undefined;
  const press = (label: string, verb: Verb) => button(label, { verb, session, subject: run.id });
  const unknown = unknownWrite(execution);
  if (unknown) {
    const advice = `. If it took effect, the run goes on after step "${unknown.id}". If not, it can be run again.`;
    const lines = [['Find out what became of ', { code: unknown.call?.tool ?? '' }, advice]];
    return { lines, buttons: [press('It took effect', 'effect'), press('Run again…', 'again')] };
  }
  const again = resumed(execution, []);
  const [next] = currentSteps(again, undefined, true);
  const isFirst = next && !next.address.within && next.address.step === again.recipe?.steps[0]?.id;
  const lines =
    next && !isFirst
      ? [[`Retry goes on from step "${labelOf(again, next.address)}". Those before it do not run again.`]]
      : [];
  return { lines, buttons: [press('Retry', 'retry')] };
}

/** Adds to a failure that it has paused its schedule, if it has. */
export function withPause(card: Card, { lastChance, name }: Trigger, session: string): Card {
  if (!lastChance) return card;
  return {
    lines: [...card.lines, [`The schedule ${name} has failed ${MAX_TRIGGER_FAILURES} times in a row, and is paused.`]],
    buttons: [...(card.buttons ?? []), button('Resume the schedule', { verb: 'resume', session })],
  };
}
