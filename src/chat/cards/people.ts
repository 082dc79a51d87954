import { requestersOf } from '../../approval/requesters.ts';
import { PERSONAL } from '../../approval/tokens.ts';
import { awaitedVoters } from '../../approval/votes.ts';
import type { Execution } from '../../session/agents.ts';
import type { Call } from '../../session/calls.ts';
import type { State } from '../../session/state.ts';
import { type GroupMention, isWholeGroup } from '../group-mentions.ts';
import type { Span } from '../port.ts';
import type { CardContext } from './context.ts';

const MAX_MENTIONS = 20;

/** Mentions of those who can approve, each after a space. */
export function approvers(call: Call, state: State, context: CardContext): Span[] {
  const { needs = [], votes = [] } = call.approval ?? {};
  const barred = needs.every(({ requester }) => !requester) ? requestersOf(state, call).involved : [];
  return mentions(awaitedVoters(state, call, context.members), [...barred, ...votes.map(({ by }) => by.id)]);
}

/** The requester or, for a trigger's run, its group and its owner. */
export function responsiblePeople({ run }: State, { members }: CardContext): string[] {
  if (!run?.unattended) return run ? [run.requester.id] : [];
  return members([run.trigger?.by ?? [], run.trigger?.owner ?? []].flat());
}

/** `except` are left out of a group whose members are not known yet. */
export function mentions(ids: string[], except: string[] = []): Span[] {
  if (ids.length === 0) return [' someone, though nobody on this platform is named'];
  const spanFor = (mention: string): GroupMention => (isWholeGroup(mention) ? { mention, except } : { mention });
  return [...new Set(ids)].slice(0, MAX_MENTIONS).flatMap((id) => [' ', spanFor(id)]);
}

/** Follows the name of whoever asked. A named caller's own name is that of its token. */
export const throughToken = ({ via, onBehalfOf }: Pick<Execution, 'via' | 'onBehalfOf'>): string =>
  `${via?.token.startsWith(PERSONAL) ? `, with their token "${via.name}"` : ''}${onBehalfOf ? `, for ${onBehalfOf.name}` : ''}`;
