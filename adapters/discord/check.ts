import {
  type APIApplication,
  type APIChannel,
  ApplicationFlags,
  ChannelFlags,
  ChannelType,
  DiscordAPIError,
  PermissionsBitField,
  type RESTAPIPartialCurrentUserGuild,
  Routes,
} from 'discord.js';
import { type Finding, messageOf } from '../../src/chat/port.ts';
import { createApi, type DiscordSettings } from './api.ts';
import { BAD_TOKEN } from './errors.ts';
import { chooseTag, NO_TAG } from './forums.ts';
import { inviteLink, PERMISSIONS } from './permissions.ts';

// A small application has the first flag, and one that Discord has reviewed has the second.
const MESSAGE_CONTENT = ApplicationFlags.GatewayMessageContentLimited | ApplicationFlags.GatewayMessageContent;
const PORTAL = 'https://discord.com/developers/applications';

/** Uses only the REST API: a second gateway session would hear all that a running Skein does. */
export async function checkDiscord(settings: DiscordSettings): Promise<Finding[]> {
  const api = apiFor(settings);
  try {
    const application = await api.get<APIApplication>(Routes.currentApplication());
    const guilds = await api.get<RESTAPIPartialCurrentUserGuild[]>(Routes.userGuilds());
    return [...checkApplication(application), ...checkServers(guilds, inviteLink(application.id))];
  } catch (error) {
    const refused = error instanceof DiscordAPIError && error.status === 401;
    const unreachable = `Discord did not answer (${messageOf(error)}). Check the network, and DISCORD_API_URL if it is set.`;
    return [{ subject: 'Discord token', problem: refused ? BAD_TOKEN : unreachable }];
  }
}

const apiFor = (settings: DiscordSettings) =>
  createApi({ ...settings, token: settings.token.trim().replace(/^Bot\s+/i, '') });

/** Why Skein could not open a thread there. Rejects when Discord cannot say. */
export async function discordChannelProblem(settings: DiscordSettings, id: string): Promise<string | undefined> {
  try {
    const channel = await apiFor(settings).get<APIChannel>(Routes.channel(id));
    if (channel.type === ChannelType.GuildCategory) return 'that is a category. Name a channel in it.';
    const needsTag = (channel.flags ?? 0) & ChannelFlags.RequireTag;
    return needsTag && !chooseTag('available_tags' in channel ? channel.available_tags : []) ? NO_TAG : undefined;
  } catch (error) {
    if (!(error instanceof DiscordAPIError) || ![400, 403, 404].includes(error.status)) throw error;
    return error.status === 403 ? 'the bot may not view it.' : 'there is no such channel.';
  }
}

function checkApplication({ name, flags, interactions_endpoint_url }: APIApplication): Finding[] {
  const noContent = `Turn on Bot > Privileged Gateway Intents > Message Content Intent at ${PORTAL}.`;
  const diverted = `commands and clicks go elsewhere. Empty General Information > Interactions Endpoint URL at ${PORTAL}.`;
  return [
    { subject: `Discord token, for application ${name}` },
    { subject: 'Discord intents', problem: flags & MESSAGE_CONTENT ? undefined : noContent },
    { subject: 'Discord interactions', problem: interactions_endpoint_url ? diverted : undefined },
  ];
}

function checkServers(guilds: RESTAPIPartialCurrentUserGuild[], invite: string): Finding[] {
  if (guilds.length === 0) return [{ subject: 'Discord servers', problem: `the bot is in none. Add it: ${invite}` }];
  return guilds.map(({ name, permissions }) => {
    const granted = new PermissionsBitField(BigInt(permissions));
    const missing = Object.entries(PERMISSIONS).flatMap(([label, flag]) => (granted.has(flag) ? [] : label));
    return {
      subject: `Discord permissions in ${name}`,
      problem: missing.length > 0 ? `the bot's roles lack ${missing.join(', ')}. Add it again: ${invite}` : undefined,
    };
  });
}
