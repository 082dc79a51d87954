import { readdirSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { didYouMean, InputError, messageOf } from '../../config/errors.ts';
import { expandHome, readText } from '../../config/files.ts';
import { findFreeze } from '../../config/freezes.ts';
import { platformOf } from '../../config/ids.ts';
import type { Config } from '../../config/load.ts';
import { parseYaml } from '../../config/yaml.ts';
import { namesTool } from '../../policy/conditions.ts';
import { glob } from '../../policy/match.ts';
import { statOf } from '../../recipes/find.ts';
import {
  isSecretParameter,
  normalise,
  openLibrary,
  type ResolvedRecipe,
  recipeForTool,
  recipesWithin,
  resolveRecipe,
  secretStandIn,
  withEmail,
} from '../../recipes/index.ts';
import { allSteps } from '../../session/step-tree.ts';
import { REQUESTER } from '../eval/answers.ts';
import { checkGroups, emailIn, valuesFor } from '../eval/cases.ts';
import { findRecipeToRun } from '../recipe-arguments.ts';
import { type TestCase, testFile, type WrittenTest } from './schema.ts';
import { namedTools } from './stand-ins.ts';

export function findTestFiles(path: string): string[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  const all = filesUnder(path);
  const files = all.filter((file) =>
    /[._]test\.ya?ml$|(^|\/)tests?\/.*\.ya?ml$/.test(join(resolve(path).split('/').at(-1) ?? '', file)),
  );
  if (files.length === 0) throw new InputError(`${path}: there is no *.test.yaml here, and no folder named tests.`);
  return files.sort().map((file) => join(path, file));
}

/** Through links too, but for one that leads back to a folder `above` it. */
function filesUnder(folder: string, above: string[] = []): string[] {
  const real = realpathSync(folder);
  if (above.includes(real)) return [];
  return readdirSync(folder)
    .filter((name) => !/^(\.|node_modules)/.test(name))
    .flatMap((name) => {
      const path = join(folder, name);
      return statOf(path)?.isDirectory() ? filesUnder(path, [...above, real]).map((file) => join(name, file)) : name;
    });
}

/** No tool is there to say whether such a value is a number or text. */
const UNTYPED = /^\d+\.(call\.args|results\..+\.(data|when)|votes\.(\d+\.)?when)\b/;

/** Checks every case before any runs. */
export function readCases(file: string, config: Config): TestCase[] {
  const yaml = parseYaml(readText(file), file);
  yaml.refuseUnclearNumbers(UNTYPED);
  return yaml.check(testFile).map((written, index) => {
    const { tool: _tool, args: _args, recipe: _recipe, ...setting } = written.call ?? {};
    const one = { ...written, ...setting };
    try {
      checkGroups(one.groups ?? [], config);
      for (const name of one.during ?? []) findFreeze(config, name);
      if (one.user && one.channel && platformOf(one.user) !== platformOf(one.channel))
        throw new InputError('its user and its channel must be on the same platform.');
      const ready = {
        ...one,
        file,
        recipe: withEmail(recipeOf(written, dirname(file), config), requesterOf(one), emailIn(one)),
      };
      checkNames(ready, config);
      return { ...ready, answers: answersOf(ready) };
    } catch (error) {
      throw error instanceof InputError ? new InputError(yaml.at([index], messageOf(error))) : error;
    }
  });
}

/** With no `user`, a made-up one on the platform of the case's channel. */
export const requesterOf = ({ user, channel }: Pick<WrittenTest, 'user' | 'channel'>): string =>
  user ?? REQUESTER.replace('terminal', platformOf(channel ?? REQUESTER));

/** A misspelt name would leave a case that passes for the wrong reason. */
function checkNames(one: TestCase, config: Config): void {
  const { all } = namedTools(one, config);
  const unused = [...Object.keys(one.results), ...one.votes.map(({ tool }) => tool)].find(
    (pattern) => !all.some((tool) => glob(pattern, tool) || pattern.endsWith(`__${tool}`)) && pattern !== '*',
  );
  if (unused) throw new InputError(`nothing in this case calls ${unused}.${didYouMean(unused, all)}`);
  const ids = [one.recipe, ...recipesWithin(one.recipe)].flatMap((recipe) => allSteps(recipe)).map(({ id }) => id);
  if (one.stop && !ids.includes(one.stop))
    throw new InputError(`${one.recipe.name} has no step "${one.stop}" to stop at.${didYouMean(one.stop, ids)}`);
  const outputs = Object.keys(one.recipe.outputs ?? {});
  const absent = Object.keys(one.expect.outputs ?? {}).find((key) => !outputs.includes(key));
  if (absent)
    throw new InputError(`${one.recipe.name} has no output "${absent}". It has ${outputs.join(', ') || 'none'}.`);
  const { tool = '' } = one.call ?? {};
  const [extension = ''] = tool.split('__');
  const known = Object.keys(config.extensions);
  const meant =
    !known.includes(extension) && !config.rules.some((rule) => namesTool(rule, tool)) && didYouMean(extension, known);
  if (one.call && meant) throw new InputError(`there is no extension "${extension}".${meant}`);
}

/** A form's values as the form would pass them on. An ask may be in a called recipe or a sub-recipe. */
function answersOf({ recipe, answers, timezone }: TestCase): TestCase['answers'] {
  const asks = [recipe, ...recipesWithin(recipe)].flatMap((one) => allSteps(one)).filter(({ ask }) => ask);
  const entries = Object.entries(answers).map(([id, answer]) => {
    const ask = asks.find((one) => one.id === id);
    const ids = [...new Set(asks.map((one) => one.id))].join(', ');
    if (!ask) throw new InputError(`${recipe.name} has no ask with the id "${id}". It has ${ids || 'none'}.`);
    if (typeof answer === 'string') return [id, answer];
    const times = (ask.parameters ?? []).filter((one) => one.input_type === 'datetime' && one.key in answer);
    const read = times.map((one) => {
      const checked = normalise({ ...one, options: undefined }, String(answer[one.key]), timezone);
      if ('error' in checked) throw new InputError(`answers.${id}.${one.key}: ${checked.error}`);
      return [one.key, checked.value];
    });
    return [id, { ...answer, ...Object.fromEntries(read) }];
  });
  return Object.fromEntries(entries);
}

function recipeOf(
  { call, recipe: name = '', values, timezone: timeZone }: WrittenTest,
  dir: string,
  config: Config,
): ResolvedRecipe {
  if (call) {
    const recipe = resolveRecipe(
      recipeForTool({ name: call.tool, description: '', parameters: [] }, dir),
      {},
      { trusted: true },
    );
    // As JSON in a value, so that braces in an argument are not taken for a template.
    const parameters = [{ key: 'given', input_type: 'string', requirement: 'required', description: '' } as const];
    const args = Object.fromEntries(
      Object.keys(call.args).map((key, index) => [key, `{{ (given | fromjson)[${index}] }}`]),
    );
    const given = JSON.stringify(Object.values(call.args));
    const named = call.recipe === undefined ? undefined : openLibrary(config.recipes);
    return {
      ...recipe,
      name: call.recipe ?? '',
      isOffered: named && !named.restricted().includes(call.recipe ?? '') && named.names().includes(call.recipe ?? ''),
      isRestricted: named?.restricted().includes(call.recipe ?? ''),
      parameters,
      values: { given },
      steps: recipe.steps.map((step) => ({ ...step, args })),
    };
  }
  const recipe = findRecipeToRun(/[\\/.]/.test(name) ? resolve(dir, expandHome(name)) : name, config.recipes);
  if (recipe.steps.length === 0)
    throw new InputError(`${recipe.name} has no steps. To try it with a model, use skein eval.`);
  // No model is asked, so it ends with its steps.
  const given = valuesFor(recipe, { parameters: values }, dir);
  for (const { key } of recipe.parameters.filter(isSecretParameter)) if (given[key]) given[key] = secretStandIn(key);
  const resolved = resolveRecipe(recipe, given, { trusted: true, timeZone });
  return { ...resolved, prompt: undefined, instructions: undefined, response: undefined };
}
