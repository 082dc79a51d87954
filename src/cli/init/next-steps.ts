import { resolve } from 'node:path';
import { creationLink, type ManifestOptions } from '../../../adapters/slack/manifest.ts';
import { loadConfig } from '../../app/config.ts';
import { InputError } from '../../config/errors.ts';
import type { Config } from '../../config/load.ts';
import { PROVIDERS } from '../../models/providers/index.ts';
import { manifestOptions } from '../manifest.ts';
import type { InitAnswers } from './answers.ts';
import { ENV_FILE } from './env-file.ts';
import { CONFIG_FILE, SHIPPED_RECIPES, STARTER, STARTER_FILE } from './templates.ts';

/** A paragraph for each. They go by the configuration as it stands, which may be one that was kept. */
export async function nextSteps({ model, platforms, discordAppId }: InitAnswers, blank: string[]): Promise<string[]> {
  const { config, manifest, problem } = readBack();
  const starter = config?.recipes.includes(resolve('recipes')) ? STARTER : STARTER_FILE;
  const provider = PROVIDERS.get(model?.split('/')[0] ?? '');
  const steps = [
    problem,
    `Try an approval now, with no model and no account:\n  skein run ${starter}`,
    config &&
      !config.recipes.includes(SHIPPED_RECIPES) &&
      `For the recipes that ship with Skein, such as release, add this under recipes in ${CONFIG_FILE}:\n  - ${SHIPPED_RECIPES}`,
    platforms.includes('slack') && slackStep(manifest),
    (platforms.includes('discord') || discordAppId) && (await discordStep(discordAppId)),
    provider?.signInHint &&
      `${provider.label}: ${provider.signInHint}.\n  Where the model takes a key, ${provider.keyVariables[0]} in ${ENV_FILE} will do too.`,
    blank.length > 0 && `Fill these in, in ${ENV_FILE}:\n  ${blank.join(', ')}`,
    'Then check it all, and start:\n  skein doctor\n  skein start',
  ];
  return steps.filter((step): step is string => Boolean(step));
}

function readBack(): { config?: Config; manifest: ManifestOptions; problem?: string } {
  try {
    const config = loadConfig();
    return { config, manifest: manifestOptions(config, {}) };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { manifest: { shortcuts: [] }, problem: `Fix this first:\n  ${error.message}` };
  }
}

const slackStep = (manifest: ManifestOptions) => `Slack: create the app with this link, and install it.
  ${creationLink(manifest)}
  SLACK_BOT_TOKEN is under OAuth & Permissions.
  SLACK_APP_TOKEN is made under Basic Information > App-Level Tokens, with the scope connections:write.`;

async function discordStep(appId: string | undefined): Promise<string> {
  // Loaded only here, because discord.js is slow to load.
  const { inviteLink } = await import('../../../adapters/discord/permissions.ts');
  return `Discord: create an application at https://discord.com/developers/applications.
  Under Bot, turn on Message Content Intent. Reset Token there gives DISCORD_TOKEN.
  Add it to a server with this link${appId ? '' : ', with its Application ID in place of APP_ID'}:
  ${inviteLink(appId ?? 'APP_ID')}`;
}
