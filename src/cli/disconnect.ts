import { assemble } from '../app/assemble.ts';
import { loadConfig } from '../app/config.ts';
import { didYouMean, InputError } from '../config/errors.ts';
import { extensionKey, oauthMode } from '../config/extension.ts';
import { EXIT } from './exit.ts';

/** The operator's way to end a sign-in: a shared one, or that of someone who has left. */
export async function disconnect(name: string, { user }: { user?: string }): Promise<number> {
  const config = loadConfig();
  const extension = config.extensions[extensionKey(name)];
  if (!extension)
    throw new InputError(`There is no extension "${name}".${didYouMean(name, Object.keys(config.extensions))}`);
  const mode = 'uri' in extension && oauthMode(extension);
  if (!mode) throw new InputError(`${name} has no "oauth" setting, so nobody signs in to it.`);
  if (mode === 'per_person' && !user) throw new InputError(`Each person signs in to ${name}. Say whom with --user.`);
  const app = await assemble(config, [], { logLevel: 'error' });
  try {
    const wasConnected = await app.extensions.disconnect(extension, user ?? '');
    console.log(wasConnected ? `The sign-in to ${name} is forgotten.` : `There was no such sign-in to ${name}.`);
    return EXIT.done;
  } finally {
    await app.close(0);
  }
}
