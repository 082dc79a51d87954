// Checks the settings against themselves: each name that is used is defined, and defined once.
import { didYouMean, InputError } from './errors.ts';
import { extensionKey } from './extension.ts';
import type { Ids } from './ids.ts';
import type { Merged } from './include.ts';
import { fieldOfRule } from './rules.ts';
import type { Settings } from './schema.ts';
import { type Path, placeOf } from './yaml.ts';

export function checkReferences({ settings, at }: Omit<Merged, 'fileOf'>, ids: Ids): void {
  const problems = [
    ...unknownGroups(settings, ids),
    ...unknownFreezes(settings),
    ...clashingExtensions(settings, at),
    ...clashingRules(settings),
    ...clashingAliases(settings, at),
  ];
  if (problems.length > 0) throw new InputError(problems.map(([path, text]) => at(path, text)).join('\n'));
}

type Problem = [Path, string];

const LISTS_OF_PEOPLE = new Set(['allow', 'by', 'break_glass', 'requesters', 'admins', 'answered_by', 'to']);

/** Keys under these are the user's own. */
const isFreeForm = (path: Path) =>
  path.at(-1) === 'when' ||
  (path.length > 2 && path.at(-1) === 'args') ||
  path[0] === 'previews' ||
  (path[2] === 'tools' && path[0] === 'extensions');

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

function clashingExtensions({ extensions }: Settings, at: Merged['at']): Problem[] {
  const prefixes = Object.values(extensions).map(({ name }) => extensionKey(name));
  return Object.keys(extensions).flatMap((key, index): Problem[] => {
    const prefix = prefixes[index] as string;
    const first = Object.keys(extensions)[prefixes.indexOf(prefix)] as string;
    if (first === key) return [];
    const other = placeOf(at, ['extensions', first]);
    return [[['extensions', key], `another extension has the tool prefix "${prefix}" too, at ${other}. Rename one.`]];
  });
}

function clashingRules({ rules }: Settings): Problem[] {
  const names = rules.map(({ name }) => name?.toLowerCase());
  return names.flatMap((name, index): Problem[] => {
    const first = names.indexOf(name);
    if (!name || first === index) return [];
    return [[['rules', index, 'name'], `${fieldOfRule(rules, first)} has this name too. Rename one.`]];
  });
}

/** They are looked up in any case. */
function clashingAliases({ aliases }: Settings, at: Merged['at']): Problem[] {
  const seen = new Map<string, string>();
  return Object.keys(aliases).flatMap((name): Problem[] => {
    const first = seen.get(name.toLowerCase());
    seen.set(name.toLowerCase(), first ?? name);
    return first ? [[['aliases', name], `this name is taken at ${placeOf(at, ['aliases', first])}. Remove one.`]] : [];
  });
}
