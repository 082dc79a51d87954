import { isDeepStrictEqual } from 'node:util';
import { clip } from '../common/text.ts';
import { didYouMean, InputError, messageOf } from '../config/errors.ts';
import { readText } from '../config/files.ts';
import { pathOfFolder, type RecipeFolder, restrictedFolderOf, restrictedFolders } from '../config/recipe-folders.ts';
import { commandFiles, looksLikeRecipe, statOf } from './find.ts';
import { loadWith, recipeName } from './load.ts';
import type { Recipe } from './types.ts';

export interface Library {
  /** The recipes that can run, by name. */
  list(): Recipe[];
  /** Also of those that do not load. */
  names(): string[];
  /** The names of those that lie in a folder with `define_tools: false`. */
  restricted(): string[];
  /** Files that do not load, names that clash and folders that are missing. */
  problems(): string[];
  /** Throws an InputError when there is no such recipe, or when it has never loaded. It may suggest one of `alsoKnown`. */
  get(name: string, alsoKnown?: string[]): Recipe;
}

/** With neither `recipe` nor `error`, the file is not a recipe. */
interface LibraryEntry {
  /** Each file that was read, and how it stood. */
  stamps: Map<string, string>;
  isRestricted: boolean;
  /** The files on offer, if one of its steps names a recipe. */
  offered?: string[];
  lastGood?: Recipe;
  recipe?: Recipe;
  error?: string;
}

/** The recipes of some folders. Every use looks at the files again, so an edit needs no restart. */
export function openLibrary(
  given: RecipeFolder[] | (() => RecipeFolder[]),
  onLoaded: (recipe: Recipe) => void = () => {},
): Library {
  let entries = new Map<string, LibraryEntry>();
  let restrictions = '';
  let offered: string[] = [];

  function refresh() {
    const folders = Array.isArray(given) ? given : given();
    // No version that loaded under other restrictions may stay in use.
    if (restrictions !== restrictedFolders(folders).join('\n')) entries.clear();
    restrictions = restrictedFolders(folders).join('\n');
    const problems: string[] = [];
    const files = folders.flatMap((folder) => {
      try {
        return commandFiles(pathOfFolder(folder));
      } catch (error) {
        problems.push(messageOf(error));
        return [];
      }
    });
    // The same files stay the same array, so that no entry has to compare them.
    if (!isDeepStrictEqual(files, offered)) offered = files;
    const load = (file: string) => current(file, { offered, folders }, entries.get(file), onLoaded);
    entries = new Map([...new Set(files)].map((file) => [file, load(file)]));
    const found = [...entries].flatMap(([file, entry]) => (entry.recipe || entry.error ? { ...entry, file } : []));
    return { byName: nameEach(found, problems), problems };
  }

  function get(name: string, alsoKnown: string[] = []): Recipe {
    const { byName } = refresh();
    const entry = byName.get(name.trim().toLowerCase().normalize());
    if (entry?.recipe) return entry.recipe;
    throw new InputError(
      entry?.error ?? `There is no recipe "${clip(name, 80)}".${didYouMean(name, [...byName.keys(), ...alsoKnown])}`,
    );
  }

  return {
    list: () =>
      [...refresh().byName.values()].flatMap(({ recipe }) => recipe ?? []).sort((a, b) => (a.name < b.name ? -1 : 1)),
    names: () => [...refresh().byName.keys()],
    restricted: () => [...refresh().byName].flatMap(([name, { isRestricted }]) => (isRestricted ? name : [])),
    problems: () => refresh().problems,
    get,
  };
}

type FoundEntry = LibraryEntry & { file: string };

/** The first of two with one name keeps it, but a restricted one never takes a name from another. Adds to `problems`. */
function nameEach(found: FoundEntry[], problems: string[]): Map<string, FoundEntry> {
  const byName = new Map<string, FoundEntry>();
  for (const entry of found.toSorted((a, b) => Number(a.isRestricted) - Number(b.isRestricted))) {
    const { file, isRestricted, error } = entry;
    const name = recipeName(file);
    const first = byName.get(name);
    const clash = first
      ? `${file}: the name "${name}" is taken by ${first.file}. Rename one of them.`
      : isRestricted && name.includes('__') && `${file}: a name with __ is that of a tool. Rename the file.`;
    if (!clash) byName.set(name, entry);
    else if (first?.isRestricted) byName.set(name, { ...first, recipe: undefined, error: clash });
    problems.push(...[clash, error].filter((one) => typeof one === 'string'));
  }
  return byName;
}

function stampOf(file: string): string {
  const stats = statOf(file);
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : '';
}

function current(
  file: string,
  { offered, folders }: { offered: string[]; folders: RecipeFolder[] },
  previous: LibraryEntry | undefined,
  onLoaded: (recipe: Recipe) => void,
): LibraryEntry {
  const isOfferSame = !previous?.offered || previous.offered === offered;
  if (previous && isOfferSame && [...previous.stamps].every(([path, stamp]) => stampOf(path) === stamp))
    return previous;
  const stamps = new Map([[file, stampOf(file)]]);
  const lastGood = previous?.lastGood;
  const entry: LibraryEntry = { stamps, isRestricted: Boolean(restrictedFolderOf(file, folders)) };
  // Data that lies among the recipes can be large, and is slow to parse.
  if (!lastGood && !looksLikeRecipe(file)) return entry;
  function read(path: string) {
    // Stamped before the read, so that a write in between is seen next time.
    stamps.set(path, stampOf(path));
    return readText(path);
  }
  function listOffered() {
    entry.offered = offered;
    return offered;
  }
  try {
    const recipe = { ...loadWith(file, { read, folders, offered: listOffered }), isOffered: !entry.isRestricted };
    onLoaded(recipe);
    return { ...entry, recipe, lastGood: recipe };
  } catch (cause) {
    if (!lastGood) return { ...entry, error: messageOf(cause) };
    const error = `${messageOf(cause)}\nThe last good version of ${lastGood.name} stays in use.`;
    return { ...entry, error, lastGood, recipe: { ...lastGood, brokenEdit: error } };
  }
}
