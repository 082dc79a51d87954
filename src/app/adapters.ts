// Which platforms the environment sets up, and their adapters.
import type { Adapter, Platform, Variables } from '../chat/port.ts';
import { currentNetwork } from '../common/network/routes.ts';
import type { Env } from '../config/environment.ts';
import { InputError } from '../config/errors.ts';
import { latestValue } from '../config/file-variables.ts';
import { PLATFORMS } from './platforms.ts';

export const variablesIn =
  (env: Env): Variables =>
  (name) =>
    latestValue(env, name);

/** Whether any of its secrets is given, rightly or not. */
export const isWanted = ({ variables }: Platform, env: Env): boolean => variables.secret.some((name) => name in env);

/** Throws an InputError if it is set up by half, or wrongly. */
export function isSetUp(platform: Platform, env: Env): boolean {
  const { secret, urls, problem } = platform.variables;
  // Each is read, so that a file that cannot be read is named now.
  if (secret.filter((name) => env[name]).length === 0) return false;
  const wrong = problem?.(variablesIn(env));
  if (wrong) throw new InputError(wrong);
  for (const name of urls) {
    const url = env[name];
    if (url && !(/^https?:\/\//.test(url) && URL.canParse(url)))
      throw new InputError(`${name}: "${url}" is not a URL. Start it with https://.`);
  }
  return true;
}

/** Of those that are set up. No other platform's SDK is loaded. */
export async function loadAdapters(env: Env, platforms = PLATFORMS): Promise<Adapter[]> {
  const setUp = platforms.filter((platform) => isSetUp(platform, env));
  const { httpsProxy, secureContext } = currentNetwork();
  const { socketDispatcher } = httpsProxy || secureContext ? await import('../common/network/dispatchers.ts') : {};
  return Promise.all(setUp.map(({ load }) => load(variablesIn(env), socketDispatcher)));
}
