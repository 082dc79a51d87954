import { type ManifestOptions, slackManifest } from '../../adapters/slack/manifest.ts';
import { loadConfig } from '../app/config.ts';
import { commandExtension } from '../chat/tool-commands.ts';
import { InputError, messageOf } from '../config/errors.ts';
import { readsAddresses, toolGroupsIn } from '../config/groups.ts';
import type { Config } from '../config/load.ts';
import { openLibrary, readsEmail } from '../recipes/index.ts';
import { EXIT } from './exit.ts';

interface Options {
  url?: string;
  agent?: boolean;
}

const EVENTS_PATH = '/slack/events';

export function manifest(options: Options): number {
  console.log(JSON.stringify(slackManifest(manifestOptions(loadConfig(), options)), null, 2));
  return EXIT.done;
}

export function manifestOptions(config: Config, { url, agent }: Options): ManifestOptions {
  const library = openLibrary(config.recipes);
  const shortcuts = Object.entries(config.commands).map(([name, recipe]) => {
    if (commandExtension(config, recipe)) return { name, description: `Runs ${recipe}` };
    try {
      return { name, description: library.get(recipe).description.replace(/\s+/g, ' ').trim() };
    } catch (error) {
      throw new InputError(config.at(['commands', name], messageOf(error)));
    }
  });
  const address = url ?? publicAddress(config);
  const email = library.list().some(readsEmail) || toolGroupsIn(config.groups).some(([, one]) => readsAddresses(one));
  return { shortcuts, agent, email, requestUrl: address === undefined ? undefined : requestUrl(address) };
}

/** As at start, an app token selects Socket Mode even beside a signing secret. */
function publicAddress({ env }: Config): string | undefined {
  if (env.SLACK_APP_TOKEN || !env.SLACK_SIGNING_SECRET) return undefined;
  if (env.SKEIN_PUBLIC_URL) return env.SKEIN_PUBLIC_URL;
  throw new InputError("Slack over HTTP needs Skein's public address. Set SKEIN_PUBLIC_URL.");
}

function requestUrl(address: string): string {
  const url = URL.parse(address);
  if (url?.protocol !== 'https:') throw new InputError(`Slack cannot call "${address}". Give an https:// URL.`);
  const base = url.origin + url.pathname.replace(/\/+$/, '');
  return base.endsWith(EVENTS_PATH) ? base : base + EVENTS_PATH;
}
