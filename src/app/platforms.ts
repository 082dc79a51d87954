// `skein --help` loads this file, so a platform's value imports all but its types and ids only when it needs them.
import { DISCORD } from '../../adapters/discord/platform.ts';
import { SLACK } from '../../adapters/slack/platform.ts';
import type { Platform } from '../chat/port.ts';

/** The platforms that `skein start` can serve. */
export const PLATFORMS: Platform[] = [SLACK, DISCORD];

export const nameOfPlatform = ({ ids }: Platform): string => ids.platform;

export const platformNamed = (name: string): Platform | undefined =>
  PLATFORMS.find((platform) => nameOfPlatform(platform) === name);

/** For a message, such as "SLACK_BOT_TOKEN and SLACK_APP_TOKEN, or DISCORD_TOKEN". */
export const USUAL_VARIABLES = PLATFORMS.map(({ variables }) => variables.usual.join(' and ')).join(', or ');

export const PLATFORM_VARIABLES = PLATFORMS.map(({ variables }) => variables);
