import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { mapValues } from '../common/json.ts';
import { type Env, readEnv } from './environment.ts';
import { didYouMean, InputError } from './errors.ts';
import { extensionKey } from './extension.ts';
import { withHomeFilled } from './extension-variables.ts';
import { expandHome, PACKAGE_ROOT, readText } from './files.ts';
import type { Ids } from './ids.ts';
import { type Settings, settingsSchema } from './schema.ts';
import { fillHome, pathProblem } from './variables.ts';
import { type Path, parseYaml, type YamlFile } from './yaml.ts';

/** skein.yaml and the environment, checked. Paths are absolute, and extensions stand under their tool prefix. */
export interface Config extends Settings {
  env: Env;
  ids: Ids;
  /** The folder of skein.yaml. */
  dir: string;
  dataDir: string;
  recipes: string[];
  /** Formats a problem with a field as `file:line: field: message`. */
  at: YamlFile['at'];
  /** Of the file's text. */
  hash: string;
  /** Reads the file as it is now, with the same environment. */
  reread(): Config;
}

/** The one place that the running parts read their settings from, so that all of them can be swapped at once. */
export interface ConfigHolder {
  current: Config;
}

export const readConfig = (ids: Ids, variables: Env, cwd: string): Config =>
  readFile(ids, readEnv(join(cwd, '.env'), variables), cwd, false);

function readFile(ids: Ids, env: Env, cwd: string, again: boolean): Config {
  const name = env.SKEIN_CONFIG ?? 'skein.yaml';
  const path = resolve(cwd, expandHome(name));
  const text = env.SKEIN_CONFIG || again || existsSync(path) ? readText(path) : '';
  const file = parseYaml(text, name);
  // An editor empties a file before it writes it, and an empty one has no rules.
  if (again && Object.keys(file.data ?? {}).length === 0) throw new InputError(`${name} is empty.`);
  const dir = dirname(path);
  const written = readSettings(file, ids);
  function filled(given: string, ...field: Path): string {
    const { text, unfilled } = fillHome(given);
    if (unfilled[0]) throw new InputError(file.at(field, pathProblem(unfilled[0])));
    return text;
  }
  const pathOf = (given: string, ...field: Path) => resolve(dir, filled(given, ...field));
  const recipes = written.recipes?.map((one, index) => pathOf(one, 'recipes', index)) ?? [
    join(PACKAGE_ROOT, 'recipes'),
  ];
  const missing = recipes.findIndex((folder) => !existsSync(folder));
  if (missing >= 0) throw new InputError(file.at(['recipes', missing], `${recipes[missing]} does not exist.`));

  return {
    ...written,
    env,
    ids,
    dir,
    dataDir: resolve(cwd, expandHome(env.SKEIN_DATA_DIR ?? '.skein')),
    model: env.SKEIN_MODEL ?? written.model,
    fallback_model: env.SKEIN_FALLBACK_MODEL ?? written.fallback_model,
    recipes,
    skills: written.skills.map((one, index) => pathOf(one, 'skills', index)),
    system_prompt: written.system_prompt && pathOf(written.system_prompt, 'system_prompt'),
    workspaces: mapValues(written.workspaces, (one, name) => ({
      ...one,
      source: filled(one.source, 'workspaces', name, 'source'),
    })),
    extensions: Object.fromEntries(Object.values(written.extensions).map((one) => [extensionKey(one.name), one])),
    at: file.at,
    hash: createHash('sha256').update(text).digest('hex'),
    reread: () => readFile(ids, env, cwd, true),
  };
}

/** No schema says whether a rule's value, or one in a request's JSON, is a number or text. */
const UNTYPED = /^(rules\.\d+\.when|extensions\..+\.http\.json)\b/;

/** Checks the file against the schema, and then against itself. */
export function readSettings(file: YamlFile, ids: Ids): Settings {
  const entries = (file.data as Partial<Settings> | null)?.extensions ?? {};
  for (const [key, entry] of Object.entries(entries)) if (entry?.constructor === Object) entry.name ??= key;
  const written = file.check(settingsSchema(ids));
  file.refuseUnclearNumbers(UNTYPED);
  const extensions = mapValues(written.extensions, (one, key) => withHomeFilled(one, ['extensions', key]));
  const problems = [
    ...Object.values(extensions).flatMap((one) => one.problems),
    ...unknownGroups(written, ids),
    ...unknownFreezes(written),
    ...clashingExtensions(written),
    ...clashingRules(written),
  ];
  if (problems.length > 0) throw new InputError(problems.map(([path, text]) => file.at(path, text)).join('\n'));
  return { ...written, extensions: mapValues(extensions, ({ extension }) => extension) };
}

type Problem = [Path, string];

const LISTS_OF_PEOPLE = new Set(['allow', 'by', 'break_glass', 'requesters', 'admins', 'answered_by']);

/** Keys under these are the user's own. */
const isFreeForm = (path: Path) =>
  path.at(-1) === 'when' || path[0] === 'previews' || (path[2] === 'tools' && path[0] === 'extensions');

function unknownGroups(written: Settings, { principal }: Ids): Problem[] {
  const groups = Object.keys(written.groups);
  const walk = (value: unknown, path: Path): Problem[] => {
    if (typeof value !== 'object' || !value || isFreeForm(path)) return [];
    if (!Array.isArray(value) || !LISTS_OF_PEOPLE.has(String(path.at(-1)))) {
      return Object.entries(value).flatMap(([key, inner]) => walk(inner, [...path, Array.isArray(value) ? +key : key]));
    }
    return value
      .filter((name) => !(name === 'requester' && path.at(-1) === 'answered_by'))
      .filter((name) => !groups.includes(name) && !principal.safeParse(name).success)
      .map((name) => [path, `there is no group "${name}".${didYouMean(name, groups) || ' Define it under groups.'}`]);
  };
  return walk(written, []);
}

function unknownFreezes({ rules, freezes }: Settings): Problem[] {
  const known = Object.keys(freezes);
  return rules.flatMap(({ during = [] }, index) =>
    during
      .filter((name) => !known.includes(name))
      .map(
        (name): Problem => [
          ['rules', index, 'during'],
          `there is no freeze "${name}".${didYouMean(name, known) || ' Define it under freezes.'}`,
        ],
      ),
  );
}

function clashingExtensions({ extensions }: Settings): Problem[] {
  const prefixes = Object.values(extensions).map(({ name }) => extensionKey(name));
  return Object.keys(extensions).flatMap((key, index): Problem[] => {
    const prefix = prefixes[index] as string;
    if (prefixes.indexOf(prefix) === index) return [];
    return [[['extensions', key], `another extension has the tool prefix "${prefix}" too. Rename one.`]];
  });
}

function clashingRules({ rules }: Settings): Problem[] {
  const names = rules.map(({ name }) => name?.toLowerCase());
  return names.flatMap((name, index): Problem[] => {
    const first = names.indexOf(name);
    return name && first < index ? [[['rules', index, 'name'], `rules[${first}] has this name too. Rename one.`]] : [];
  });
}
