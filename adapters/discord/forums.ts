import type { APIGuildForumTag } from 'discord.js';

export type ForumTag = Pick<APIGuildForumTag, 'id' | 'name' | 'moderated'>;

export const NO_TAG =
  'the forum requires a tag, and has none that Skein may apply. In Edit Channel > Tags, add one named Skein that is not only for moderators.';

/** For a forum that requires one. A moderated tag takes Manage Threads, which Skein does not ask for. */
export function chooseTag(tags: ForumTag[]): string | undefined {
  const open = tags.filter(({ moderated }) => !moderated);
  return (open.find(({ name }) => name.toLowerCase() === 'skein') ?? open[0])?.id;
}
