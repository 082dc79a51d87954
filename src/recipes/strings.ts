import { z } from 'zod';
import { InputError } from '../config/errors.ts';
import type { Path } from '../config/yaml.ts';

/** A copy of JSON data with each string changed. Keys and structure stay, but a field that becomes undefined goes. */
export function mapStrings<T>(data: T, change: (text: string, path: Path) => unknown, path: Path = []): T {
  if (typeof data === 'string') return change(data, path) as T;
  if (typeof data !== 'object' || !data) return data;
  if (Array.isArray(data)) {
    return data
      .map((item, index) => mapStrings(item, change, [...path, index]))
      .filter((item) => item !== undefined) as T;
  }
  const entries = Object.entries(data).map(([key, value]) => [key, mapStrings(value, change, [...path, key])]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

export function stringsIn(data: unknown, root: Path = []): { text: string; path: Path }[] {
  const found: { text: string; path: Path }[] = [];
  mapStrings(data, (text, path) => found.push({ text, path }), root);
  return found;
}

/** Like `mapStrings`, and an InputError names the recipe and the field. */
export function renderFields<T>(
  recipe: string,
  data: T,
  change: (text: string, path: Path) => unknown,
  root: Path = [],
): T {
  const changeField = (text: string, path: Path) => {
    try {
      return change(text, path);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      throw new InputError(`${recipe}: ${z.core.toDotPath(path)}: ${error.message}`);
    }
  };
  return mapStrings(data, changeField, root);
}
