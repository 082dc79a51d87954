import { EXPIRED } from '../../approval/expiry.ts';
import type { Verb } from '../../approval/press.ts';
import { parseJson } from '../../extensions/index.ts';
import { type Ending, type EventOf, MAX_TRIGGER_FAILURES, type Trigger } from '../../session/events.ts';
import { unknownWrite } from '../../session/execution.ts';
import { type Agent, failedRun, mainAgent, type Run, type State } from '../../session/state.ts';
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
  const agent = mainAgent(state);
  const reason = forPeople(event.reason ?? '');
  if (ending === 'finished') return finishedCard(agent);
  if (ending === 'stopped') return say(reason);
  if (ending === 'denied' && reason.endsWith(EXPIRED))
    return say({ strong: 'Expired' }, `: ${reason.replace(/ was denied: .*/s, ' was not approved in time.')}`);
  const card =
    ending === 'failed'
      ? failedCard(reason, state, run, session)
      : say({ strong: ENDINGS[ending] }, reason ? `: ${reason}` : '.');
  return run?.trigger && isFailure(ending) ? withPause(card, run.trigger, session) : card;
}

function finishedCard({ turns, history, output, execution: { recipe } }: Agent): Card | undefined {
  const last = history.at(-1);
  const answered = last?.kind === 'reply' && last.parts.some((part) => part.type === 'text' && part.text.trim());
  const silence = turns > 0 && !answered && !output ? 'The model ended its turn with no answer.' : undefined;
  if (!recipe) return silence ? say(silence) : undefined;
  const hasRun = turns > 0 || recipe.steps.length > 0;
  return hasRun ? say({ strong: ENDINGS.finished }, `: ${recipe.title}.${silence ? ` ${silence}` : ''}`) : undefined;
}

function failedCard(reason: string, state: State, run: Run | undefined, session: string): Card {
  const [, words = reason, json = ''] = /^(Step "[^"]*" failed\.) ([[{].*)$/s.exec(reason) ?? [];
  const data = parseJson(json);
  const lines = data ? [[words], ...outline(data)] : [withTimes(reason)];
  const { execution } = (run && failedRun(state, run.id)) ?? {};
  if (!run || !execution) return { lines };
  const press = (label: string, verb: Verb) => button(label, { verb, session, subject: run.id });
  const unknown = unknownWrite(execution);
  if (unknown) {
    const advice = `. If it took effect, the run goes on after step "${unknown.id}". If not, it can be run again.`;
    lines.push(['Find out what became of ', { code: unknown.call?.tool ?? '' }, advice]);
    return { lines, buttons: [press('It took effect', 'effect'), press('Run again…', 'again')] };
  }
  const { position, recipe } = execution;
  if (position.at === 'step' && position.step !== recipe?.steps[0]?.id)
    lines.push([`Retry goes on from step "${position.step}". Those before it do not run again.`]);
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
