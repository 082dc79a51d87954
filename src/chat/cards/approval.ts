import { type Requesters, requestersOf } from '../../approval/requesters.ts';
import { approvals, isMet } from '../../approval/tally.ts';
import { awaitedVoters, type CardVerb, offeredVerbs } from '../../approval/votes.ts';
import { clip } from '../../common/text.ts';
import { formatTime } from '../../config/duration.ts';
import type { Requirement } from '../../session/events.ts';
import { type Approval, awaitsApproval, type Call, mainAgent, type State } from '../../session/state.ts';
import { button } from '../buttons.ts';
import type { Button, Card, Line, Span } from '../port.ts';
import { argumentLines, changeLines, hiddenLines } from './arguments.ts';
import type { CardContext } from './context.ts';
import { outcomeOf } from './status.ts';

const MAX_MENTIONS = 20;

/** The card of a call that needed approval, at whatever point the log says it is. `call` is masked. */
export function approvalCard(call: Call, approval: Approval, state: State, context: CardContext): Card {
  const waiting = awaitsApproval(call);
  const requesters = requestersOf(state, call);
  // With no hash it was edited into a call that the rules decided without asking.
  const requirements = approval.hash ? approval.needs : [];
  const lines: Line[] = [
    [
      { strong: !waiting ? outcomeOf(call) : approval.postponed ? 'Approved, and not sent yet' : 'Approval needed' },
      ': ',
      { code: approval.tool },
    ],
    ...requesterLines(call, approval, state),
    ...hiddenLines(state.calls[call.id]?.approval?.args ?? {}, approval.args),
    ...argumentLines(approval.args),
    ...editLines(call, approval),
    ...requirements.map((requirement) => requirementLine(requirement, approval, requesters)),
    ...(!approval.hash && call.startedAt ? [['As edited, it needs no approval.']] : []),
    ...approval.votes.map(
      ({ by, breakGlass }): Line =>
        breakGlass ? [{ strong: `Glass broken by ${by.name}` }, `: ${breakGlass}`] : [`Approved by ${by.name}`],
    ),
  ];
  if (!waiting) {
    const { outcome, reason, text } = call.result ?? {};
    const detail = outcome === 'ok' ? undefined : (reason ?? (outcome === 'denied' ? undefined : text));
    return { lines: detail ? [...lines, [clip(detail, 500)]] : lines };
  }
  if (approval.postponed) lines.push([`${clip(approval.postponed, 500)} The approvals still count.`]);
  if (approval.expiresAt) lines.push([`Expires at ${formatTime(approval.expiresAt)}`]);
  if (requirements.some((requirement) => !isMet(requirement, approval.votes, requesters)))
    lines.push(['Waiting for', ...approvers(call, state, context)]);
  return { lines, blocking: true, buttons: buttons(approval, context.session) };
}

/** Mentions of those who can approve, each after a space. */
export const approvers = (call: Call, state: State, context: CardContext): Span[] =>
  mentions(awaitedVoters(state, call, context.members));

/** The requester or, for a trigger's run, its group and its owner. */
export function responsiblePeople({ run }: State, { members }: CardContext): string[] {
  if (!run?.unattended) return run ? [run.requester.id] : [];
  return members([run.trigger?.by ?? [], run.trigger?.owner ?? []].flat());
}

export function mentions(ids: string[]): Span[] {
  if (ids.length === 0) return [' someone, though nobody on this platform is named'];
  return [...new Set(ids)].slice(0, MAX_MENTIONS).flatMap((mention) => [' ', { mention }]);
}

function requirementLine(requirement: Requirement, { votes }: Approval, requesters: Requesters): Line {
  const who = requirement.by
    ? `${requirement.by.join(' or ')}${requirement.requester ? '' : ', not the requester'}`
    : 'the requester';
  const count = approvals(requirement, votes, requesters);
  const tally =
    count < requirement.count && isMet(requirement, votes, requesters)
      ? `Glass broken, in place of ${requirement.count}`
      : `${count} of ${requirement.count}`;
  return [{ strong: tally }, ` from ${who} (${clip(requirement.source, 200)})`];
}

function editLines({ edits }: Call, { args }: Approval): Line[] {
  return edits
    .slice(-3)
    .flatMap(({ by, before }, index, shown) => [
      [`Edited by ${by.name}:`],
      ...changeLines(before, shown[index + 1]?.before ?? args),
    ]);
}

const BUTTONS: Record<CardVerb, Pick<Button, 'label' | 'style'>> = {
  approve: { label: 'Approve', style: 'primary' },
  deny: { label: 'Deny', style: 'danger' },
  edit: { label: 'Edit' },
  reason: { label: 'Deny with reason…' },
  always: { label: 'Allow for this thread' },
  glass: { label: 'Break glass…', style: 'danger' },
  resend: { label: 'Try again' },
};

function buttons(approval: Approval, session: string): Button[] {
  const target = { session, subject: approval.call, version: approval.revision, tag: approval.hash };
  return offeredVerbs(approval).map((verb) => button(BUTTONS[verb].label, { ...target, verb }, BUTTONS[verb].style));
}

/** Everyone who asked for the run, and whose account the call uses. */
function requesterLines(call: Call, { destination }: Approval, state: State): Line[] {
  const { requester } = state.run ?? {};
  const others = mainAgent(state).execution.requesters.filter(({ id }) => id !== requester?.id);
  const names = [...others, requester].map((person) => person?.name).join(' and ');
  const subagent = state.agents[call.agent]?.title;
  const asked: Line = [`Asked by ${names}${subagent ? `, through the subagent "${subagent}"` : ''}`];
  return destination?.account?.owner ? [asked, [`Runs on ${requester?.name}'s own account`]] : [asked];
}
