import { configuredToolName } from '../../agent/tools/active-extensions.ts';
import { toolsOf } from '../../agent/tools/listing.ts';
import type { App } from '../../app/assemble.ts';
import { allRecipes } from '../../app/catalog.ts';
import { refusedExtensions, withoutValues } from '../../app/refused-extensions.ts';
import {
  customToolFinder,
  type FindTool,
  hasOwnTools,
  previewProblems,
  stepProblems,
  toolListProblems,
} from '../../app/step-checks.ts';
import { didYouMean } from '../../config/errors.ts';
import { type Extension, extensionKey } from '../../config/extension.ts';
import type { Config } from '../../config/load.ts';
import { isLive, type Recipe, type ResolvedRecipe, recipesWithin } from '../../recipes/index.ts';
import { mainAgent, newState } from '../../session/state.ts';
import { allSteps } from '../../session/step-tree.ts';
import { isReliedOn } from './recipes.ts';
import { failure, type Result } from './result.ts';

/** Connects what each recipe's steps would call, and looks for their tools and arguments there. */
export async function checkSteps(app: App, viewer: string): Promise<Result[]> {
  const config = app.settings.current;
  const previews =
    Object.keys(config.previews).length > 0
      ? previewProblems(config.previews, await finderFor(app, undefined, viewer))
      : [];
  // The rules' own check names tools that are missing or that write.
  const results = previews
    .filter(([, text]) => text.includes('argument'))
    .flatMap(([path, text]) => failure('preview', config.at(path, text)));
  const custom = Object.values(config.extensions).filter((one) => one.enabled && hasLists(one));
  if (custom.length > 0)
    for (const [path, text] of toolListProblems(custom, await finderFor(app, undefined, viewer)))
      results.push(...failure('options', config.at(path, text)));
  const library = app.library.list();
  for (const recipe of allRecipes(app).filter((one) => namesTools(one) && isReliedOn(config, one))) {
    // The recipe's own line says so.
    if (refusedExtensions(config, recipe).length > 0) continue;
    // One with no list of its own is checked with its parent, whose tools it has.
    const resolved = (library.includes(recipe) || hasOwnTools(recipe)) && withoutValues(recipe);
    const problems = resolved ? stepProblems(recipe, await finderFor(app, resolved, viewer)) : [];
    results.push(
      ...[...problems, ...unknownGroups(config, recipe)].flatMap((text) => failure(`recipe ${recipe.name}`, text)),
    );
  }
  return results;
}

const hasLists = (extension: Extension) =>
  extension.type === 'custom' && Object.values(extension.tools).some(({ parameters }) => parameters.some(isLive));

const namesTools = (recipe: Recipe) =>
  [recipe, ...recipesWithin(recipe)].some(
    ({ steps, parameters, extensions }) => steps.length > 0 || parameters.some(isLive) || extensions?.some(hasLists),
  );

const unknownGroups = ({ groups, ids }: Config, recipe: Recipe): string[] =>
  allSteps(recipe).flatMap(({ id, by, to = [] }) =>
    (by ?? to.filter((name) => name !== 'requester'))
      .filter((name) => !Object.hasOwn(groups, name) && !ids.principal.safeParse(name).success)
      .map(
        (name) =>
          `step "${id}" ${by ? 'asks' : 'notifies'} "${name}", and there is no such group.${didYouMean(name, Object.keys(groups))}`,
      ),
  );

async function finderFor(app: App, recipe: ResolvedRecipe | undefined, viewer: string): Promise<FindTool> {
  const config = app.settings.current;
  const table = await toolsOf(app, recipe, viewer);
  const state = newState();
  const agent = Object.assign(mainAgent(state), { recipe: recipe && { ...recipe, afterwards: undefined } });
  const findCustom = customToolFinder([...(recipe?.extensions ?? []), ...Object.values(config.extensions)]);
  return (written) => {
    const name = configuredToolName(config, state, agent, written);
    const found = table.resolve(name);
    if (!('error' in found)) return found;
    const owner = table.extensions.find(({ key }) => extensionKey(name).startsWith(`${key}__`));
    const isKnowable = name.includes('__') ? owner && !owner.error : table.extensions.every(({ error }) => !error);
    // A preview may name a tool that is hidden from the model.
    return findCustom(name) ?? (isKnowable && !owner?.filtered.some((one) => one.name === name) ? found : undefined);
  };
}
