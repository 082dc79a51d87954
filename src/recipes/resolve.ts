import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { didYouMean, InputError } from '../config/errors.ts';
import type { Path } from '../config/yaml.ts';
import { valueContext } from './context.ts';
import { commandLine, isCommandRecipe } from './custom/tool-recipe.ts';
import { hashOf } from './effective.ts';
import { refuseWhatMustFail } from './foresee/problems.ts';
import { isConstrained, parameterNamed } from './parameter.ts';
import { renderCommand } from './shell.ts';
import { renderFields } from './strings.ts';
import { namesIn, render } from './template/render.ts';
import type { Giver, Recipe, ResolvedRecipe, Step, Values } from './types.ts';
import { unboundedUses } from './untrusted-values.ts';
import { checkEach } from './values.ts';

const OPENING = /^\s*message:\s*/i;

/** Puts values into a recipe. Takes them as given, not as `checkValues` returned them, and throws if any is wrong. */
export function resolveRecipe(recipe: Recipe, given: Values, { trusted, timeZone }: Giver): ResolvedRecipe {
  const resolved = resolve(recipe, given, () => trusted, timeZone);
  if (isCommandRecipe(recipe)) return { ...resolved, title: commandLine(recipe, resolved.values) };
  const commit = commitOf(recipe);
  return commit ? { ...resolved, commit } : resolved;
}

/** `given` comes from a model, so it is untrusted, and the parent's preset values win over it. */
export function resolveSubRecipe(parent: ResolvedRecipe, name: string, given: Values): ResolvedRecipe {
  const sub = parent.sub_recipes.find((one) => one.name === name);
  if (!sub) {
    const names = parent.sub_recipes.map((one) => one.name);
    const fix = didYouMean(name, names) || ` It has ${names.join(', ') || 'none'}.`;
    throw new InputError(`${parent.name} has no sub-recipe "${name}".${fix}`);
  }
  const { parameters } = sub.recipe;
  const presets = Object.entries(sub.values).filter(([key]) => parameters.some((one) => one.key === key));
  const isPreset = (key = '') => presets.some(([preset]) => preset === key);
  const rest = Object.entries(given).filter(([key]) => !isPreset(parameterNamed(parameters, key)?.key));
  const trusts = (key: string) => isPreset(key) && !sub.untrusted.includes(key);
  return resolve(sub.recipe, Object.fromEntries([...rest, ...presets]), trusts);
}

const resolvedCalls = new WeakMap<Recipe, Map<string, ResolvedRecipe>>();
const MAX_RESOLVED_CALLS = 1000;

