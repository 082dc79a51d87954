import { basename, resolve } from 'node:path';
import { InputError } from '../../config/errors.ts';
import { type Extension, extensionKey, shellToolsOf } from '../../config/extension.ts';
import type { Config } from '../../config/load.ts';
import type { NamedExtension, ResolvedRecipe } from '../../recipes/index.ts';

const LAUNCHERS = /^(npx|pnpx|bunx|npm|pnpm|yarn|uvx|uv|pipx|node|deno|bun|python[\d.]*|ruby|java|go|sh|bash|env)$/;
const LAUNCHER_VERBS = new Set(['run', 'dlx', 'exec', 'tool']);

/** Unless skein.yaml has an entry of the same name. */
export const ON_BY_DEFAULT = ['user', 'results', 'summon', 'platform', 'skills'];

/** A recipe's extensions by the name that the recipe uses, each under the operator's name and restrictions. */
export function recipeExtensions(config: Config, recipe: ResolvedRecipe): Map<string, Extension> | undefined {
  if (!recipe.extensions && recipe.named_extensions.length === 0) return undefined;
  const entries = new Map<string, Extension>();
  for (const named of namedExtensions(config, recipe)) {
    const configured = config.extensions[extensionKey(named.name)];
    if (recipe.isLimited && !(configured?.enabled ?? ON_BY_DEFAULT.includes(extensionKey(named.name))))
      throw new InputError(
        `Under define_tools: false, ${recipe.name} may name only extensions that are on in skein.yaml, and ${named.name} is not.`,
      );
    entries.set(extensionKey(named.name), configured ? narrow(configured, named) : { ...named, type: 'builtin' });
  }
  for (const written of recipe.extensions ?? []) {
    const defined = written.type === 'custom' ? { ...written, dir: recipe.dir } : written;
    const match = findConfiguredMatch(config, defined);
    // How a builtin is confined is the operator's setting. A server is the recipe's own to start.
    const isBuiltin = (one: Extension) => one.type === 'builtin' || one.type === 'platform';
    const merged =
      match &&
      (isBuiltin(defined) && isBuiltin(match)
        ? withShell(narrow(match, defined), defined)
        : {
            ...narrow(defined, match),
            ...shellToolsOfBoth(defined, match),
            name: match.name,
            description: match.description,
          });
    entries.set(extensionKey(defined.name), merged ?? defined);
  }
  const names = [...entries.values()].map(({ name }) => extensionKey(name));
  const shared = names.find((name, index) => names.indexOf(name) < index);
  if (!shared) return entries;
  const clashing = [...entries.keys()].filter((_, index) => names[index] === shared).join(' and ');
  throw new InputError(
    `${recipe.name}: ${clashing} are both the server that skein.yaml calls ${shared}, and one name cannot stand for two. Give each an entry of its own there.`,
  );
}

function shellToolsOfBoth(...both: Extension[]) {
  const shell_tools = both.flatMap(shellToolsOf);
  return shell_tools.length > 0 && { shell_tools };
}

/** A recipe can ask for variables, and for whatever the operator left unset. Policy then asks before each command. */
function withShell(configured: Extension, defined: Extension): Extension {
  const keys = [configured, defined].flatMap((one) => ('env_keys' in one && one.env_keys) || []);
  return { ...defined, ...configured, ...(keys.length > 0 && { env_keys: [...new Set(keys)] }) } as Extension;
}

/** The entries that only name an extension. `*` stands for each enabled one that the recipe does not list itself. */
export function namedExtensions(
  config: Config,
  recipe: Pick<ResolvedRecipe, 'named_extensions' | 'extensions'>,
): NamedExtension[] {
  const listed = [...recipe.named_extensions, ...(recipe.extensions ?? [])].map(({ name }) => extensionKey(name));
  const others = Object.entries(config.extensions).filter(([key, { enabled }]) => enabled && !listed.includes(key));
  return recipe.named_extensions.flatMap((named) =>
    named.name === '*' ? others.map(([name]) => ({ ...named, name })) : named,
  );
}

function narrow(extension: Extension, limits: Pick<Extension, 'available_tools' | 'read_only'>): Extension {
  const [own, other] = [extension.available_tools, limits.available_tools];
  const both = own.filter((tool) => other.includes(tool));
  // An empty list would mean all of them.
  const available_tools = own.length === 0 ? other : other.length === 0 ? own : both.length > 0 ? both : ['(none)'];
  return { ...extension, available_tools, read_only: extension.read_only || limits.read_only };
}

/** The configured extension that is the same server, so that a recipe cannot slip past its rules by renaming it. */
function findConfiguredMatch({ extensions, dir }: Config, defined: Extension): Extension | undefined {
  const server = serverOf(defined, dir);
  const same = Object.values(extensions).filter((one) => server && serverOf(one, dir) === server);
  const namesake = extensions[extensionKey(defined.name)];
  const argsOf = (one: Extension) => JSON.stringify('args' in one && one.args);
  return (
    same.find((one) => one === namesake) ?? same.find((one) => argsOf(one) === argsOf(defined)) ?? same[0] ?? namesake
  );
}

/** The address or the program of a server, less whatever differs between two ways of writing it. */
function serverOf(extension: Extension, dir: string): string | undefined {
  if ('uri' in extension) return extension.uri.toLowerCase().replace(/\/*([?#].*)?$/, '');
  if (extension.type !== 'stdio') return undefined;
  const command = basename(extension.cmd);
  const words = extension.args.filter((word) => !word.startsWith('-') && !LAUNCHER_VERBS.has(word));
  if (command === 'docker' || command === 'podman') {
    return words.find((word) => /^\w[\w.-]*\/[^=]+$/.test(word))?.replace(/[:@][^/]*$/, '') ?? words.join(' ');
  }
  if (!LAUNCHERS.test(command)) return command;
  const [program = ''] = words;
  return /\.(m?[jt]s|cjs|py|rb|sh|jar)$/.test(program)
    ? resolve(extension.dir ?? dir, extension.cwd ?? '', program)
    : program.replace(/(?<=.)(@|==).*$/, '');
}
