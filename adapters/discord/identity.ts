import {
  type APIGuildMember,
  type APIUser,
  type Client,
  RESTJSONErrorCodes as Code,
  type Guild,
  PermissionFlagsBits,
  Routes,
} from 'discord.js';
import type { Identity, Principal, Where } from '../../src/chat/port.ts';
import type { Api } from './api.ts';
import { findChannel } from './channels.ts';
import { tolerate } from './errors.ts';
import { roleIdOf, userIdOf } from './ids.ts';

/** Everyone holds the role that shares the server's id, though Discord does not list it. */
const rolesOf = (guild: Guild, member: APIGuildMember | undefined) => (member ? [guild.id, ...member.roles] : []);

function managesServer(guild: Guild, member: APIGuildMember): boolean {
  const grants = (role: string) => guild.roles.cache.get(role)?.permissions.has(PermissionFlagsBits.ManageGuild);
  return guild.ownerId === member.user.id || rolesOf(guild, member).some(grants);
}

function ownerOf(client: Client, role: string): Guild | undefined {
  const owner = client.guilds.cache.find((guild) => guild.roles.cache.has(role));
  if (owner || client.guilds.cache.every(({ available }) => available)) return owner;
  throw new Error(`Discord cannot say who holds role ${role} while a server is unavailable`);
}

export async function identify(
  api: Api,
  client: Client,
  user: Principal,
  where: Where,
  groups: Principal[],
  fresh = false,
): Promise<Identity> {
  const id = userIdOf(user);
  if (!id) return { name: user, active: false, trusted: false, groups: [] };

  const { guild: here } = await findChannel(client, where.channel);
  const owners = groups.flatMap((group) => roleIdOf(group) ?? []).map((role) => ownerOf(client, role));
  // In a direct message, a person is still there while they are in any server that Skein is in.
  const others = fresh && !here ? client.guilds.cache.values() : [];
  const guilds = [...new Set([here, ...owners, ...others])].filter((guild) => guild !== undefined);
  const absent = tolerate(Code.UnknownMember, Code.UnknownUser);
  const members = await Promise.all(
    guilds.map((guild) => api.get<APIGuildMember>(Routes.guildMember(guild.id, id)).catch(absent)),
  );

  const held = guilds.flatMap((guild, index) => rolesOf(guild, members[index]));
  const member = here && members[0];
  const profile = members.find(Boolean)?.user ?? (await api.get<APIUser>(Routes.user(id)).catch(absent));
  return {
    name: member?.nick ?? profile?.global_name ?? profile?.username ?? id,
    active: guilds.length > 0 ? members.some(Boolean) : profile !== undefined,
    trusted: Boolean(here && member && managesServer(here, member)),
    groups: groups.filter((group) => held.some((role) => role === roleIdOf(group))),
  };
}
