import { InputError } from './errors.ts';
import type { Config } from './load.ts';

/** An id, or `nobody`. Code hosts ignore the case of a login. */
export const aliasFor = ({ aliases }: Pick<Config, 'aliases'>, name: string): string | undefined =>
  Object.entries(aliases).find(([alias]) => alias.toLowerCase() === name.toLowerCase())?.[1];

/** The id behind a name that another system has for someone, or nothing for `nobody`. Throws an InputError for a name that is not known. */
export function personNamed({ aliases, ids }: Pick<Config, 'aliases' | 'ids'>, given: string): string | undefined {
  const name = given.trim();
  if (ids.hostedPerson.safeParse(name).success) return name;
  const id = aliasFor({ aliases }, name);
  if (id) return id === 'nobody' ? undefined : id;
  throw new InputError(
    name
      ? `${JSON.stringify(name.slice(0, 100))} is not known. Add it under "aliases" in skein.yaml, or give an id such as slack:U0123.`
      : 'is empty. Say whose work this is.',
  );
}