/** The recipe of a `recipe` step, with the values that the step gave it. Only a value that an operator's step has as plain text is trusted. */
export function resolveCalled({ called, values: written = {} }: Step, given: Values): ResolvedRecipe {
  const recipe = called as Recipe;
  const cache = resolvedCalls.get(recipe) ?? new Map<string, ResolvedRecipe>();
  resolvedCalls.set(recipe, cache);
  const key = JSON.stringify(given);
  const isFile = (name: string) => parameterNamed(recipe.parameters, name)?.input_type === 'file';
  const trusts = (name: string) =>
    !recipe.isLimited && !isFile(name) && !/\{[{%]/.test(JSON.stringify(written[name]) ?? '');
  // Its steps are shared, and not copied for each item of a loop.
  const resolved = cache.get(key) ?? {
    ...resolve(recipe, given, trusts),
    source: recipe.source,
    steps: recipe.steps,
    finally: recipe.finally,
  };
  if (cache.size >= MAX_RESOLVED_CALLS) cache.clear();
  cache.set(key, resolved);
  return resolved;
}

function resolve(recipe: Recipe, given: Values, trusts: (key: string) => boolean, timeZone?: string): ResolvedRecipe {
  const values = valuesOrThrow(recipe, given, trusts, timeZone);
  const {
    name,
    dir,
    source,
    parameters,
    instructions,
    prompt,
    steps,
    finally: last,
    previews,
    outputs,
    retry,
    sub_recipes,
    ...rest
  } = recipe;
  const { file: _file, warnings: _warnings, brokenEdit: _brokenEdit, ...templated } = rest;
  const context = valueContext({ parameters, values, dir });
  const fill = (text: string) => render(text, context);

  const free = parameters.filter((one) => Object.hasOwn(values, one.key) && !isConstrained(one, values[one.key] ?? ''));
  const untrusted = free.filter(({ key }) => !trusts(key));
  const fixed = new Set(Object.keys(context).filter((key) => !free.some((one) => one.key === key)));
  const printsUntrusted = (text: string) => untrusted.some(({ key }) => namesIn(text).printed.has(key));
  const givenPaths = untrusted.flatMap((one) => unboundedUses(recipe, one, values[one.key] ?? ''));

  // A custom tool's templates are rendered at its call. Rendered here too, a value would become a template.
  const isOfCustomTool = ([field, index, inner]: Path) =>
    field === 'extensions' && inner === 'tools' && recipe.extensions?.[index as number]?.type === 'custom';
  const filled = renderFields(name, templated, (text, path) => (isOfCustomTool(path) ? text : fill(text)));
  // Told apart before rendering, so that a value cannot turn a button into the opening text.
  const isOpening = (_text: string, index: number) => OPENING.test(recipe.activities[index] ?? '');
  const resolved: ResolvedRecipe = {
    ...{
      name,
      dir,
      source,
      parameters,
      instructions,
      prompt,
      steps,
      finally: last,
      previews,
      outputs,
      values,
      hash: '',
    },
    ...filled,
    activities: filled.activities.filter((text, index) => text.trim() && !isOpening(text, index)),
    opening: filled.activities.find(isOpening)?.replace(OPENING, ''),
    retry: renderFields(name, retry, (text) => renderCommand(text, context, fixed), ['retry']),
    start_in_session_folder: [...new Set(givenPaths.map(({ extension }) => fill(extension.name)))],
    sub_recipes: sub_recipes.map(({ recipe: child, ...sub }, index) => ({
      ...renderFields(name, sub, fill, ['sub_recipes', index]),
      // A trusted value for a `file` parameter is a path, which is read.
      untrusted: Object.keys(sub.values).filter((key) => recipe.isRestricted || printsUntrusted(sub.values[key] ?? '')),
      recipe: child,
    })),
  };
  refuseWhatMustFail(resolved);
  return JSON.parse(JSON.stringify({ ...resolved, hash: hashOf(resolved) }));
}

function valuesOrThrow(recipe: Recipe, given: Values, trusts: (key: string) => boolean, timeZone?: string): Values {
  const { values, missing, errors } = checkEach(recipe, given, trusts, timeZone);
  const problems = [
    ...Object.entries(errors).map(([key, error]) => `${key}: ${error}`),
    ...missing.map(({ key, description, input_type }) => {
      const how =
        input_type === 'secret'
          ? 'Type this secret into a form, or at the prompt of a terminal'
          : `Give it as ${key}=…`;
      return `${key}: is missing. ${how}${description && ` (${description})`}`;
    }),
  ];
  if (problems.length > 0) throw new InputError(problems.map((problem) => `${recipe.name}: ${problem}`).join('\n'));
  return values;
}

/** The commit that is checked out, if it holds this file. */
function commitOf({ file, dir }: Recipe): string | undefined {
  // Starting git holds up the process for milliseconds.
  if (!file || !isInRepository(dir)) return undefined;
  try {
    const args = ['rev-parse', 'HEAD', `HEAD:./${basename(file)}`];
    const stdio = ['ignore', 'pipe', 'ignore'] as const;
    // A partial clone would fetch what it lacks, by a command that its own configuration names.
    const env = { ...process.env, GIT_ALLOW_PROTOCOL: 'none' };
    const options = { cwd: dirname(file), env, timeout: 1000, stdio: [...stdio] };
    return execFileSync('git', args, options).toString().split('\n')[0];
  } catch {
    return undefined;
  }
}

const isInRepository = (dir: string): boolean =>
  existsSync(join(dir, '.git')) || (dirname(dir) !== dir && isInRepository(dirname(dir)));
