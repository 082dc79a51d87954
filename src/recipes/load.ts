import { realpathSync } from 'node:fs';
import { basename, dirname, extname, resolve } from 'node:path';
import { didYouMean, InputError } from '../config/errors.ts';
import { recipeExtension } from '../config/extension.ts';
import { withHomeFilled } from '../config/extension-variables.ts';
import { expandHome, readText } from '../config/files.ts';
import { pathOfFolder, type RecipeFolder, restrictedFolderOf } from '../config/recipe-folders.ts';
import { type Path, parseYaml, type YamlFile } from '../config/yaml.ts';
import { attachCalled, recipesWithin } from './called.ts';
import { discountIndents, expand, type FileReader } from './expand.ts';
import { commandFiles, looksLikeRecipe, statOf } from './find.ts';
import { problemsOf } from './foresee/problems.ts';
import { lint } from './lint.ts';
import { forbiddenIn, refuseOutside } from './restricted.ts';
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
export const loadRecipe = (file: string, folders: RecipeFolder[] = []): Recipe =>
  loadWith(file, {
    read: readText,
    folders,
    offered: () => filesIn(folders.map(pathOfFolder)),
    beside: () => filesIn([dirname(file)]),
  });

const filesIn = (folders: string[]) => folders.flatMap((one) => (statOf(one) ? commandFiles(one) : []));

export interface Surroundings {
  /** Is called for every file that the recipe is made of. */
  read: FileReader;
  folders: RecipeFolder[];
  /** A step can name the recipes in these files, or else those `beside` it. */
  offered(): string[];
  beside?(): string[];
}

/** A recipe whose sub-recipe or called recipe is being loaded. */
interface Parent {
  real: string;
  /** Its folder, if that has `define_tools: false`. */
  restrictedTo?: string;
}

export function loadWith(rootFile: string, { read, folders, offered, beside = () => [] }: Surroundings): Recipe {
  let subRecipes = 0;

  function loadInner(file: string, parents: Parent[]): Recipe {
    if (++subRecipes > MAX_SUB_RECIPES)
      throw new InputError(`over the limit of ${MAX_SUB_RECIPES} sub-recipes. Use fewer.`);
    return load(file, parents);
  }

  function loadNamed(name: string, parents: Parent[]): Recipe {
    const onOffer = offered();
    const files = [...new Set([...onOffer, ...beside()])];
    const named = files.filter((one) => recipeName(one) === name.toLowerCase().normalize() && looksLikeRecipe(one));
    const trusted = named.find((one) => !restrictedFolderOf(one, folders));
    if (trusted) return { ...loadInner(trusted, parents), isOffered: onOffer.includes(trusted) };
    // By a name, anyone who writes to such a folder could put their steps into a recipe that is not theirs.
    const own = named.find((one) => restrictedFolderOf(one, folders) === parents.at(-1)?.restrictedTo);
    if (own) return loadInner(own, parents);
    if (named[0])
      throw new InputError(
        `${named[0]} lies in a folder with define_tools: false, so only the recipes of that folder can call it by name.`,
      );
    const fix = didYouMean(name, files.map(recipeName)) || ' Put it among the recipes, or list it under sub_recipes.';
    throw new InputError(`there is no recipe "${name}".${fix}`);
  }

  function load(file: string, parents: Parent[]): Recipe {
    const restrictedTo = restrictedFolderOf(file, folders);
    if (restrictedTo) refuseOutside(restrictedTo, file);
    const text = read(file);
    const real = realpathSync(file);
    const chain = [...parents, { real, restrictedTo }];
    const first = chain.findIndex((one) => one.real === real);
    if (first < parents.length) {
      const cycle = chain
        .slice(first)
        .map((one) => basename(one.real))
        .join(' → ');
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
    const isLimited = chain.some((one) => one.restrictedTo);
    const forbidden = isLimited ? forbiddenIn({ ...fields, extensions }, defines) : [];
    if (forbidden.length > 0) throw new InputError(forbidden.map((problem) => at(...problem)).join('\n'));

    const sub_recipes = fields.sub_recipes.map(({ path, ...sub }, index) => {
      try {
        const subFile = resolve(dir, expandHome(render(path, { recipe_dir: dir })));
        if (restrictedTo) refuseOutside(restrictedTo, subFile);
        return { ...sub, recipe: loadInner(subFile, chain) };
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
      ...(restrictedTo && { isRestricted: true }),
      ...(isLimited && { isLimited }),
      file,
      dir,
      source,
      ...fields,
      extensions: entries?.filter((entry) => 'type' in entry),
      named_extensions: entries?.filter((entry): entry is NamedExtension => !('type' in entry)) ?? [],
      sub_recipes,
      warnings,
    };
    attachCalled(recipe, (name) => loadNamed(name, chain), at);
    // Only now are the sub-recipes there to be tried.
    const inSubRecipes = recipesWithin(recipe).length > 0 ? problemsOf(recipe, {}) : [];
    if (inSubRecipes.length > 0) throw new InputError(inSubRecipes.map((problem) => at(...problem)).join('\n'));
    return recipe;
  }

  return load(rootFile, []);
}

/** Any other entry of `extensions` names one that is configured. */
const defines = (entry: unknown): boolean =>
  isMapping(entry)
    ? ['type', 'cmd', 'uri', 'url', 'code', 'tools'].some((key) => key in entry)
    : typeof entry !== 'string';

function readExtension(yaml: YamlFile, entry: unknown, path: Path): RecipeExtension | NamedExtension {
  if (typeof entry === 'string') return { name: entry, available_tools: [], read_only: false };
  if (!defines(entry)) return yaml.check(namedExtension, path);
  const { extension, problems } = withHomeFilled(yaml.check(recipeExtension, path), path);
  if (problems.length > 0) throw new InputError(problems.map((problem) => yaml.at(...problem)).join('\n'));
  return { ...extension, ...yaml.check(readOnly, path) };
}
