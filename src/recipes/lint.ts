import { createRequire } from 'node:module';
import type { Ajv } from 'ajv';
import type { z } from 'zod';
import { didYouMean, messageOf } from '../config/errors.ts';
import type { Path } from '../config/yaml.ts';
import { RUN_NAMES } from './context.ts';
import { normalise, wholeMatch } from './parameter.ts';
import { recipeSchema } from './schema.ts';
import { stringsIn } from './strings.ts';
import { isMapping } from './template/data.ts';
import { isOneExpression, namesIn } from './template/render.ts';
import { scan } from './template/scan.ts';

type Fields = z.infer<typeof recipeSchema>;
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
  checkUnique('parameters', 'key', recipe.parameters, report);
  checkUnique('sub_recipes', 'name', recipe.sub_recipes, report);
  checkUnique('steps', 'id', recipe.steps, report);
  checkParameters(recipe, report);
  checkSteps(recipe, report);
  checkTemplates(recipe, report);
  if (recipe.response) checkJsonSchema(recipe.response.json_schema, report);
  return { errors, warnings };
}

function checkUnique<Key extends string>(list: string, key: Key, items: Record<Key, string>[], { error }: Reporter) {
  items.forEach((item, index) => {
    if (items.findIndex((other) => other[key] === item[key]) === index) return;
    error([list, index, key], `"${item[key]}" is used twice. Rename one.`);
  });
}

function checkParameters({ parameters, steps }: Fields, { error, warn }: Reporter) {
  parameters.forEach((parameter, index) => {
    const at = (field: string) => ['parameters', index, field];
    const { key, input_type, requirement, options, pattern } = parameter;
    if (key === 'recipe_dir' || key === '__proto__' || (key === 'steps' && steps.length > 0)) {
      error(at('key'), `"${key}" is a built-in name. Choose another.`);
    }
    if (input_type === 'select' && !options?.length) error(at('options'), 'a select needs options. List them.');
    try {
      if (pattern !== undefined) wholeMatch(pattern);
    } catch (cause) {
      error(at('pattern'), `${messageOf(cause)}. Correct it.`);
      return;
    }
    if (parameter.default === undefined) {
      if (requirement === 'optional')
        warn(at('key'), `"${key}" is optional with no default, so it may be empty. Add a default.`);
    } else if (input_type === 'file') {
      error(at('default'), 'a file parameter cannot have a default. Remove it.');
    } else if (parameter.default !== '') {
      const checked = normalise(parameter, parameter.default);
      if ('error' in checked) warn(at('default'), checked.error);
    }
  });
}

function checkSteps({ steps, parameters }: Fields, { error, warn }: Reporter) {
  const names = [...RUN_NAMES, ...parameters.map(({ key }) => key)];
  steps.forEach((step, index) => {
    for (const field of ['if', 'until', 'assert'] as const) {
      const source = step[field];
      if (source === undefined || isOneExpression(source) || source.startsWith('{%')) continue;
      error(['steps', index, field], `must be one expression, such as: steps.check.ok and env == "staging".`);
    }
    for (const path of unquotedBraces(step.args, ['steps', index, 'args'])) {
      error(path, 'YAML reads bare {{ }} as a mapping. Put it in quotes.');
    }
    for (const { text, path } of stringsIn(step.args, ['steps', index, 'args'])) {
      const literal = scan(text).filter(({ kind }) => kind === 'text');
      const opened = literal.flatMap(({ source }) => [...source.matchAll(/\{\{\s*(\w+)/g)]);
      if (opened.some(([, name = '']) => names.includes(name))) {
        warn(path, 'the braces hold no valid expression, so they are sent as text. Correct the expression.');
      }
    }
  });
}

/** YAML reads `{{ a }}` as a mapping whose one key is the mapping `{ a }`. */
function unquotedBraces(data: unknown, path: Path): Path[] {
  if (Array.isArray(data)) return data.flatMap((item, index) => unquotedBraces(item, [...path, index]));
  if (!isMapping(data)) return [];
  return Object.entries(data).flatMap(([key, value]) =>
    value === null && key.startsWith('{') ? [path] : unquotedBraces(value, [...path, key]),
  );
}

function checkTemplates({ parameters, ...templated }: Fields, { error, warn }: Reporter) {
  const declared = [...parameters.map(({ key }) => key), 'recipe_dir'];
  const used = new Set<string>();
  for (const { text, path } of stringsIn(templated).filter(({ text }) => /\{[{%]/.test(text))) {
    const known = /^(steps|prompt|instructions)$/.test(String(path[0])) ? [...declared, ...RUN_NAMES] : declared;
    try {
      const { read, bound } = namesIn(text);
      for (const name of read) {
        used.add(name);
        if (known.includes(name) || bound.has(name)) continue;
        const fix = RUN_NAMES.includes(name)
          ? ' Only steps, instructions and the prompt can read it.'
          : didYouMean(name, known) || ' Declare it under parameters, or put the braces in {% raw %}…{% endraw %}.';
        // A step that reads such a name fails when it is reached.
        (path[0] === 'steps' ? warn : error)(path, `"${name}" is undefined.${fix}`);
      }
    } catch (cause) {
      error(path, messageOf(cause));
    }
  }
  parameters.forEach(({ key }, index) => {
    if (!used.has(key))
      warn(['parameters', index, 'key'], `"${key}" is never used. Use it as {{ ${key} }}, or remove it.`);
  });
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
