import { toolGroupNamed, toolGroupsIn } from '../../config/groups.ts';
import type { ChatContext } from '../context.ts';
import { isWholeGroup, ROOM_FOR_MENTIONS, wholeGroup } from '../group-mentions.ts';

/** What a card needs to know of where it is shown. */
export interface CardContext {
  session: string;
  mask(text: string): string;
  /** The people and groups on this platform that some group names stand for. */
  members(groups: string[]): string[];
  /** Whether an id is a group whose members only the platform or a tool knows. */
  isGroup(id: string): boolean;
  /** Characters in one card. */
  limit: number;
  listsCalls?: boolean;
}

export const cardContext = ({ adapter, secrets, directory, settings }: ChatContext, session: string): CardContext => ({
  session,
  mask: secrets.mask,
  members: (groups) => [
    ...groups.filter((name) => toolGroupNamed(settings.current.groups, name)).map(wholeGroup),
    ...directory.members(groups, adapter.platform),
  ],
  isGroup: (id) => isWholeGroup(id) || settings.current.ids.isPlatformGroup(id),
  limit: adapter.limits.card - (toolGroupsIn(settings.current.groups).length > 0 ? ROOM_FOR_MENTIONS : 0),
  listsCalls: adapter.listsCalls,
});
