import { DISCORD_IDS } from '../../adapters/discord/ids.ts';
import { SLACK_IDS } from '../../adapters/slack/ids.ts';
import { TERMINAL_IDS } from '../../adapters/terminal/ids.ts';
import { WEB_IDS } from '../../adapters/web/ids.ts';
import type { Env } from '../config/environment.ts';
import { createIds } from '../config/ids.ts';
import { type Config, readConfig } from '../config/load.ts';

/** skein.yaml may name any platform's ids, also those of a platform that this process does not serve. */
export const IDS = createIds([SLACK_IDS, DISCORD_IDS, TERMINAL_IDS, WEB_IDS]);

export const loadConfig = (variables: Env = process.env, cwd = process.cwd()): Config =>
  readConfig(IDS, variables, cwd);
