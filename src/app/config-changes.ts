// What one load of skein.yaml changed, for the audit.
import { isMapping } from '../common/json.ts';
import { clip } from '../common/text.ts';
import { type Freeze, freezeSchema } from '../config/freezes.ts';
import type { Config } from '../config/load.ts';
import { settingsSchema } from '../config/schema.ts';
import { parseJson } from '../extensions/index.ts';
import { sha256 } from '../session/session.ts';

/** Each setting as JSON, by its path. */
export type Entries = Record<string, string>;

const MAX_CHANGES = 50;

const inFile = (path: string, file: string | undefined) => (file ? `${path} in ${file}` : path);

/** An extension may hold a secret, so only its hash is kept. Rules stand under their own text, as their order says nothing. */
export function entriesOf(config: Config): Entries {
  const keys = Object.keys(settingsSchema(config.ids).shape) as (keyof Config)[];
  const entries = keys.flatMap((key): [string, unknown][] => {
    if (key === 'rules')
      return config.rules.map(({ origin, ...rule }) => [inFile(`rule ${JSON.stringify(rule)}`, origin?.file), '']);
    const value = config[key];
    if (key === 'include' && config.include.length === 0) return [];
    if (!isMapping(value)) return [[key, value]];
    return Object.entries(value).map(([name, inner]) => [inFile(`${key}.${name}`, config.fileOf([key, name])), inner]);
  });
  const text = (path: string, value: unknown) =>
    path.startsWith('extensions.')
      ? sha256(JSON.stringify(value)).slice(0, 12)
      : value === ''
        ? ''
        : JSON.stringify(value);
  return Object.fromEntries(
    entries.flatMap(([path, value]) => (value === undefined ? [] : [[path, text(path, value)]])),
  );
}

/** The freezes of the load that these entries record. */
export function freezesIn(entries: Entries = {}): Record<string, Freeze> {
  const freezes = Object.entries(entries).flatMap(([path, json]) => {
    // Entries are stored with secrets masked, which may have spoilt one.
    const freeze = path.startsWith('freezes.') && freezeSchema.safeParse(parseJson(json)).data;
    return freeze ? [[path.split(/[. ]/)[1], freeze]] : [];
  });
  return Object.fromEntries(freezes);
}

export function describeChanges(before: Entries | undefined, after: Entries): string {
  if (!before) return 'the first load on record';
  const changes = Object.keys({ ...before, ...after }).flatMap((path) => {
    const [old, now] = [before[path], after[path]];
    if (old === now) return [];
    const change =
      old === undefined
        ? `added ${path} ${now}`
        : now === undefined
          ? `removed ${path}`
          : `changed ${path} from ${old} to ${now}`;
    return clip(change.trim(), 2000);
  });
  const more = changes.length > MAX_CHANGES ? [`and ${changes.length - MAX_CHANGES} more`] : [];
  return [...changes.slice(0, MAX_CHANGES), ...more].join('; ') || 'no setting changed';
}
