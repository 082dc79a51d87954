import { shortProblem } from '../../agent/runbooks/verdict.ts';
import type { Verb } from '../../approval/press.ts';
import type { Call } from '../../session/calls.ts';
import { awaitsAnswer } from '../../session/calls.ts';
import { goesOnOnceResolved } from '../../session/changes.ts';
import { doubtfulWrites } from '../../session/execution.ts';
import { describeChanges } from '../../session/report.ts';
import type { State } from '../../session/state.ts';
import { button } from '../buttons.ts';
import type { Card, Line } from '../port.ts';
import { argumentLines } from './arguments.ts';
import { whenNobodyIsThere } from './attention.ts';
import type { CardContext } from './context.ts';
import { mentions } from './people.ts';
import { factLine } from './text.ts';

/** A step's `ask`, or the offer to undo what a runbook has done. */
export function stepQuestionCard(call: Call, state: State, context: CardContext): Card {
  const { session, members } = context;
  const { text, schema, askedOf = [], expiresAt, answer, by } = call.questions[0] as Call['questions'][number];
  const isOffer = call.kind === 'offer';
  const head: Line = isOffer ? [{ strong: 'Undo what was done?' }] : [text];
  if (!awaitsAnswer(call, 0)) {
    const [yes, no] = isOffer ? ['Undo', 'Leave as is'] : ['Continue', 'Cancel'];
    const said: Line = answer
      ? [{ strong: `${by?.name}` }, `: ${answer.kind === 'declined' ? no : yes}`]
      : [call.result?.reason ?? call.result?.text ?? ''];
    return { lines: [head, said, ...(answer?.kind === 'form' ? argumentLines(answer.values) : [])] };
  }
  const press = (label: string, verb: Verb, tag?: string) => button(label, { verb, session, subject: call.id, tag });
  const foot: Line[] = [['Waiting for', ...mentions(members(askedOf))]];
  if (expiresAt)
    foot.push([
      isOffer ? 'With no answer, nothing is undone and the run needs attention. Expires ' : 'Expires ',
      { time: expiresAt },
    ]);
  const { execution } = state.agents[call.agent] ?? {};
  if (!isOffer || !execution)
    return {
      lines: [head, ...foot],
      blocking: true,
      ...whenNobodyIsThere(state, call, context),
      buttons: [press('Continue', schema ? 'answer' : 'done'), press('Cancel', 'decline')],
    };

  const { reason = '' } = execution.closing ?? {};
  const goesOn = goesOnOnceResolved(execution);
  const [unknown] = doubtfulWrites(execution);
  const write = unknown?.step.call?.id;
  const own = unknown
    ? [press('It took effect', 'confirmTookEffect', write), ...(goesOn ? [press('Run again…', 'runAgain', write)] : [])]
    : [];
  const advice = goesOn
    ? `Undo leaves ${unknown?.label} as it is. To have the run go on instead, say what became of it.`
    : `Undo leaves ${unknown?.label} as it is, unless you first say that it took effect.`;
  const changes = describeChanges(execution, { succeeded: true, shorten: (text) => shortProblem(context, text) });
  const facts = [reason, ...changes, ...(unknown ? [advice] : [])];
  return {
    lines: [head, ...facts.map((fact) => factLine(context.mask(fact))), ...foot],
    blocking: true,
    ...whenNobodyIsThere(state, call, context),
    buttons: [press('Undo', 'done'), press('Leave as is', 'decline'), ...own],
  };
}
