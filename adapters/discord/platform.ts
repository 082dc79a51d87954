import type { Platform, Variables } from '../../src/chat/port.ts';
import type { DiscordSettings } from './api.ts';
import { DISCORD_IDS } from './ids.ts';

const settingsOf = (variable: Variables): DiscordSettings => ({
  get token() {
    return variable('DISCORD_TOKEN') as string;
  },
  apiUrl: variable('DISCORD_API_URL'),
});

export const DISCORD: Platform = {
  title: 'Discord',
  ids: DISCORD_IDS,
  variables: {
    usual: ['DISCORD_TOKEN'],
    secret: ['DISCORD_TOKEN'],
    urls: ['DISCORD_API_URL'],
    reserved: /DISCORD_TOKEN/,
  },
  load: async (variable) => (await import('./index.ts')).createDiscord(settingsOf(variable)),
  doctor: {
    check: async (variable) => (await import('./check.ts')).checkDiscord(settingsOf(variable)),
    socketAddress: async (variable) => (await import('./api.ts')).gatewayAddress(settingsOf(variable)),
    channelProblem: async (variable, id) =>
      (await import('./check.ts')).discordChannelProblem(settingsOf(variable), id),
  },
  init: {
    appId: {
      question: "Discord's Application ID?",
      problem: (id) =>
        /^\d+$/.test(id) ? undefined : `"${id}" is not an Application ID. Copy the number from General Information.`,
    },
    async nextStep(_variable, _needs, appId) {
      const { inviteLink } = await import('./permissions.ts');
      return `Discord: create an application at https://discord.com/developers/applications.
  Under Bot, turn on Message Content Intent. Reset Token there gives DISCORD_TOKEN.
  Add it to a server with this link${appId ? '' : ', with its Application ID in place of APP_ID'}:
  ${inviteLink(appId ?? 'APP_ID')}`;
    },
  },
};
