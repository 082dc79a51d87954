// Who the names are that a group's tool gives: ids, keys of `aliases`, or e-mail addresses.

import { aliasFor } from '../config/aliases.ts';
import { platformOf } from '../config/ids.ts';
import type { Config } from '../config/load.ts';

/** What a tool's list means on one platform. */
export interface Roster {
  ids: string[];
  /** In lower case. */
  addresses: string[];
  /** The names, addresses included, that are neither an id nor an alias. Any of them could be anyone. */
  unknown: string[];
}

export const isAddress = (name: string): boolean => /^[^@\s]+@[^@\s]+$/.test(name);

export function rosterOf(config: Pick<Config, 'aliases' | 'ids'>, names: string[], platform: string): Roster {
  const roster: Roster = { ids: [], addresses: [], unknown: [] };
  for (const name of names) {
    const id = config.ids.principal.safeParse(name).success ? name : aliasFor(config, name);
    if (!id) roster.unknown.push(name);
    if (id && platformOf(id) === platform) roster.ids.push(id);
    // An alias for Discord leaves the address to find the same person on Slack.
    else if (id !== 'nobody' && isAddress(name)) roster.addresses.push(name.toLowerCase());
  }
  return roster;
}

export const unknownName = (name: string): string =>
  `${JSON.stringify(name.slice(0, 100))} is not known. Add it under "aliases" in skein.yaml.`;
