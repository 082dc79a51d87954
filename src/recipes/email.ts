// `requester.email` is fixed with a recipe's values, so that undos and `finally` read what the steps read.
import { InputError } from '../config/errors.ts';
import { recipesWithin } from './called.ts';
import { stringsIn } from './strings.ts';
import { type Read, readsIn } from './template/reads.ts';
import type { Email, Recipe, ResolvedRecipe, Step } from './types.ts';

type Runbook = Recipe | ResolvedRecipe;

/** Whether it reads the address, itself or in a recipe that it calls or may delegate to. */
export const readsEmail = (recipe: Runbook): boolean => usesWithin(recipe).length > 0;

/** The recipe, among those, that cannot run without the address. */
export const needingEmail = (recipe: Runbook): string | undefined =>
  usesWithin(recipe).find(({ isNeeded }) => isNeeded)?.recipe;

/** Only a recipe that reads the address keeps it. Throws an InputError if one needs it and it is not known. */
export function withEmail(resolved: ResolvedRecipe, requester: string, email: Email): ResolvedRecipe {
  if ('address' in email) return readsEmail(resolved) ? { ...resolved, email: { of: requester, ...email } } : resolved;
  const needing = needingEmail(resolved);
  if (needing) throw new InputError(`${needing} reads requester.email, which is not known: ${email.missing}`);
  return resolved;
}

/** A thread's recipe outlasts its run, and the next request there may be another person's. */
export const emailOf = ({ email }: Pick<ResolvedRecipe, 'email'>, requester: string | undefined): string | undefined =>
  email && email.of === requester ? email.address : undefined;

function usesWithin(root: Runbook): { recipe: string; isNeeded: boolean }[] {
  return [root, ...recipesWithin(root)].flatMap(({ name, parameters, steps, finally: last = [], ...rest }) => {
    // A goose recipe is free to have a parameter of that name.
    if (parameters.some(({ key }) => key === 'requester')) return [];
    const uses = [...usesInSteps([...steps, ...last]), ...usesIn([rest.prompt, rest.instructions, rest.outputs])];
    return uses.map((isNeeded) => ({ recipe: name, isNeeded }));
  });
}

/** For each read, whether it fails without the address. An `if` that asks whether there is one guards its step. */
function usesInSteps(steps: Step[]): boolean[] {
  return steps.flatMap(({ called: _called, parameters: _parameters, steps: inner = [], if: condition, ...fields }) => {
    const isGuarded = emailReadsIn(condition ?? '').some(({ isOptional }) => isOptional);
    const uses = [...usesIn(fields), ...usesInSteps(inner)];
    return [...usesIn(condition), ...uses.map((isNeeded) => isNeeded && !isGuarded)];
  });
}

function usesIn(templates: unknown): boolean[] {
  return stringsIn(templates).flatMap(({ text }) => {
    const reads = emailReadsIn(text);
    const hasGuard = reads.some(({ isOptional }) => isOptional);
    return reads.map(({ isOptional, isInBranch }) => !isOptional && !(isInBranch && hasGuard));
  });
}

function emailReadsIn(template: string): Read[] {
  if (!template.includes('requester') || !/\.email\b|\[\s*["']email["']/.test(template)) return [];
  // With no key, it may be read through another name.
  return readsIn(template).filter(({ name, keys: [key = 'email'] }) => name === 'requester' && key === 'email');
}
