import type { Platform, Variables } from '../../src/chat/port.ts';
import type { SlackSettings } from './client.ts';
import { SLACK_IDS } from './ids.ts';

const settingsOf = (variable: Variables, socketDispatcher?: unknown): SlackSettings => ({
  get botToken() {
    return variable('SLACK_BOT_TOKEN') as string;
  },
  get appToken() {
    return variable('SLACK_APP_TOKEN');
  },
  get signingSecret() {
    return variable('SLACK_SIGNING_SECRET');
  },
  apiUrl: variable('SLACK_API_URL'),
  socketDispatcher: socketDispatcher as SlackSettings['socketDispatcher'],
});

export const SLACK: Platform = {
  title: 'Slack',
  ids: SLACK_IDS,
  variables: {
    usual: ['SLACK_BOT_TOKEN', 'SLACK_APP_TOKEN'],
    secret: ['SLACK_BOT_TOKEN', 'SLACK_APP_TOKEN', 'SLACK_SIGNING_SECRET'],
    urls: ['SLACK_API_URL'],
    reserved: /SLACK_.*/,
    problem(variable) {
      const { botToken, appToken, signingSecret } = settingsOf(variable);
      if (!botToken) return "SLACK_BOT_TOKEN is missing. Set it to the app's bot token (xoxb-…).";
      if (appToken || signingSecret) return undefined;
      return 'SLACK_BOT_TOKEN needs SLACK_APP_TOKEN (Socket Mode) or SLACK_SIGNING_SECRET (HTTP) too.';
    },
  },
  load: async (variable, socketDispatcher) =>
    (await import('./index.ts')).createSlack(settingsOf(variable, socketDispatcher)),
  doctor: {
    check: async (variable, needsEmail) => (await import('./check.ts')).checkSlack(settingsOf(variable), needsEmail),
    socketAddress: async (variable) => (await import('./check.ts')).slackSocketAddress(settingsOf(variable)),
    channelProblem: async (variable, id) => (await import('./check.ts')).slackChannelProblem(settingsOf(variable), id),
    emailAdvice: 'Check that the Slack app has the scope users:read.email.',
  },
  init: {
    async nextStep(variable, needs) {
      const { creationLink, requestUrlOf } = await import('./manifest.ts');
      return `Slack: create the app with this link, and install it.
  ${creationLink({ ...needs, requestUrl: requestUrlOf(variable) })}
  SLACK_BOT_TOKEN is under OAuth & Permissions.
  SLACK_APP_TOKEN is made under Basic Information > App-Level Tokens, with the scope connections:write.`;
    },
  },
};
