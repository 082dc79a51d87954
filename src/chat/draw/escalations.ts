// Draws an escalation: a line in the thread, and a direct message to each person.

import { formatDuration } from '../../config/duration.ts';
import { nameOf } from '../../session/calls.ts';
import type { EventOf } from '../../session/events.ts';
import { mainAgent, type State } from '../../session/state.ts';
import type { CardContext } from '../cards/context.ts';
import { mentions } from '../cards/people.ts';
import { flattened } from '../cards/text.ts';
import type { Line, Span } from '../port.ts';
import type { CardWriter } from './card-writer.ts';
import type { Outbox } from './outbox.ts';

const MAX_MESSAGES = 50;

export function drawEscalation(
  { seq, call: id, afterMs, to, told, problem, againAt, isRetry }: EventOf<'approval_escalated'>,
  state: State,
  { isGroup, mask }: CardContext,
  outbox: Outbox,
  cards: CardWriter,
): void {
  const call = state.calls[id];
  // The thread has heard already that the look-up fails and goes on.
  if (!call || (isRetry && againAt && told.length === 0)) return;
  const what: Span[] =
    call.kind === 'plan'
      ? ['The plan of ', { code: mask(mainAgent(state).recipe?.name ?? '') }]
      : [{ code: mask(nameOf(call)) }];
  const waits = [...what, ` has waited ${formatDuration(afterMs)} for approval.`];
  const [groups, people] = [told.filter(isGroup), told.filter((one) => !isGroup(one))];
  const names = to.join(' and ');
  const more = isRetry ? ' more' : '';
  const nobody = problem ? ` Nobody${more} in ${names} could be told.` : ` There is nobody${more} to tell in ${names}.`;
  const lines: (Line | false | undefined | '')[] = [
    [...waits, told.length > 0 ? ` It is escalated to ${names}.` : nobody],
    groups.length > 0 && ['For', ...mentions(groups)],
    people.length > MAX_MESSAGES && [`Only the first ${MAX_MESSAGES} of ${people.length} people get a message.`],
    problem && [problem],
    againAt !== undefined && ['Skein keeps looking for them while the card waits.'],
  ];
  cards.show(`escalated ${seq}`, { lines: lines.filter((line): line is Line => Boolean(line)) });

  // It has no arguments, since its reader may not be in the channel.
  const direct = { lines: [waits, [`Asked by ${flattened(mask(state.run?.requester.name ?? ''), 80)}`]] };
  // They may not be able to open a private thread, and can open the card's copy.
  const copy = outbox.get(`copy ${id}`);
  const about = copy?.elsewhere && copy.message ? { channel: copy.elsewhere.channel, thread: copy.message } : undefined;
  for (const person of people.slice(0, MAX_MESSAGES))
    outbox.set(`escalated ${seq} ${person}`, { direct, to: person, about, link: state.link });
}
