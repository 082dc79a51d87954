import { createRequire } from 'node:module';
import { isDeepStrictEqual } from 'node:util';
import type { Ajv } from 'ajv';
import type { z } from 'zod';
import { didYouMean, messageOf } from '../config/errors.ts';
import type { ExtensionOf } from '../config/extension.ts';
import type { Path } from '../config/yaml.ts';
import { RUN_NAMES, valueContext } from './context.ts';
import { lintCustomTools, lintPreviews } from './custom/lint.ts';
import { undefinedName } from './foresee/scope.ts';
import { foresee } from './foresee/walk.ts';
import { lintParameters, type Problem, repeated } from './lint-parts.ts';
import { lintSteps, placeSteps } from './lint-steps.ts';
import { recipeSchema } from './schema.ts';
import { isSecretParameter } from './secrets.ts';
import { stringsIn } from './strings.ts';
import { isMapping } from './template/data.ts';
import { namesIn } from './template/render.ts';

type Fields = z.infer<typeof recipeSchema>;
const isCustom = (entry: unknown): entry is ExtensionOf<'custom'> => isMapping(entry) && entry.type === 'custom';

/** The other extensions have not been read yet, and give no secrets. */
const withCustomTools = (recipe: Fields) => ({ ...recipe, extensions: recipe.extensions?.filter(isCustom) });

type AddFinding = (path: Path, message: string) => void;

interface Reporter {
  error: AddFinding;
  warn: AddFinding;
}

/** Checks what a schema cannot. `keys` are the top-level keys as written, and `at` formats one finding. */
export function lint(recipe: Fields, keys: string[], at: (path: Path, message: string) => string) {
  const errors: string[] = [];
  const warnings: string[] = [];
  const report: Reporter = {
    error: (path, message) => errors.push(at(path, message)),
    warn: (path, message) => warnings.push(at(path, message)),
  };
  const known = Object.keys(recipeSchema.shape);
  for (const key of keys.filter((key) => !known.includes(key) && didYouMean(key, known))) {
    report.warn([key], `unknown key, so it is ignored.${didYouMean(key, known)}`);
  }
  if (!recipe.instructions?.trim() && !recipe.prompt?.trim() && recipe.steps.length === 0) {
    report.error([], 'the recipe has nothing to do. Add instructions, a prompt or steps.');
    errors.push(...warnings);
  }
  const ofParameters = lintParameters(recipe.parameters, [
    'recipe_dir',
    '__proto__',
    ...(recipe.steps.length > 0 ? ['steps'] : []),
  ]);
  const ofSteps = lintSteps(
    placeSteps(recipe),
    recipe.parameters.map(({ key }) => key),
  );
  if (
    recipe.retry?.max_retries &&
    !recipe.prompt &&
    !recipe.instructions &&
    placeSteps(recipe).some(({ step }) => step.undo)
  )
    report.error(
      ['retry'],
      'would repeat the steps and undo only the last attempt. Check with a step that has "until".',
    );
  for (const key of ['approve', 'outputs'] as const)
    if (recipe[key] && recipe.steps.length === 0)
      report.error([key], 'works only with "steps". Add those, or remove this.');
  if (recipe.lock_wait && !recipe.lock)
    report.error(['lock_wait'], 'works only with "lock". Add that, or remove this.');
  const problems = [
    ...ofParameters.errors,
    ...repeated('sub_recipes', 'name', recipe.sub_recipes),
    ...ofSteps.errors,
    ...lintPreviews(recipe.previews ?? {}, ['recipe_dir', ...recipe.parameters.map(({ key }) => key)]),
    ...(recipe.extensions ?? []).flatMap((one, index) =>
      isCustom(one) ? lintCustomTools(one, ['extensions', index]) : [],
    ),
  ];
  for (const problem of problems) report.error(...problem);
  for (const problem of [...ofParameters.warnings, ...ofSteps.warnings]) report.warn(...problem);
  const undefinedNames = checkTemplates(recipe, report);
  // The walk needs valid templates and unique ids. Where both find fault with a field, it names the cause better.
  const foreseen = errors.length === 0 ? foresee(withCustomTools(recipe), {}) : { errors: [], warnings: [] };
  const isForeseen = ([path]: Problem) => foreseen.errors.some(([other]) => isDeepStrictEqual(path, other));
  for (const problem of [...foreseen.errors, ...undefinedNames.filter((one) => !isForeseen(one))])
    report.error(...problem);
  for (const problem of foreseen.warnings) report.warn(...problem);
  if (errors.length === 0) for (const problem of problemsWithDefaults(recipe)) report.warn(...problem);
  if (recipe.response) checkJsonSchema(recipe.response.json_schema, report);
  return { errors, warnings };
}

