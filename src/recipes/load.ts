import { realpathSync } from 'node:fs';
import { basename, dirname, extname, resolve } from 'node:path';
import { didYouMean, InputError } from '../config/errors.ts';
import { recipeExtension } from '../config/extension.ts';
import { withHomeFilled } from '../config/extension-variables.ts';
import { expandHome, readText } from '../config/files.ts';
import { type Path, parseYaml, type YamlFile } from '../config/yaml.ts';
import { attachCalled, recipesWithin } from './called.ts';
import { discountIndents, expand, type FileReader } from './expand.ts';
import { commandFiles, looksLikeRecipe, statOf } from './find.ts';
import { problemsOf } from './foresee/problems.ts';
import { lint } from './lint.ts';
import { namedExtension, readOnly, recipeSchema } from './schema.ts';
import { isMapping } from './template/data.ts';
import { render } from './template/render.ts';
import type { NamedExtension, Recipe, RecipeExtension } from './types.ts';

const MAX_SUB_RECIPES = 100;
/** YAML is slow to parse, and a recipe has about ten. */
const MAX_KEYS = 1000;
/** No schema says whether a loop's item, or a value in a request's JSON, is a number or text. */
const UNTYPED = /^(recipe\.)?(((steps|finally)\.\d+\.)+for_each|extensions\..+\.http\.json)\b/;

export function recipeName(file: string): string {
  const stem = basename(file, extname(file)).toLowerCase();
  return (stem === 'recipe' ? basename(dirname(resolve(file))).toLowerCase() : stem).normalize();
}

/**
 * Reads and checks a recipe with its sub-recipes. A recipe that a step names is looked for in `folders`, and then beside it.
 * Throws an InputError that names the line, the field and the fix.
 */
export const loadRecipe = (file: string, folders: () => string[] = () => []): Recipe =>
  loadWith(
    file,
    readText,
    () => filesIn(folders()),
    () => filesIn([dirname(file)]),
  );

const filesIn = (folders: string[]) => folders.flatMap((one) => (statOf(one) ? commandFiles(one) : []));

/** `read` is called for every file that the recipe is made of. A step can name the recipes in the files that are `offered`, or else `beside` it. */
export function loadWith(
  rootFile: string,
  read: FileReader,
  offered: () => string[],
  beside = (): string[] => [],
): Recipe {
  let subRecipes = 0;

  function loadInner(file: string, parents: string[]): Recipe {
    if (++subRecipes > MAX_SUB_RECIPES)
      throw new InputError(`over the limit of ${MAX_SUB_RECIPES} sub-recipes. Use fewer.`);
    return load(file, parents);
  }

  function loadNamed(name: string, parents: string[]): Recipe {
    const onOffer = offered();
    const files = [...onOffer, ...beside()];
    const file = files.find((one) => recipeName(one) === name.toLowerCase().normalize() && looksLikeRecipe(one));
    if (file) return { ...loadInner(file, parents), isOffered: onOffer.includes(file) };
    const fix = didYouMean(name, files.map(recipeName)) || ' Put it among the recipes, or list it under sub_recipes.';
    throw new InputError(`there is no recipe "${name}".${fix}`);
  }

  function load(file: string, parents: string[]): Recipe {
    const text = read(file);
    const real = realpathSync(file);
    if (parents.includes(real)) {
      const cycle = [...parents.slice(parents.indexOf(real)), real].map((path) => basename(path)).join(' → ');
      throw new InputError(`these recipes form a cycle: ${cycle}. Remove one from the other's sub_recipes or steps.`);
    }
    const dir = dirname(real);
    const source = expand(file, dir, (path) => (path === file ? text : read(path)));
    if ((source.match(/^\w.*:/gm) ?? []).length > MAX_KEYS)
      throw new InputError(
        `${file}: over the limit of ${MAX_KEYS} keys at the top level. If it is data, move it elsewhere.`,
      );
    const yaml = parseYaml(discountIndents(source), file);
    const root = isMapping(yaml.data) && isMapping(yaml.data.recipe) ? ['recipe'] : [];
    const at = (path: Path, message: string) => yaml.at([...root, ...path], message);
    const { extensions, ...fields } = yaml.check(recipeSchema, root);
    yaml.refuseUnclearNumbers(UNTYPED);

    const sub_recipes = fields.sub_recipes.map(({ path, ...sub }, index) => {
      try {
        return {
          ...sub,
          recipe: loadInner(resolve(dir, expandHome(render(path, { recipe_dir: dir }))), [...parents, real]),
        };
      } catch (error) {
        throw error instanceof InputError ? new InputError(at(['sub_recipes', index, 'path'], error.message)) : error;
      }
    });
    const entries = extensions?.map((entry, index) => readExtension(yaml, entry, [...root, 'extensions', index]));

    const written = yaml.check(recipeSchema.pick({}).loose(), root);
    const { errors, warnings } = lint({ ...fields, extensions: entries }, Object.keys(written), at);
    if (errors.length > 0) throw new InputError(errors.join('\n'));
    const recipe: Recipe = {
      name: recipeName(file),
      file,
      dir,
      source,
      ...fields,
      extensions: entries?.filter((entry) => 'type' in entry),
      named_extensions: entries?.filter((entry): entry is NamedExtension => !('type' in entry)) ?? [],
      sub_recipes,
      warnings,
    };
    attachCalled(recipe, (name) => loadNamed(name, [...parents, real]), at);
    // Only now are the sub-recipes there to be tried.
    const inSubRecipes = recipesWithin(recipe).length > 0 ? problemsOf(recipe, {}) : [];
    if (inSubRecipes.length > 0) throw new InputError(inSubRecipes.map((problem) => at(...problem)).join('\n'));
    return recipe;
  }

  return load(rootFile, []);
}

function readExtension(yaml: YamlFile, entry: unknown, path: Path): RecipeExtension | NamedExtension {
  if (typeof entry === 'string') return { name: entry, available_tools: [], read_only: false };
  const defines = !isMapping(entry) || ['type', 'cmd', 'uri', 'url', 'code', 'tools'].some((key) => key in entry);
  if (!defines) return yaml.check(namedExtension, path);
  const { extension, problems } = withHomeFilled(yaml.check(recipeExtension, path), path);
  if (problems.length > 0) throw new InputError(problems.map((problem) => yaml.at(...problem)).join('\n'));
  return { ...extension, ...yaml.check(readOnly, path) };
}
