import { WebClient } from '@slack/web-api';
import { type Finding, InputError, messageOf } from '../../src/chat/port.ts';
import { clientOptions, type Log, missingScopes, type SlackSettings, signIn } from './client.ts';
import { blameToken } from './errors.ts';
import { AGENT_SCOPE, EMAIL_SCOPE } from './manifest.ts';

const SILENT: Log = { debug() {}, info() {}, warn() {}, error() {} };

/** Opens no socket, since Slack would send it some of a running Skein's events. */
export async function checkSlack(settings: SlackSettings, needsEmail: boolean): Promise<Finding[]> {
  const { appToken } = settings;
  const findings = await Promise.all([
    checkBotToken(settings, needsEmail).catch(failureOf('Slack bot token')),
    appToken ? checkAppToken(appToken, settings).catch(failureOf('Slack app token')) : [],
  ]);
  return findings.flat();
}

async function checkBotToken(settings: SlackSettings, needsEmail: boolean): Promise<Finding[]> {
  const { team, scopes } = await signIn(settings, SILENT);
  const missing = [
    ...missingScopes(scopes),
    ...(needsEmail && !scopes.includes(EMAIL_SCOPE) ? [EMAIL_SCOPE] : []),
  ].join(', ');
  return [
    { subject: `Slack bot token, for workspace ${team}` },
    {
      subject: `Slack scopes${scopes.includes(AGENT_SCOPE) ? ', with the agent status' : ''}`,
      problem: missing ? `the app lacks ${missing}. Add them under OAuth & Permissions, and reinstall it.` : undefined,
    },
  ];
}

async function checkAppToken(appToken: string, settings: SlackSettings): Promise<Finding[]> {
  const client = new WebClient(appToken, clientOptions(settings, SILENT));
  // This only issues an address. Nothing is delivered until someone connects to it.
  await client.apps.connections.open().catch((error) => {
    const fix = 'Create an App-Level Token (xapp-…) with connections:write under Basic Information.';
    throw blameToken(error, 'SLACK_APP_TOKEN', fix);
  });
  return [{ subject: 'Slack app token' }];
}

/** Where Socket Mode would connect to, if it is on. */
export async function slackSocketAddress(settings: SlackSettings): Promise<string | undefined> {
  if (!settings.appToken) return undefined;
  return (await new WebClient(settings.appToken, clientOptions(settings, SILENT)).apps.connections.open()).url;
}

/** Why Skein could not open a thread there. Rejects when Slack cannot say. */
export async function slackChannelProblem(settings: SlackSettings, id: string): Promise<string | undefined> {
  const client = new WebClient(settings.botToken, clientOptions(settings, SILENT));
  try {
    const { is_archived, is_member, is_im } = (await client.conversations.info({ channel: id })).channel ?? {};
    if (is_archived) return 'it is archived.';
    return is_member || is_im ? undefined : 'Skein is not in it. Invite it there.';
  } catch (error) {
    if (!messageOf(error).includes('channel_not_found')) throw error;
    return 'there is no such channel, or it is private and Skein has not been invited.';
  }
}

const failureOf = (subject: string) => (error: unknown) => {
  const unreachable = `Slack did not answer (${messageOf(error)}). Check the network, and SLACK_API_URL if it is set.`;
  return [{ subject, problem: error instanceof InputError ? error.message : unreachable }];
};
