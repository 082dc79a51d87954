import { shortProblem } from '../../agent/runbooks/verdict.ts';
import { EXPIRED } from '../../approval/expiry.ts';
import type { Verb } from '../../approval/press.ts';
import { parseJson } from '../../extensions/index.ts';
import type { Agent, Execution } from '../../session/agents.ts';
import { innerExecutions, isRunbook } from '../../session/changes.ts';
import { hasCleanUpLeft } from '../../session/clean-up.ts';
import {
  type Ending,
  type EventOf,
  isFailure,
  isSuccess,
  MAX_TRIGGER_FAILURES,
  type Trigger,
} from '../../session/events.ts';
import { currentSteps, doubtfulWrites, holdsWrite } from '../../session/execution.ts';
import { describeChanges, describeInner, describeTolerated } from '../../session/report.ts';
import { isReopened, resumed } from '../../session/retry.ts';
import { failedRun, mainAgent, type Run, type State } from '../../session/state.ts';
import { allStepsWithCalled, begunSteps, labelOf, outlineAt } from '../../session/step-tree.ts';
import { button } from '../buttons.ts';
import type { Card, Line } from '../port.ts';
import { attentionParts } from './attention.ts';
import type { CardContext } from './context.ts';
import { outline } from './output.ts';
import { mentions } from './people.ts';
import { ENDINGS } from './status.ts';
import { factLine, forPeople, say, withTimes } from './text.ts';

/** How a run ended. A conversation that was answered gets no such card. */
export function endingCard(
  event: EventOf<'run_ended'>,
  state: State,
  run: Run | undefined,
  context: CardContext,
): Card | undefined {
  const { session } = context;
  const ending = event.otherwise ?? (event.ending as Ending);
  const left = state.unclean.find(({ seq }) => seq === event.seq);
  const card = outcomeCard(ending, forPeople(event.reason ?? ''), state);
  if (!card && !left && !run?.cleansUp) return undefined;
  const { execution } = mainAgent(state);
  const succeeded = isSuccess(ending);
  const wording = {
    succeeded,
    maxNamed: succeeded ? undefined : Infinity,
    shorten: (text: string) => shortProblem(context, text),
  };
  // A subagent that fails says this itself, as its result.
  const inner = innerExecutions(execution).filter(
    (one) => ending !== 'failed' && isRunbook(one) && !hasCleanUpLeft(one),
  );
  const facts = [
    ...(isRunbook(execution) ? describeChanges(execution, wording) : describeTolerated(execution, wording.shorten)),
    ...inner.map((one) => describeInner(one, wording)),
  ];
  const head: Line[] = left
    ? [
        [
          { strong: ENDINGS.needs_attention },
          `: ${execution.recipe?.title ?? 'this run'} has not cleaned up after itself.`,
        ],
      ]
    : run?.cleansUp
      ? [[execution.closing?.offer === 'declined' ? 'Its steps stay as they are.' : 'The clean-up is done.']]
      : [];
  // It must not read as a success.
  const outcome =
    left && succeeded ? [[`Its steps succeeded. ${forPeople(event.reason ?? '')}`.trim()]] : (card?.lines ?? []);
  const { lines = [], buttons } =
    (left ? attentionParts(left, context, wording) : retryOffer(state, run?.id ?? '', session, event.at)) ?? {};
  const outputs = succeeded && execution.outputs ? outline(execution.outputs) : [];
  // Nobody watches a run that was set for a later time.
  const isUnwatched =
    !left && isFailure(ending) && execution.recipe && allStepsWithCalled(execution.recipe).some(({ at }) => at);
  const people = [...(run?.unattended ? [] : [run?.requester.id ?? []].flat()), ...(execution.approved?.voters ?? [])];
  const alarm: Line[] = isUnwatched && people.length > 0 ? [['Please look at it,', ...mentions(people)]] : [];
  const whole = {
    lines: [...head, ...outcome, ...facts.map((fact) => factLine(context.mask(fact))), ...outputs, ...lines, ...alarm],
    ...(buttons && { buttons }),
  };
  return run?.trigger && isFailure(event.ending) ? withPause(whole, run.trigger, session) : whole;
}

