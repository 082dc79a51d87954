// `include`: finds the files that skein.yaml names, and adds what they hold to its own settings.
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isMapping } from '../common/json.ts';
import { InputError } from './errors.ts';
import { extensionKey } from './extension.ts';
import type { Settings } from './schema.ts';
import { type Path, placeOf, valueAt, type YamlFile } from './yaml.ts';

/** The lists and the named things that an included file can add to. Every other setting stands only in the main file. */
const ADDED = [
  ...['recipes', 'skills', 'commands', 'groups', 'extensions', 'freezes', 'rules', 'previews', 'approvals_channel'],
  ...['admins', 'schedules', 'webhooks', 'aliases', 'prices', 'workspaces'],
  ...['access.bots', 'access.recipes', 'api.callers'],
];

export interface SettingsFile {
  /** As messages name it. */
  name: string;
  at: YamlFile['at'];
  settings: Settings;
}

export interface Merged {
  settings: Settings;
  /** Formats a problem with a field as `file:line: field: message`, in the file that the field came from. */
  at: YamlFile['at'];
  /** The included file that a field came from, unless it is the main file's. */
  fileOf(path: Path): string | undefined;
}

/** A file that was meant to be read and is not would take its rules with it, so any doubt is an error. */
export function findIncluded(patterns: string[], main: string, at: YamlFile['at']): string[] {
  const matches = (pattern: string) => expandStars(resolve(main, '..', pattern));
  const found = patterns.flatMap(matches);
  for (const [index, pattern] of patterns.entries()) {
    const fail = (problem: string) => new InputError(at(['include', index], problem));
    if (pattern.includes('**')) throw fail('** is not supported. Write a * for each folder, as in teams/*/*.yaml.');
    const respelt = pattern.replace(/\.ya?ml$/, (end) => (end === '.yml' ? '.yaml' : '.yml'));
    const missed = pattern.includes('*') && matches(respelt).find((file) => file !== main && !found.includes(file));
    if (missed) throw fail(`${missed} would be left out because of its ending. Rename it, or include it too.`);
    if (matches(pattern).length === 0) throw fail(`${pattern} matches no file. Check the path.`);
  }
  const seen = new Set([realpathSync(main)]);
  return found.filter((file) => seen.size < seen.add(realpathSync(file)).size);
}

/** As in a shell, `*` matches no leading dot, so an editor's copies and a ConfigMap's `..data` are passed over. */
function expandStars(pattern: string): string[] {
  const step = (paths: string[], part: string) => {
    if (!part.includes('*')) return paths.map((path) => join(path, part));
    const pieces = part.split('*').map((piece) => piece.replace(/\W/g, '\\$&'));
    const wanted = new RegExp(`^${part.startsWith('.') ? '' : '(?!\\.)'}${pieces.join('.*')}$`, 's');
    return paths
      .filter((folder) => existsSync(`${folder}/`))
      .flatMap((folder) =>
        readdirSync(folder)
          .filter((name) => wanted.test(name))
          .sort()
          .map((name) => join(folder, name)),
      );
  };
  return pattern.split('/').reduce(step, ['/']).filter(existsSync);
}

/** Throws for a single setting, such as `mode`. */
export function refuseSingleSettings({ data, at }: YamlFile, known: string[]): void {
  const paths = Object.entries(data ?? {}).flatMap(([key, value]) => {
    const isPartlyAdded = ADDED.some((added) => added.startsWith(`${key}.`)) && isMapping(value);
    return isPartlyAdded ? Object.keys(value).map((inner) => [key, inner]) : known.includes(key) ? [[key]] : [];
  });
  const problems = paths.filter((path) => !ADDED.includes(path.join('.')));
  if (problems.length > 0)
    throw new InputError(
      problems.map((path) => at(path, 'can stand only in the main file. Move it there.')).join('\n'),
    );
}

export function merge(main: SettingsFile, included: SettingsFile[]): Merged {
  const settings = structuredClone(main.settings);
  /** By a thing's path in the merged settings. */
  const origins = new Map<string, { file: SettingsFile; path: Path }>();
  const originOf = (path: Path) =>
    [2, 3].flatMap((length) => {
      const origin = origins.get(JSON.stringify(path.slice(0, length)));
      return origin ? { file: origin.file, path: [...origin.path, ...path.slice(length)] } : [];
    })[0] ?? { file: main, path };
  const at: Merged['at'] = (merged, message) => {
    const { file, path } = originOf(merged);
    return file.at(path, message);
  };

  const problems: string[] = [];
  for (const file of included) {
    const own = { ...file.settings };
    own.rules = own.rules.map((rule, index) => ({ ...rule, origin: { file: file.name, index } }));
    settings.api ??= own.api && { ...own.api, callers: {} };
    for (const place of ADDED.map((added) => added.split('.'))) {
      const all = valueAt(settings, place) as Record<string, unknown> | unknown[];
      for (const [name, thing] of Object.entries(valueAt(own, place) ?? {})) {
        const path = [...place, Array.isArray(all) ? Number(name) : name];
        if (!Array.isArray(all) && Object.hasOwn(all, name)) {
          problems.push(file.at(path, `this name is taken at ${placeOf(at, path)}. Rename one of the two.`));
          continue;
        }
        const key = Array.isArray(all) ? all.length : name;
        Object.assign(all, { [key]: thing });
        origins.set(JSON.stringify([...place, key]), { file, path });
      }
    }
  }
  if (problems.length > 0) throw new InputError(problems.join('\n'));

  // Once they are loaded, extensions go by their names and their prefixes.
  const keyed = (path: Path): Path => {
    const isMeant = ([, { name }]: [string, { name: string }]) => extensionKey(name) === extensionKey(String(path[1]));
    const isRenamed = path[0] === 'extensions' && !Object.hasOwn(settings.extensions, String(path[1]));
    const [key] = (isRenamed && Object.entries(settings.extensions).find(isMeant)) || [];
    return key ? ['extensions', key, ...path.slice(2)] : path;
  };
  return {
    settings,
    at: (path, message) => at(keyed(path), message),
    fileOf(path) {
      const { file } = originOf(keyed(path));
      return file === main ? undefined : file.name;
    },
  };
}
