import type { AppNeeds } from '../chat/port.ts';
import { commandExtension } from '../chat/tool-commands.ts';
import { InputError, messageOf } from '../config/errors.ts';
import { readsAddresses, toolGroupsIn } from '../config/groups.ts';
import type { Config } from '../config/load.ts';
import { openLibrary, readsEmail } from '../recipes/index.ts';

export function appNeedsOf(config: Config): AppNeeds {
  const library = openLibrary(config.recipes);
  const shortcuts = Object.entries(config.commands).map(([name, recipe]) => {
    if (commandExtension(config, recipe)) return { name, description: `Runs ${recipe}` };
    try {
      return { name, description: library.get(recipe).description.replace(/\s+/g, ' ').trim() };
    } catch (error) {
      throw new InputError(config.at(['commands', name], messageOf(error)));
    }
  });
  const email = library.list().some(readsEmail) || toolGroupsIn(config.groups).some(([, one]) => readsAddresses(one));
  return { shortcuts, email };
}
