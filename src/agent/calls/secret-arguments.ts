// Puts the values of secrets into a call's arguments. What comes of that goes to the tool, and is stored nowhere.

import type { ReviewedTool } from '../../approval/binding.ts';
import { isMapping } from '../../common/json.ts';
import { asReference, holdsSecret, referencesIn, splitAtReferences } from '../../common/secret-references.ts';
import { InputError } from '../../config/errors.ts';
import { type Extension, extensionKey } from '../../config/extension.ts';
import type { Tool } from '../../extensions/index.ts';
import { escapeSingleQuotes, isSecretParameter } from '../../recipes/index.ts';
import type { Args } from '../../session/events.ts';
import type { Vault } from '../../session/session.ts';
import { readArguments } from './arguments.ts';

/** `own` changes the text around the secrets, and `secret` their values. */
export async function revealText(
  vault: Vault,
  text: string,
  { own = String, secret = String }: { [Part in 'own' | 'secret']?: (text: string) => string } = {},
): Promise<string> {
  let revealed = '';
  for (const part of splitAtReferences(text)) {
    const value = typeof part === 'string' ? part : await vault.reveal(part);
    revealed += (typeof part === 'string' ? own : secret)(typeof value === 'string' ? value : JSON.stringify(value));
  }
  return revealed;
}

/** A reference that stands alone keeps the type of its value. Throws an InputError for one that cannot be read. */
export async function reveal(vault: Vault, data: unknown): Promise<unknown> {
  const whole = asReference(data);
  if (whole) return vault.reveal(whole);
  if (typeof data === 'string') return revealText(vault, data);
  if (Array.isArray(data)) return Promise.all(data.map((item) => reveal(vault, item)));
  if (!isMapping(data)) return data;
  const entries = Object.entries(data).map(async ([key, value]) => [
    await revealText(vault, key),
    await reveal(vault, value),
  ]);
  return Object.fromEntries(await Promise.all(entries));
}

/** Why a call is refused that gives a custom tool's secret parameter a value in the clear, which its card would show. */
export function secretInTheClear(extensions: Extension[], tool: Pick<Tool, 'name' | 'extension'>, args: Args = {}) {
  const extension = extensions.find(({ name }) => extensionKey(name) === tool.extension);
  const own = extension?.type === 'custom' ? extension.tools[tool.name.slice(`${tool.extension}__`.length)] : undefined;
  const { key } =
    own?.parameters.find(
      (one) => isSecretParameter(one) && (args[one.key] ?? '') !== '' && !holdsSecret(args[one.key]),
    ) ?? {};
  return (
    key &&
    `"${key}" of ${tool.name} is a secret, and cannot be given as plain text. It must come from the tool's form, or from a secret step or parameter of a runbook.`
  );
}

/** The arguments to send, checked with their secrets in place. Nothing, while one of those is still to come. */
export async function argumentsToSend(
  vault: Vault,
  tool: ReviewedTool,
  args: Args,
): Promise<{ args?: Args } | { problem: string }> {
  const references = referencesIn(args);
  if (references.length === 0) return { args };
  if (references.some(({ id }) => !id)) return {};
  try {
    const revealed = (await reveal(vault, args)) as Args;
    const key = tool.shellArgument ?? '';
    // A recipe's command has each value from outside between single quotes, in a variable.
    if (typeof args[key] === 'string')
      revealed[key] = await revealText(vault, args[key], { secret: escapeSingleQuotes });
    const checked = await readArguments(JSON.stringify(revealed), tool, false);
    return 'args' in checked
      ? checked
      : { problem: `The arguments do not fit ${tool.name}: ${vault.mask(checked.problem)}` };
  } catch (error) {
    if (error instanceof InputError) return { problem: vault.mask(error.message) };
    throw error;
  }
}
