import { createHash } from 'node:crypto';
import { formatDuration } from '../config/duration.ts';
import { calledBy, recipesWithin } from './called.ts';
import { valueContext } from './context.ts';
import { renderFields } from './strings.ts';
import { evaluate, namesIn, render, type TemplateContext } from './template/render.ts';
import { scan } from './template/scan.ts';
import type { FrozenRecipe, Recipe, Step } from './types.ts';

/** The recipe as it will run, under goose's field names. What only a run can know is left in its braces. */
export function effectiveRecipe(frozen: FrozenRecipe): Record<string, unknown> {
  const { name, version, title, description, author, settings, parameters, values, response, retry, lock } = frozen;
  const context = valueContext(frozen);
  const { instructions, prompt } = renderFields(
    name,
    { instructions: frozen.instructions, prompt: frozen.prompt },
    (text) => (isKnown(text, context) ? render(text, context) : renderKnownParts(text, context)),
  );
  function effectiveStep({ kind: _kind, called: _called, poll, tries, ...step }: Step): unknown {
    if (!step.tool)
      return { ...step, args: undefined, continue_on_error: undefined, steps: step.steps?.map(effectiveStep) };
    return {
      ...step,
      args: renderFields(name, step.args, (text) => previewArgument(text, context)),
      ...(poll && { every: formatDuration(poll.everyMs), timeout: formatDuration(poll.timeoutMs) }),
      ...(tries && { tries: tries.count, every: formatDuration(tries.everyMs) }),
    };
  }
  const fields = {
    ...{
      version,
      title,
      description,
      instructions,
      prompt,
      settings,
      author,
      parameters,
      values,
      response,
      retry,
      lock,
      lock_wait: frozen.lock_wait,
      afterwards: frozen.afterwards,
      previews: frozen.previews,
      approve: frozen.approve,
      outputs: frozen.outputs,
    },
    activities: [...(frozen.opening === undefined ? [] : [`message: ${frozen.opening}`]), ...frozen.activities],
    sub_recipes: frozen.sub_recipes.map(({ recipe, untrusted: _untrusted, ...sub }) => ({ ...sub, path: recipe.file })),
    steps: frozen.steps.map(effectiveStep),
    finally: frozen.finally?.map(effectiveStep),
  };
  const isEmpty = (value: unknown) =>
    value === undefined || (typeof value === 'object' && !Object.keys(value ?? {}).length);
  return {
    ...Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value))),
    // Kept when empty: no extensions is not the same as the configured ones.
    ...(frozen.extensions && { extensions: [...frozen.extensions, ...frozen.named_extensions] }),
    hash: frozen.hash,
  };
}

/** Covers what will run, sub-recipes included, and not where the files lie. */
export function hashOf(frozen: FrozenRecipe): string {
  const sources = (recipe: Recipe): unknown => [recipe.source, recipe.sub_recipes.map((sub) => sources(sub.recipe))];
  const sub_recipes = frozen.sub_recipes.map(({ recipe, untrusted: _untrusted, ...sub }) => [sub, sources(recipe)]);
  const called = [frozen, ...recipesWithin(frozen)].flatMap(calledBy).map(sources);
  const covered = { ...effectiveRecipe(frozen), sub_recipes, hash: undefined, ...(called.length > 0 && { called }) };
  return createHash('sha256').update(JSON.stringify(covered)).digest('hex');
}

function isKnown(template: string, context: TemplateContext): boolean {
  const { read, bound } = namesIn(template);
  return [...read].every((name) => Object.hasOwn(context, name) || bound.has(name));
}

function renderKnownParts(template: string, context: TemplateContext): string {
  return scan(template)
    .map(({ kind, source }) => {
      const known = kind === 'expression' && isKnown(source, context);
      return known ? attempt(source, () => render(source, context)) : source;
    })
    .join('');
}

function previewArgument(template: string, context: TemplateContext): unknown {
  if (!isKnown(template, context)) return renderKnownParts(template, context);
  // The step may be skipped, so a failure is left for when it runs.
  return attempt(template, () => evaluate(template, context));
}

function attempt<T>(otherwise: string, action: () => T): T | string {
  try {
    return action();
  } catch {
    return otherwise;
  }
}
