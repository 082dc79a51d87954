import { requestUrlOf, slackManifest } from '../../adapters/slack/manifest.ts';
import { variablesIn } from '../app/adapters.ts';
import { appNeedsOf } from '../app/app-needs.ts';
import { loadConfig } from '../app/config.ts';
import { EXIT } from './exit.ts';

export function manifest({ url, agent }: { url?: string; agent?: boolean }): number {
  const config = loadConfig();
  const options = { ...appNeedsOf(config), agent, requestUrl: requestUrlOf(variablesIn(config.env), url) };
  console.log(JSON.stringify(slackManifest(options), null, 2));
  return EXIT.done;
}
