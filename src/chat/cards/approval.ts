import { askersOf } from '../../agent/approvals.ts';
import { clip } from '../../common/text.ts';
import { formatTime } from '../../config/duration.ts';
import { type Askers, approvals, isMet } from '../../policy/tally.ts';
import type { Requirement } from '../../session/events.ts';
import { type Approval, awaitsApproval, type Call, type State } from '../../session/state.ts';
import { button, type Verb } from '../buttons.ts';
import type { Button, Card, Line, Span } from '../port.ts';
import { argumentLines, changeLines, hiddenLines } from './arguments.ts';
import type { CardContext } from './context.ts';
import { outcomeOf } from './status.ts';

const MAX_MENTIONS = 20;

/** The card of a call that needed approval, at whatever point the log says it is. `call` is masked. */
export function approvalCard(call: Call, approval: Approval, state: State, context: CardContext): Card {
  const waiting = awaitsApproval(call);
  const askers = askersOf(state, call);
  // With no hash it was edited into a call that the rules decided without asking.
  const needs = approval.hash ? approval.needs : [];
  const subagent = state.agents[call.agent]?.title;
  const lines: Line[] = [
    [{ strong: waiting ? 'Approval needed' : outcomeOf(call) }, ': ', { code: approval.tool }],
    [`Asked by ${state.run?.requester.name}${subagent ? `, through the subagent "${subagent}"` : ''}`],
    ...hiddenLines(state.calls[call.id]?.approval?.args ?? {}, approval.args),
    ...argumentLines(approval.args),
    ...editLines(call, approval),
    ...needs.map((need) => needLine(need, approval, askers)),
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
  if (approval.expiresAt) lines.push([`Expires at ${formatTime(approval.expiresAt)}`]);
  if (needs.some((need) => !isMet(need, approval.votes, askers)))
    lines.push(['Waiting for', ...approvers(call, state, context)]);
  return { lines, blocking: true, buttons: buttons(approval, context.session) };
}

/** Mentions of those who can approve, each after a space. */
export function approvers(call: Call, state: State, context: CardContext): Span[] {
  const { needs = [], votes = [] } = call.approval ?? {};
  const askers = askersOf(state, call);
  const asked = [askers.requester, ...askers.editors];
  const ids = needs
    .filter((need) => !isMet(need, votes, askers))
    .flatMap(({ by, requester }) =>
      by ? context.members(by).filter((id) => requester || !asked.includes(id)) : responsiblePeople(state, context),
    );
  return mentions(ids.filter((id) => !votes.some(({ by }) => by.id === id)));
}

/** The requester or, for a trigger's run, its group and its owner. */
export function responsiblePeople({ run }: State, { members }: CardContext): string[] {
  if (!run?.unattended) return run ? [run.requester.id] : [];
  return members([run.trigger?.by ?? [], run.trigger?.owner ?? []].flat());
}

export function mentions(ids: string[]): Span[] {
  if (ids.length === 0) return [' someone, though nobody on this platform is named'];
  return [...new Set(ids)].slice(0, MAX_MENTIONS).flatMap((mention) => [' ', { mention }]);
}

function needLine(need: Requirement, { votes }: Approval, askers: Askers): Line {
  const who = need.by ? `${need.by.join(' or ')}${need.requester ? '' : ', not the requester'}` : 'the requester';
  const count = approvals(need, votes, askers);
  const tally =
    count < need.count && isMet(need, votes, askers)
      ? `Glass broken, in place of ${need.count}`
      : `${count} of ${need.count}`;
  return [{ strong: tally }, ` from ${who} (${clip(need.source, 200)})`];
}

function editLines({ edits }: Call, { args }: Approval): Line[] {
  return edits
    .slice(-3)
    .flatMap(({ by, before }, index, shown) => [
      [`Edited by ${by.name}:`],
      ...changeLines(before, shown[index + 1]?.before ?? args),
    ]);
}

function buttons({ call, revision, hash, needs, byMode }: Approval, session: string): Button[] {
  const press = (label: string, verb: Verb, style?: Button['style']) =>
    button(label, { verb, session, subject: call, version: revision, tag: hash }, style);
  return [
    press('Approve', 'approve', 'primary'),
    press('Deny', 'deny', 'danger'),
    press('Edit', 'edit'),
    press('Deny with reason…', 'reason'),
    ...(offersGrant({ needs, byMode }) ? [press('Allow for this thread', 'always')] : []),
    ...(needs.some(({ breakGlass }) => breakGlass) ? [press('Break glass…', 'glass', 'danger')] : []),
  ];
}

/** Only where the mode asked, and the requester's own word is all that it asked for. */
export const offersGrant = ({ needs, byMode }: Pick<Approval, 'needs' | 'byMode'>): boolean =>
  byMode && needs.every(({ by }) => !by);
