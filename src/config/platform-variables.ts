// The platforms are listed far above the code that masks secrets and starts extensions, so the environment carries what
// they say of their variables down to it.
import type { Env } from './variables.ts';

export interface PlatformVariables {
  /** These are masked. The platform is served when any of them is set. */
  secret: string[];
  /** The names that no extension is given. It must match every secret. */
  reserved: RegExp;
}

const DECLARED = Symbol('platform variables');

const declaredIn = (env: Env) => (env as { [DECLARED]?: PlatformVariables[] })[DECLARED] ?? [];

/** Changes `env` itself. A copy from `withVariables` has the declaration too. */
export const declarePlatformVariables = (env: Env, all: PlatformVariables[]): Env =>
  Object.defineProperty(env, DECLARED, { value: all });

export const isPlatformSecret = (env: Env, name: string): boolean =>
  declaredIn(env).some(({ secret }) => secret.includes(name));

export const isReservedByPlatform = (env: Env, name: string): boolean =>
  declaredIn(env).some(({ reserved }) => new RegExp(`^(${reserved.source})(_FILE)*$`, 'i').test(name));
