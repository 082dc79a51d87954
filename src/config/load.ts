import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { isMapping, mapValues } from '../common/json.ts';
import { type Env, readEnv } from './environment.ts';
import { InputError } from './errors.ts';
import { extensionKey } from './extension.ts';
import { withHomeFilled } from './extension-variables.ts';
import { expandHome, readText, SHIPPED_RECIPES } from './files.ts';
import type { Ids } from './ids.ts';
import { findIncluded, type Merged, merge, refuseSingleSettings, type SettingsFile } from './include.ts';
import { pathOfFolder, type RecipeFolder, restrictedFolderOf } from './recipe-folders.ts';
import { checkReferences } from './references.ts';
import { type Settings, settingsSchema } from './schema.ts';
import { fillHome, pathProblem } from './variables.ts';
import { type Path, parseYaml, type YamlFile } from './yaml.ts';

/** skein.yaml and the environment, checked. Paths are absolute, and extensions stand under their tool prefix. */
export interface Config extends Settings, Pick<Merged, 'at' | 'fileOf'> {
  env: Env;
  ids: Ids;
  /** The folder of skein.yaml. */
  dir: string;
  /** skein.yaml and its included files. */
  files: string[];
  dataDir: string;
  recipes: RecipeFolder[];
  /** Of the text of skein.yaml and its included files. */
  hash: string;
  /** Reads the files as they are now, with the same environment. */
  reread(): Config;
}

/** The one place that the running parts read their settings from, so that all of them can be swapped at once. */
export interface ConfigHolder {
  current: Config;
}

export const readConfig = (ids: Ids, variables: Env, cwd: string): Config =>
  readFiles(ids, readEnv(join(cwd, '.env'), variables), cwd);

function readFiles(ids: Ids, env: Env, cwd: string, isReload = false): Config {
  const name = env.SKEIN_CONFIG ?? 'skein.yaml';
  const path = resolve(cwd, expandHome(name));
  const dir = dirname(path);
  const text = env.SKEIN_CONFIG || isReload || existsSync(path) ? readText(path) : '';
  const yaml = parseYaml(text, name);
  // An editor empties a file before it writes it, and an empty one has no rules.
  if (isReload && Object.keys(yaml.data ?? {}).length === 0) throw new InputError(`${name} is empty.`);
  const own = withPaths(readOwnSettings(yaml, ids), dir, yaml);
  const main = { name, at: yaml.at, settings: { ...own, recipes: own.recipes ?? [SHIPPED_RECIPES] } };

  const files = own.include.length > 0 ? findIncluded(own.include, path, yaml.at) : [];
  const texts = new Map(files.map((file) => [file, readText(file)]));
  const included = [...texts].map(([file, text]): SettingsFile => {
    const name = relative(dir, file);
    // At a start too, or a restart would drop the rules that a reload has just kept.
    if (!text.trim()) throw new InputError(`${name} is empty. If that is meant, delete it or write a comment in it.`);
    const yaml = parseYaml(text, name);
    refuseSingleSettings(yaml, Object.keys(settingsSchema(ids).shape));
    return {
      name,
      at: yaml.at,
      settings: withFolder(withPaths(readOwnSettings(yaml, ids), dirname(file), yaml), dirname(file)),
    };
  });
  const merged = merge(main, included);
  checkReferences(merged, ids);
  const { settings, at, fileOf } = merged;
  const recipes = settings.recipes ?? [];
  for (const file of [path, ...files]) {
    const folder = restrictedFolderOf(file, recipes);
    const problem = `${file} lies in this folder, and whoever can write that file can define tools. Move one of the two.`;
    if (folder) throw new InputError(at(['recipes', recipes.map(pathOfFolder).indexOf(folder)], problem));
  }

  const hash = createHash('sha256').update(text);
  for (const [file, text] of texts) hash.update(JSON.stringify([relative(dir, file), text]));
  return {
    ...{ ...settings, env, ids, dir, recipes, at, fileOf },
    files: [path, ...files],
    dataDir: resolve(cwd, expandHome(env.SKEIN_DATA_DIR ?? '.skein')),
    model: env.SKEIN_MODEL ?? settings.model,
    fallback_model: env.SKEIN_FALLBACK_MODEL ?? settings.fallback_model,
    extensions: Object.fromEntries(Object.values(settings.extensions).map((one) => [extensionKey(one.name), one])),
    hash: hash.digest('hex'),
    reread: () => readFiles(ids, env, cwd, true),
  };
}

/** `dir` is the folder of the file that has these settings. */
function withPaths(written: Settings, dir: string, { at }: YamlFile): Settings {
  function filled(given: string, ...field: Path): string {
    const { text, unfilled } = fillHome(given);
    if (unfilled[0]) throw new InputError(at(field, pathProblem(unfilled[0])));
    return text;
  }
  const pathOf = (given: string, ...field: Path) => resolve(dir, filled(given, ...field));
  // A git address has a colon before any slash.
  const sourceOf = (source: string) => (/^[^/]+:/.test(source) ? source : resolve(dir, source));
  return {
    ...written,
    include: written.include.map((one, index) => filled(one, 'include', index)),
    recipes: written.recipes?.map((folder, index) => {
      const path = pathOf(pathOfFolder(folder), 'recipes', index);
      if (!existsSync(path)) throw new InputError(at(['recipes', index], `${path} does not exist.`));
      return typeof folder === 'string' ? path : { ...folder, path };
    }),
    skills: written.skills.map((one, index) => pathOf(one, 'skills', index)),
    system_prompt: written.system_prompt && pathOf(written.system_prompt, 'system_prompt'),
    workspaces: mapValues(written.workspaces, (one, name) => ({
      ...one,
      source: sourceOf(filled(one.source, 'workspaces', name, 'source')),
    })),
  };
}

/** An included file's programs start in its folder. */
const withFolder = (settings: Settings, dir: string): Settings => ({
  ...settings,
  extensions: mapValues(settings.extensions, (one) => ({ ...one, dir })),
});

/** No schema says whether a rule's value, or one in a request's JSON, is a number or text. */
const UNTYPED = /^(rules\.\d+\.when|extensions\..+\.http\.json)\b/;

function readOwnSettings(file: YamlFile, ids: Ids): Settings {
  const data = isMapping(file.data) ? file.data : {};
  // They hold what YAML's aliases refer to, and those have been filled in.
  for (const key of Object.keys(data)) if (key.startsWith('x-')) delete data[key];
  const entries = (data as Partial<Settings>).extensions ?? {};
  for (const [key, entry] of Object.entries(entries)) if (entry?.constructor === Object) entry.name ??= key;
  const written = file.check(settingsSchema(ids));
  file.refuseUnclearNumbers(UNTYPED);
  const extensions = mapValues(written.extensions, (one, key) => withHomeFilled(one, ['extensions', key]));
  const problems = Object.values(extensions).flatMap((one) => one.problems);
  if (problems.length > 0) throw new InputError(problems.map(([path, text]) => file.at(path, text)).join('\n'));
  return { ...written, extensions: mapValues(extensions, ({ extension }) => extension) };
}

/** Checks one file against the schema, and then against itself. It looks at no other file. */
export function readSettings(file: YamlFile, ids: Ids): Settings {
  const settings = readOwnSettings(file, ids);
  checkReferences({ settings, at: file.at }, ids);
  return settings;
}