function outcomeCard(ending: Ending, reason: string, state: State): Card | undefined {
  if (ending === 'finished')
    return reason ? say({ strong: ENDINGS.finished }, `. ${reason}`) : finishedCard(mainAgent(state));
  if (ending === 'stopped') return say(reason);
  if (ending === 'denied' && reason.endsWith(EXPIRED))
    return say({ strong: 'Expired' }, `: ${reason.replace(/ was denied: .*/s, ' was not approved in time.')}`);
  if (ending !== 'failed') return say({ strong: ENDINGS[ending] }, ...withTimes(reason ? `: ${reason}` : '.'));
  const [, words = reason, json = ''] = /^(Step "[^"]*" failed\.) ([[{].*)$/s.exec(reason) ?? [];
  const data = parseJson(json);
  return { lines: data ? [[words], ...outline(data)] : [withTimes(reason)] };
}

function finishedCard({ modelTurns, history, output, execution: { recipe } }: Agent): Card | undefined {
  const last = history.at(-1);
  const answered = last?.kind === 'reply' && last.parts.some((part) => part.type === 'text' && part.text.trim());
  const silence = modelTurns > 0 && !answered && !output ? 'The model ended its turn with no answer.' : undefined;
  if (!recipe) return silence ? say(silence) : undefined;
  const hasRun = modelTurns > 0 || recipe.steps.length > 0;
  return hasRun ? say({ strong: ENDINGS.finished }, `: ${recipe.title}.${silence ? ` ${silence}` : ''}`) : undefined;
}

/** How a failed run can go on: after a word on its next unknown write, or with Retry. */
export function retryOffer(state: State, run: string, session: string, now = 0): Card | undefined {
  const { execution } = failedRun(state, run) ?? {};
  if (!execution) return undefined;
  const press = (label: string, verb: Verb, tag?: string) => button(label, { verb, session, subject: run, tag });
  const [unknown, ...more] = doubtfulWrites(execution);
  if (unknown) {
    const { id, tool = '' } = unknown.step.call ?? {};
    const advice = `. If it took effect, the run goes on after step "${unknown.label}". If not, it can be run again.`;
    const others = more.length > 0 ? [[`After that, the same for: ${more.map(({ label }) => label).join(', ')}.`]] : [];
    const lines = [['Find out what became of ', { code: tool }, advice], ...others];
    return { lines, buttons: [press('It took effect', 'confirmTookEffect', id), press('Run again…', 'runAgain', id)] };
  }
  return { lines: whatRetryDoes(execution, now), buttons: [press('Retry', 'retry')] };
}

function whatRetryDoes(failed: Execution, now: number): Line[] {
  const late = [...begunSteps(failed.steps)].find(
    ({ step }) => step.window && now >= step.window.until && isReopened(step) && !holdsWrite(step),
  );
  if (late)
    return [[`The time of step "${labelOf(failed, late.address)}" is past, so a Retry sends none of its writes.`]];
  const again = resumed(failed, []);
  const [next] = currentSteps(again, true);
  if (!next || (!next.address.within && next.address.step === again.recipe?.steps[0]?.id)) return [];
  // It may have been refused for its time, which is then recorded nowhere.
  if (outlineAt(again.recipe, next.address)?.at && !next.state?.window) return [];
  return [[`Retry goes on from step "${labelOf(again, next.address)}". Those before it do not run again.`]];
}

/** Adds to a failure that it has paused its schedule, if it has. */
export function withPause(card: Card, { lastChance, name }: Trigger, session: string): Card {
  if (!lastChance) return card;
  return {
    lines: [...card.lines, [`The schedule ${name} has failed ${MAX_TRIGGER_FAILURES} times in a row, and is paused.`]],
    buttons: [...(card.buttons ?? []), button('Resume the schedule', { verb: 'resume', session })],
  };
}
