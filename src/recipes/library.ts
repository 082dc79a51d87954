import { clip } from '../common/text.ts';
import { didYouMean, InputError, messageOf } from '../config/errors.ts';
import { readText } from '../config/files.ts';
import { commandFiles, looksLikeRecipe, statOf } from './find.ts';
import { loadWith, recipeName } from './load.ts';
import type { Recipe } from './types.ts';

export interface Library {
  /** The recipes that can run, by name. */
  list(): Recipe[];
  /** Also of those that do not load. */
  names(): string[];
  /** Files that do not load, names that clash and folders that are missing. */
  problems(): string[];
  /** Throws an InputError when there is no such recipe, or when it has never loaded. It may suggest one of `alsoKnown`. */
  get(name: string, alsoKnown?: string[]): Recipe;
}

/** With neither `recipe` nor `error`, the file is not a recipe. */
interface LibraryEntry {
  /** Each file that was read, and how it stood. */
  stamps: Map<string, string>;
  /** The files on offer, if one of its steps names a recipe. */
  offered?: string;
  lastGood?: Recipe;
  recipe?: Recipe;
  error?: string;
}

/** The recipes of some folders. Every use looks at the files again, so an edit needs no restart. */
export function openLibrary(
  folders: string[] | (() => string[]),
  onLoaded: (recipe: Recipe) => void = () => {},
): Library {
  let entries = new Map<string, LibraryEntry>();

  function refresh() {
    const problems: string[] = [];
    const files = (Array.isArray(folders) ? folders : folders()).flatMap((folder) => {
      try {
        return commandFiles(folder);
      } catch (error) {
        problems.push(messageOf(error));
        return [];
      }
    });
    entries = new Map([...new Set(files)].map((file) => [file, current(file, files, entries.get(file), onLoaded)]));
    const byName = new Map<string, LibraryEntry & { file: string }>();
    for (const [file, entry] of entries) {
      if (!entry.recipe && !entry.error) continue;
      const name = recipeName(file);
      const first = byName.get(name);
      if (first) problems.push(`${file}: the name "${name}" is taken by ${first.file}. Rename one of them.`);
      else byName.set(name, { ...entry, file });
      if (entry.error) problems.push(entry.error);
    }
    return { byName, problems };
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
    problems: () => refresh().problems,
    get,
  };
}

function stampOf(file: string): string {
  const stats = statOf(file);
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : '';
}

function current(
  file: string,
  offered: string[],
  previous: LibraryEntry | undefined,
  onLoaded: (recipe: Recipe) => void,
): LibraryEntry {
  const isOfferSame = !previous?.offered || previous.offered === offered.join('\n');
  if (previous && isOfferSame && [...previous.stamps].every(([path, stamp]) => stampOf(path) === stamp))
    return previous;
  const stamps = new Map([[file, stampOf(file)]]);
  const lastGood = previous?.lastGood;
  // Data that lies among the recipes can be large, and is slow to parse.
  if (!lastGood && !looksLikeRecipe(file)) return { stamps };
  const entry: LibraryEntry = { stamps };
  function read(path: string) {
    // Stamped before the read, so that a write in between is seen next time.
    stamps.set(path, stampOf(path));
    return readText(path);
  }
  function listOffered() {
    entry.offered = offered.join('\n');
    return offered;
  }
  try {
    const recipe = { ...loadWith(file, read, listOffered), isOffered: true };
    onLoaded(recipe);
    return { ...entry, recipe, lastGood: recipe };
  } catch (cause) {
    if (!lastGood) return { ...entry, error: messageOf(cause) };
    const error = `${messageOf(cause)}\nThe last good version of ${lastGood.name} stays in use.`;
    return { ...entry, error, lastGood, recipe: { ...lastGood, brokenEdit: error } };
  }
}
