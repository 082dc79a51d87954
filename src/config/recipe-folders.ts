// The folders that recipes are taken from. One with `define_tools: false` is *restricted*: whoever writes there is no operator.
import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { z } from 'zod';
import { isWithin } from '../common/paths.ts';
import { strict } from './yaml.ts';

export const recipeFolder = z.union(
  [z.string(), strict({ path: z.string().min(1), define_tools: z.boolean().default(true) })],
  'must be a folder, such as ./recipes, or { path: ./teams/web, define_tools: false }.',
);

export type RecipeFolder = z.infer<typeof recipeFolder>;

export const pathOfFolder = (folder: RecipeFolder): string => (typeof folder === 'string' ? folder : folder.path);

export const restrictedFolders = (folders: RecipeFolder[]): string[] =>
  folders.flatMap((one) => (typeof one === 'string' || one.define_tools ? [] : one.path));

export const realPathOf = (path: string): string => (existsSync(path) ? realpathSync(path) : resolve(path));

/** The restricted folder that a file lies in, or is reached through. It does not matter how the file came to be read. */
export function restrictedFolderOf(file: string, folders: RecipeFolder[]): string | undefined {
  const innermostFirst = restrictedFolders(folders).sort((a, b) => b.length - a.length);
  if (innermostFirst.length === 0) return undefined;
  const real = realPathOf(file);
  return (
    innermostFirst.find((folder) => isWithin(folder, resolve(file))) ??
    innermostFirst.find((folder) => isWithin(realPathOf(folder), real))
  );
}
