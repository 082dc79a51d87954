import type { Principal } from '../../src/chat/port.ts';
import type { Person } from './wire.ts';

// Enough for one of a group to ask and two others to approve.
const GROUP_SIZE = 3;

export interface DemoUsers {
  people: Person[];
  /** The pretend members of each group, and of each id that is named directly. */
  groups: Record<string, Principal[]>;
}

const person = (name: string): Person => ({ id: `web:${name.replaceAll(/\s/g, '-')}`, name });

/**
 * Pretend people for the real ones: a requester who is in no group, some members for each group, and a stand-in for
 * each of `ids`. A stand-in is also in every group that lists its id.
 */
export function demoUsersFor(
  groups: Record<string, Principal[]>,
  ids: Principal[],
  isGroup: (id: string) => boolean,
): DemoUsers {
  const several = (name: string) => Array.from({ length: GROUP_SIZE }, (_, index) => person(`${name} #${index + 1}`));
  const own = new Map([
    ...Object.keys(groups).map((name) => [name, several(name)] as const),
    ...ids.map((id) => [id, isGroup(id) ? several(id) : [person(id)]] as const),
  ]);
  const membersOf = (name: string) => [name, ...(groups[name] ?? [])].flatMap((one) => own.get(one) ?? []);
  return {
    people: [person('requester'), ...[...own.values()].flat()],
    groups: Object.fromEntries([...own.keys()].map((name) => [name, membersOf(name).map(({ id }) => id)])),
  };
}
