import { TERMINAL_IDS } from '../../adapters/terminal/ids.ts';
import { WEB_IDS } from '../../adapters/web/ids.ts';
import type { Env } from '../config/environment.ts';
import { InputError } from '../config/errors.ts';
import { createIds } from '../config/ids.ts';
import { type Config, readConfig } from '../config/load.ts';
import { declarePlatformVariables } from '../config/platform-variables.ts';
import type { Settings } from '../config/schema.ts';
import { lintCustomTools, lintPreviews } from '../recipes/custom/lint.ts';
import { lintOnCall } from '../recipes/lint-on-call.ts';
import { PLATFORM_VARIABLES, PLATFORMS } from './platforms.ts';

/** skein.yaml may name any platform's ids, also those of a platform that this process does not serve. */
export const IDS = createIds([...PLATFORMS.map(({ ids }) => ids), TERMINAL_IDS, WEB_IDS]);

export function loadConfig(variables: Env = process.env, cwd = process.cwd()): Config {
  const config = readConfig(IDS, variables, cwd);
  declarePlatformVariables(config.env, PLATFORM_VARIABLES);
  return checked(config);
}

export function checked(config: Config): Config {
  const problems = templateProblems(config).map(([path, text]) => config.at(path, text));
  if (problems.length > 0) throw new InputError(problems.join('\n'));
  return config;
}

/** Templates are read by a part that the configuration does not know. */
export const templateProblems = (settings: Settings) => [
  ...Object.values(settings.extensions).flatMap((one) =>
    one.type === 'custom' ? lintCustomTools(one, ['extensions', one.name]) : [],
  ),
  ...lintPreviews(settings.previews),
  ...lintOnCall(settings),
];
