import { createHash } from 'node:crypto';
import { formatDuration } from '../config/duration.ts';
import { calledBy, recipesWithin } from './called.ts';
import { valueContext } from './context.ts';
import { renderFields } from './strings.ts';
import { evaluate, namesIn, render, type TemplateContext } from './template/render.ts';
import { scan } from './template/scan.ts';
import type { Recipe, ResolvedRecipe, Step } from './types.ts';

/** The recipe as it will run, under goose's field names. What only a run can know is left in its braces. */
export function effectiveRecipe(resolved: ResolvedRecipe): Record<string, unknown> {
  const { name, version, title, description, author, settings, parameters, values, response, retry, lock } = resolved;
  const context = valueContext(resolved);
  const { instructions, prompt } = renderFields(
    name,
    { instructions: resolved.instructions, prompt: resolved.prompt },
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
      lock_wait: resolved.lock_wait,
      afterwards: resolved.afterwards,
      previews: resolved.previews,
      approve: resolved.approve,
      outputs: resolved.outputs,
    },
    activities: [...(resolved.opening === undefined ? [] : [`message: ${resolved.opening}`]), ...resolved.activities],
    sub_recipes: resolved.sub_recipes.map(({ recipe, untrusted: _untrusted, ...sub }) => ({
      ...sub,
      path: recipe.file,
    })),
    steps: resolved.steps.map(effectiveStep),
    finally: resolved.finally?.map(effectiveStep),
  };
  const isEmpty = (value: unknown) =>
    value === undefined || (typeof value === 'object' && !Object.keys(value ?? {}).length);
  return {
    ...Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value))),
    // Kept when empty: no extensions is not the same as the configured ones.
    ...(resolved.extensions && { extensions: [...resolved.extensions, ...resolved.named_extensions] }),
    hash: resolved.hash,
  };
}

/** Covers what will run, sub-recipes included, and not where the files lie. */
export function hashOf(resolved: ResolvedRecipe): string {
  const sources = (recipe: Recipe): unknown => [recipe.source, recipe.sub_recipes.map((sub) => sources(sub.recipe))];
  const sub_recipes = resolved.sub_recipes.map(({ recipe, untrusted: _untrusted, ...sub }) => [sub, sources(recipe)]);
  const called = [resolved, ...recipesWithin(resolved)].flatMap(calledBy).map(sources);
  const covered = { ...effectiveRecipe(resolved), sub_recipes, hash: undefined, ...(called.length > 0 && { called }) };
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
