import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { InputError, messageOf } from '../config/errors.ts';
import { readText } from '../config/files.ts';

const SKIPPED_FOLDER = /^(node_modules|\.git|\.skein)$/;
const EXTENSIONS = ['yaml', 'yml', 'json'];
const RECIPE_KEY = /(^|[{,])[ \t]*["']?(title|instructions|prompt|recipe)["']?[ \t]*:|^steps:|\{%-?\s*extends\s/m;

const formatOf = (name: string) => EXTENSIONS.findIndex((end) => name.toLowerCase().endsWith(`.${end}`));

/** A file as it is, or the recipes anywhere under a folder. */
export function findRecipeFiles(path: string): string[] {
  const stats = statOf(path);
  if (!stats) throw new InputError(`${path}: no such file or folder. Check the path.`);
  if (!stats.isDirectory()) return [path];
  const { files, folders } = entriesOf(path);
  // Links are not followed, as they may loop.
  const below = folders.filter(({ linked }) => !linked).flatMap((folder) => findRecipeFiles(folder.path));
  return [...files.filter(looksLikeRecipe), ...below];
}

/** The files that may become commands: those in the folder, and each `recipe.yaml` one folder down. */
export function commandFiles(folder: string): string[] {
  if (statOf(folder)?.isFile()) return [folder];
  const { files, folders } = entriesOf(folder);
  const own = folders.flatMap(({ path }) => EXTENSIONS.map((end) => join(path, `recipe.${end}`)));
  return [...files, ...own.filter((file) => statOf(file)?.isFile())];
}

/** Tells recipes, broken ones too, from a package.json or a data file that lies beside them. */
export function looksLikeRecipe(file: string): boolean {
  try {
    return RECIPE_KEY.test(readText(file));
  } catch {
    // Loading it will say what is wrong.
    return true;
  }
}

/** Follows links, and takes any failure for absence. */
export function statOf(path: string) {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

function entriesOf(folder: string) {
  try {
    const entries = readdirSync(folder, { withFileTypes: true })
      .map((entry) => {
        const [name, path, linked] = [entry.name, join(folder, entry.name), entry.isSymbolicLink()];
        return { name, path, linked, format: formatOf(name), kind: linked ? statOf(path) : entry };
      })
      .sort((a, b) => a.format - b.format || (a.name < b.name ? -1 : 1));
    const files = entries.filter(({ name, format, kind }) => format >= 0 && !name.startsWith('.') && kind?.isFile());
    const folders = entries.filter(({ name, kind }) => !SKIPPED_FOLDER.test(name) && kind?.isDirectory());
    return { files: files.map(({ path }) => path), folders };
  } catch (error) {
    const missing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    throw new InputError(`${folder}: ${missing ? 'no such folder' : messageOf(error)}. Check the path.`);
  }
}
