import { type Channel, ChannelFlags, ChannelType, type Client, type Guild, PermissionFlagsBits } from 'discord.js';
import { ChatError, type Where } from '../../src/chat/port.ts';
import type { ForumTag } from './forums.ts';

export interface ChannelInfo {
  where: Where;
  /** Absent for a direct message. */
  guild?: Guild;
  forum: boolean;
  /** Set in a forum that wants a tag on each post. */
  tags?: ForumTag[];
  private: boolean;
  /** A thread that only its members can read. */
  membersOnly?: boolean;
}

const THREADS = [ChannelType.PublicThread, ChannelType.PrivateThread, ChannelType.AnnouncementThread];
const FORUMS = [ChannelType.GuildForum, ChannelType.GuildMedia];
const THREADED = [ChannelType.GuildText, ChannelType.GuildAnnouncement, ...FORUMS];

/** A channel that cannot hold threads, such as a direct message or a voice channel's chat, is its own one thread. */
export function whereOf(id: string, type: ChannelType, parentId?: string | null): Where {
  if (THREADS.includes(type) && parentId) return { channel: parentId, thread: id };
  return THREADED.includes(type) ? { channel: id } : { channel: id, thread: id };
}

export const directChannel = (id: string): ChannelInfo => ({
  where: whereOf(id, ChannelType.DM),
  forum: false,
  private: true,
});

export function describe(channel: Channel): ChannelInfo {
  if (channel.isDMBased()) return directChannel(channel.id);
  const { id, type, parentId, guild } = channel;
  const open = channel.permissionsFor(guild.roles.everyone)?.has(PermissionFlagsBits.ViewChannel);
  return {
    where: whereOf(id, type, parentId),
    guild,
    forum: FORUMS.includes(type),
    ...(channel.isThreadOnly() && channel.flags?.has(ChannelFlags.RequireTag) && { tags: channel.availableTags }),
    private: type === ChannelType.PrivateThread || !open,
    membersOnly: type === ChannelType.PrivateThread,
  };
}

/** Asks Discord only about what the gateway has not announced: archived threads and direct messages. */
export async function findChannel(client: Client, id: string): Promise<ChannelInfo> {
  if (!/^\d+$/.test(id)) throw new ChatError('refused', `"${id}" is not the id of a Discord channel.`);
  const channel = await client.channels.fetch(id, { cache: false });
  if (!channel) throw new Error(`Discord has not announced the server of channel ${id}`);
  return describe(channel);
}
