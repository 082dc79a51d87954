import type { ChatContext } from '../context.ts';

/** What a card needs to know of where it is shown. */
export interface CardContext {
  session: string;
  mask(text: string): string;
  /** The people and groups on this platform that some group names stand for. */
  members(groups: string[]): string[];
  /** Whether an id is a group whose members only the platform knows. */
  isGroup(id: string): boolean;
  /** Characters in one card. */
  limit: number;
  listsCalls?: boolean;
}

export const cardContext = ({ adapter, secrets, directory, settings }: ChatContext, session: string): CardContext => ({
  session,
  mask: secrets.mask,
  members: (groups) => directory.members(groups, adapter.platform),
  isGroup: settings.current.ids.isPlatformGroup,
  limit: adapter.limits.card,
  listsCalls: adapter.listsCalls,
});