/** Only warnings, since a run can be given other values. */
function problemsWithDefaults(recipe: Fields): Problem[] {
  const parameters = recipe.parameters.filter((one) => one.default !== undefined);
  if (parameters.length === 0) return [];
  const values = Object.fromEntries(parameters.map((one) => [one.key, one.default as string]));
  const { recipe_dir: _unknown, ...known } = valueContext({ parameters, values, dir: '' });
  return foresee(withCustomTools(recipe), known).errors.map(([path, why]) => [
    path,
    `with the default values, a run is refused: ${why}`,
  ]);
}

/** Reports invalid templates and unused parameters, and returns the names that are undefined. */
function checkTemplates({ parameters, previews, ...fields }: Fields, { error, warn }: Reporter): Problem[] {
  const undefinedNames: Problem[] = [];
  const templated = {
    ...fields,
    extensions: fields.extensions?.map((one) => (isCustom(one) ? { ...one, tools: {} } : one)),
  };
  const placed = placeSteps(fields);
  const declared = [...parameters.map(({ key }) => key), 'recipe_dir'];
  const secrets = parameters.filter(isSecretParameter).map(({ key }) => key);
  const lists = parameters.map(({ options_from }) => options_from?.args);
  const used = new Set(declared.filter((key) => JSON.stringify([previews, lists]).includes(key)));
  for (const { text, path } of stringsIn(templated).filter(({ text }) => /\{[{%]/.test(text))) {
    const { locals = [] } = placed.findLast((one) => one.path.every((key, at) => key === path[at])) ?? {};
    const known = /^(steps|finally|outputs|prompt|instructions)$/.test(String(path[0]))
      ? [...declared, ...RUN_NAMES, ...locals]
      : declared;
    try {
      const { read, bound } = namesIn(text);
      for (const name of read) {
        used.add(name);
        if (secrets.includes(name) && /^(extensions|lock|sub_recipes|settings)$/.test(String(path[0])))
          error(path, `"${name}" is a secret, which can be given only to a step. Pass it there.`);
        if (known.includes(name) || bound.has(name)) continue;
        // What a step reads may have a guard, which `foresee` weighs. In an undo it is refused in any case.
        const isInUndo = placed.some((one) => [...one.path, 'undo'].every((key, at) => key === path[at]));
        if (path[0] === 'steps' && !isInUndo) continue;
        const tooEarly = `"${name}" is undefined. Only steps, instructions and the prompt can read it.`;
        undefinedNames.push([path, RUN_NAMES.includes(name) ? tooEarly : undefinedName(name, known)]);
      }
    } catch (cause) {
      error(path, messageOf(cause));
    }
  }
  parameters.forEach(({ key }, index) => {
    if (!used.has(key))
      warn(['parameters', index, 'key'], `"${key}" is never used. Use it as {{ ${key} }}, or remove it.`);
  });
  return undefinedNames;
}

/** Loaded for the first recipe that has a `response`. Compiling finds what is wrong, without the costly meta-schema. */
function validatorFor(module: string): Ajv {
  const Validator: typeof Ajv = createRequire(import.meta.url)(module);
  return new Validator({ strict: false, logger: false, meta: false, validateSchema: false, code: { optimize: false } });
}

function checkJsonSchema(schema: Record<string, unknown>, { error }: Reporter) {
  const path = ['response', 'json_schema'];
  if (Object.keys(schema).length === 0)
    return error(path, 'must not be empty. Describe the output, or remove response.');
  const { $schema, ...rest } = schema;
  try {
    validatorFor(/draft-0\d/.test(String($schema)) ? 'ajv' : 'ajv/dist/2020.js').compile(rest);
  } catch (cause) {
    error(path, `not a valid JSON Schema: ${messageOf(cause)}. Correct it.`);
  }
}
