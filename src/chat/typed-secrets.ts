// A secret that someone types into a form is encrypted before it is stored. In the inbox a stand-in has its place among the values.

import { replaceReferences, writeReference } from '../common/secret-references.ts';
import type { Cipher } from '../config/cipher.ts';
import { secretStandIn } from '../recipes/index.ts';
import type { Vault } from '../session/session.ts';

const SLOT = 'inbox';

/** By parameter. */
export type Sealed = Record<string, string>;

/** Throws an InputError where there is no key. */
export function sealTyped<Values extends Record<string, unknown>>(
  cipher: Cipher,
  given: Values,
  secretKeys: string[],
): { values: Values; sealed?: Sealed } {
  const typed = secretKeys.flatMap((key) => (`${given[key] ?? ''}`.trim() ? key : []));
  if (typed.length === 0) return { values: given };
  const each = (change: (key: string) => string) => Object.fromEntries(typed.map((key) => [key, change(key)]));
  return {
    values: { ...given, ...each(secretStandIn) },
    sealed: each((key) => cipher.seal(SLOT, `${given[key]}`.trim())),
  };
}

/** Moves an input's secrets to its thread's vault, and gives the input with references to them. One that cannot be read will fail its step. */
export async function withSecretsKept<Input>(
  cipher: Cipher,
  vault: Vault,
  input: Input,
  sealed: Sealed,
): Promise<Input> {
  const ids = new Map<string, string | undefined>();
  for (const [from, text] of Object.entries(sealed)) {
    const value = cipher.unseal(SLOT, text);
    ids.set(from, value === undefined ? 'unreadable' : (await vault.keep({ from }, value, [[]])).id);
  }
  const kept = replaceReferences(JSON.stringify(input), (one) =>
    writeReference({ ...one, id: one.id ?? ids.get(one.from) }),
  );
  return JSON.parse(kept);
}
