import { FINAL_OUTPUT } from '../agent/session-tools/final-output.ts';
import { toolsOf } from '../agent/tools/listing.ts';
import { InputError } from '../config/errors.ts';
import { extensionKey } from '../config/extension.ts';
import type { Tool, ToolTable } from '../extensions/index.ts';
import type { Catalog } from '../policy/catalog.ts';
import { type Recipe, type ResolvedRecipe, recipesWithin, resolveRecipe } from '../recipes/index.ts';
import type { App } from './assemble.ts';

/** Those on offer, and the others that they hold. */
export function allRecipes({ library }: App): Recipe[] {
  const offered = library.list();
  return [
    ...offered,
    ...offered.flatMap(recipesWithin).filter(({ file }) => !offered.some((one) => one.file === file)),
  ];
}

/** Connects the configured extensions, and those of whichever of `recipes` need no values. No tool is called. */
export async function openCatalog(app: App, recipes: Recipe[], viewer = ''): Promise<Catalog> {
  const tables: ToolTable[] = [];
  // One at a time, so that a large library does not start all its servers at once.
  for (const recipe of [undefined, ...recipes.flatMap(withDefaults)]) tables.push(await toolsOf(app, recipe, viewer));
  const statuses = tables.flatMap(({ extensions }) => extensions);
  const library = allRecipes(app);

  // For one extension, a later reason replaces an earlier one.
  const unlisted = new Map<string, string>();
  for (const { name: recipe, extensions = [], named_extensions } of library) {
    for (const { name } of [...extensions, ...named_extensions.filter(({ name }) => name !== '*')]) {
      unlisted.set(extensionKey(name), `only a run of a recipe such as ${recipe} starts it.`);
    }
  }
  for (const key of Object.keys(app.settings.current.extensions)) unlisted.set(key, 'it is not enabled.');
  for (const { key, error } of statuses) if (error) unlisted.set(key, error);
  for (const { key, error } of statuses) if (!error) unlisted.delete(key);

  const tools = new Map<string, Tool>();
  for (const table of tables) for (const tool of table.tools) if (!tools.has(tool.name)) tools.set(tool.name, tool);
  return {
    tools: [...tools.values()].sort((a, b) => (a.name < b.name ? -1 : 1)),
    hidden: [FINAL_OUTPUT, ...statuses.flatMap(({ filtered }) => filtered.map(({ name }) => name))],
    unlisted,
    previews: new Map([
      ...library.flatMap(({ name, previews = {} }) =>
        Object.entries(previews).map(([of, { tool }]) => [of, `${tool}, under the recipe ${name}`] as const),
      ),
      ...Object.entries(app.settings.current.previews).map(([of, { tool }]) => [of, tool] as const),
    ]),
    recipes: [...app.library.names(), ...library.map(({ name }) => name)],
    offered: app.library.names(),
    restricted: app.library.restricted(),
  };
}

function withDefaults(recipe: Recipe): ResolvedRecipe[] {
  try {
    return [resolveRecipe(recipe, {}, { trusted: true })];
  } catch (error) {
    if (error instanceof InputError) return [];
    throw error;
  }
}
