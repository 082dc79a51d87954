import { resolve } from 'node:path';
import { variablesIn } from '../../app/adapters.ts';
import { appNeedsOf } from '../../app/app-needs.ts';
import { loadConfig } from '../../app/config.ts';
import { PLATFORMS } from '../../app/platforms.ts';
import type { AppNeeds, Variables } from '../../chat/port.ts';
import { InputError } from '../../config/errors.ts';
import type { Config } from '../../config/load.ts';
import { PROVIDERS } from '../../models/providers/index.ts';
import type { InitAnswers } from './answers.ts';
import { ENV_FILE } from './env-file.ts';
import { CONFIG_FILE, SHIPPED_RECIPES, STARTER, STARTER_FILE } from './templates.ts';

/** A paragraph for each. They go by the configuration as it stands, which may be one that was kept. */
export async function nextSteps(answers: InitAnswers, blank: string[]): Promise<string[]> {
  const { config, ofPlatforms, problem } = await readBack(answers);
  const starter = config?.recipes.includes(resolve('recipes')) ? STARTER : STARTER_FILE;
  const provider = PROVIDERS.get(answers.model?.split('/')[0] ?? '');
  const steps = [
    problem,
    `Try an approval now, with no model and no account:\n  skein run ${starter}`,
    config &&
      !config.recipes.includes(SHIPPED_RECIPES) &&
      `For the recipes that ship with Skein, such as release, add this under recipes in ${CONFIG_FILE}:\n  - ${SHIPPED_RECIPES}`,
    ...ofPlatforms,
    provider?.signInHint &&
      `${provider.label}: ${provider.signInHint}.\n  Where the model takes a key, ${provider.keyVariables[0]} in ${ENV_FILE} will do too.`,
    blank.length > 0 && `Fill these in, in ${ENV_FILE}:\n  ${blank.join(', ')}`,
    'Then check it all, and start:\n  skein doctor\n  skein start',
  ];
  return steps.filter((step): step is string => Boolean(step));
}

async function readBack(answers: InitAnswers): Promise<{ config?: Config; ofPlatforms: string[]; problem?: string }> {
  try {
    const config = loadConfig();
    return { config, ofPlatforms: await platformSteps(answers, variablesIn(config.env), appNeedsOf(config)) };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const ofPlatforms = await platformSteps(answers, () => undefined, { shortcuts: [] });
    return { ofPlatforms, problem: `Fix this first:\n  ${error.message}` };
  }
}

function platformSteps({ platforms, appIds }: InitAnswers, variable: Variables, needs: AppNeeds): Promise<string[]> {
  const chosen = PLATFORMS.filter((platform) => platforms.includes(platform) || appIds.has(platform));
  return Promise.all(chosen.map((platform) => platform.init.nextStep(variable, needs, appIds.get(platform))));
}
