// What the pretend people of a case press. Each press passes the checks that a real one does.

import type { ButtonTarget, Press } from '../../approval/press.ts';
import { lacksReason } from '../../approval/tally.ts';
import { glob, match } from '../../policy/match.ts';
import { failedPreviewsOn } from '../../session/calls.ts';
import type { CallCard, Event, EventOf, PlanCard, Requirement } from '../../session/events.ts';
import type { State } from '../../session/state.ts';
import type { CallPattern, WrittenCase } from './schema.ts';

export const REQUESTER = 'terminal:requester';
/** Stands for whoever a step asks, so that the requester joins no group for it. */
export const ANSWERER = 'terminal:answerer';

/** A press, less its session and place. `groups` are those that its user must be in for it to count. */
export type Move = Pick<Press, 'user' | 'text' | 'args'> & { target: Omit<ButtonTarget, 'session'>; groups?: string[] };

export interface ScriptedAnswers {
  moves: Move[];
  /** Set when the case declares no answer. */
  note?: string;
}

export function answersTo(event: Event, state: State, declared: WrittenCase): ScriptedAnswers {
  switch (event.type) {
    case 'approval_requested':
      return vote(event, state, declared);
    case 'question_asked':
      return reply(event, declared, (state.calls[event.call]?.questions.length ?? 1) - 1);
    case 'sign_in_requested':
      return {
        moves: [{ user: REQUESTER, target: { verb: 'without', subject: event.run ?? '', version: 0, tag: '' } }],
        note: `Went on without ${event.extension}, which needs a sign-in.`,
      };
    default:
      return { moves: [] };
  }
}

export type CardFacts = CallCard | PlanCard;

const callsOn = (card: CardFacts) => (card.kind === 'plan' ? card.plan.filter(({ undo }) => !undo) : [card]);

/** The entry for each call on a card. A plan has many. */
export const entriesFor = <Entry extends CallPattern>(card: CardFacts, entries: Entry[]): (Entry | undefined)[] =>
  callsOn(card).map(({ tool, args }) => entries.find((one) => glob(one.tool, tool) && match(one.when, args) === 'yes'));

export function vote(request: CardFacts, state: State, { approvals }: Pick<WrittenCase, 'approvals'>): ScriptedAnswers {
  const { call, revision, hash, needs } = request;
  const card = { subject: call, version: revision, tag: hash };
  const entries = entriesFor(request, approvals);
  const decisive = entries.findIndex((one) => one?.answer !== 'approve');
  const declared = entries.at(decisive);
  const { tool, args } = callsOn(request).at(decisive) ?? {};
  if (declared?.answer === 'approve') {
    const verb = failedPreviewsOn(request).length > 0 ? 'approveBlind' : 'approve';
    const votes = approversFor(needs).map(
      (voter): Move => ({ ...voter, target: { ...card, verb }, text: 'The case says so.' }),
    );
    const reason: Move = {
      user: REQUESTER,
      target: { ...card, verb: 'giveReason' },
      text: declared.reason ?? 'An evaluation',
    };
    return { moves: lacksReason(state, needs, []) ? [reason, ...votes] : votes };
  }
  return {
    moves: [{ user: REQUESTER, target: { ...card, verb: 'deny' }, text: declared?.reason }],
    note: declared
      ? undefined
      : `Denied ${tool} ${JSON.stringify(args)}: the case has no answer to it under approvals.`,
  };
}

/** The fewest people who meet every need. */
function approversFor(needs: Requirement[]): Pick<Move, 'user' | 'groups'>[] {
  const groups = needs.flatMap(({ by = [] }) => by);
  const length = Math.max(...needs.map(({ by, count }) => (by ? count : 0)));
  const others = Array.from({ length }, (_, index) => ({ user: `terminal:approver-${index + 1}`, groups }));
  return needs.every(({ by }) => by) ? others : [{ user: REQUESTER }, ...others];
}

function reply(
  { call, question }: EventOf<'question_asked'>,
  { questions }: WrittenCase,
  index: number,
): ScriptedAnswers {
  const asked = question.args ? `${question.text} ${JSON.stringify(question.args)}` : question.text;
  const { answer } = questions.find(({ contains }) => asked.toLowerCase().includes(contains.toLowerCase())) ?? {};
  const press = (verb: ButtonTarget['verb'], given?: Pick<Move, 'text' | 'args'>): Move[] => [
    {
      user: question.askedOf ? ANSWERER : REQUESTER,
      groups: question.askedOf,
      target: { verb, subject: call, version: index, tag: '' },
      ...given,
    },
  ];
  if (answer === undefined) {
    return { moves: press('decline'), note: `Declined "${asked}": the case has no answer to it under questions.` };
  }
  if (typeof answer === 'boolean') return { moves: press(answer ? 'done' : 'decline') };
  return { moves: typeof answer === 'string' ? press('reply', { text: answer }) : press('answer', { args: answer }) };
}
