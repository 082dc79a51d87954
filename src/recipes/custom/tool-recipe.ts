import { isMapping } from '../../common/json.ts';
import type { JsonSchema } from '../../common/json-schema.ts';
import { isRequired } from '../parameter.ts';
import type { Parameter, Recipe, Values } from '../types.ts';

export interface CommandTool {
  /** `extension__tool`. */
  name: string;
  title?: string;
  description: string;
  parameters: ToolParameter[];
}

/** `argument` is its name in the call, where a template could not use that. */
type ToolParameter = Parameter & { argument?: string; isJson?: boolean };

/** The recipe behind a slash command that names a tool: one step, and no model. */
export function recipeForTool({ name, title = name, description, parameters }: CommandTool, dir: string): Recipe {
  const templateOf = ({ key, isJson }: ToolParameter) => (isJson ? `{{ ${key} | fromjson }}` : `{{ ${key} }}`);
  const args = Object.fromEntries(parameters.map((one) => [one.argument ?? one.key, templateOf(one)]));
  // A server's own words are no template.
  const literal = (text: string) => text.replace(/\{(?=[{%#])/g, '{ ');
  return {
    ...{ name: name.toLowerCase(), title: literal(title), description: literal(description), version: '1.0.0' },
    ...{ dir, file: '', source: '', parameters, settings: {} },
    ...{ named_extensions: [], activities: [], sub_recipes: [], warnings: [] },
    steps: [{ kind: 'call', id: name.split('__').at(-1) as string, tool: name, args, continue_on_error: false }],
  };
}

/** `command` is the slash command that it stands behind, without its slash. */
export const isCommandRecipe = <Some extends object>(recipe: Some): recipe is Some & { command: string } =>
  'command' in recipe;

/** A longer value is left out whole, since half of a secret could no longer be masked. */
const FITS_A_TITLE = /^[^\p{C}\p{Zl}\p{Zp}]{0,40}$/u;

/** The command as a person would type it, such as `deploy eu 2.0.0`. */
export function commandLine({ command, parameters }: Recipe & { command: string }, values: Values): string {
  const typed = parameters.filter(({ key, input_type }) => Object.hasOwn(values, key) && input_type !== 'secret');
  const wordOf = ({ key }: Parameter) => {
    const value = values[key] as string;
    return !FITS_A_TITLE.test(value) ? '…' : /^\S+$/.test(value) ? value : `"${value}"`;
  };
  const named = typed.filter((one) => !isRequired(one) && values[one.key] !== `${one.default ?? ''}`);
  return [command, ...typed.filter(isRequired).map(wordOf), ...named.map((one) => `${one.key}=${wordOf(one)}`)].join(
    ' ',
  );
}

const RESERVED = /^(not|and|or|in|is|if|else|none|null|true|false|recipe_dir)$/i;

/** A name that a template can read, and that no other argument has. */
function keyFor(argument: string, index: number, all: string[]): string {
  const key = argument.replace(/\W/g, '_').replace(/^(?![a-z])/i, 'x');
  return RESERVED.test(key) || (key !== argument && all.includes(key)) ? `${key}_${index + 1}` : key;
}

const INPUT_TYPES = new Map<unknown, Parameter['input_type']>([
  ['number', 'number'],
  ['integer', 'number'],
  ['boolean', 'boolean'],
]);

/** A parameter for each property of a server's schema. What is not a plain value is typed as JSON. */
export function parametersOf({ properties, required }: JsonSchema): ToolParameter[] {
  return Object.entries(isMapping(properties) ? properties : {}).map(([argument, schema], index) => {
    const { type, description, enum: choices } = isMapping(schema) ? schema : ({} as JsonSchema);
    const options = Array.isArray(choices) && choices.every((one) => typeof one === 'string') ? choices : undefined;
    const isJson = type === 'object' || type === 'array';
    return {
      ...{ key: keyFor(argument, index, Object.keys(properties as object)), argument, options, isJson },
      input_type: options ? 'select' : (INPUT_TYPES.get(type) ?? 'string'),
      requirement: Array.isArray(required) && required.includes(argument) ? 'required' : 'optional',
      description: `${isJson ? 'As JSON. ' : ''}${typeof description === 'string' ? description : ''}`,
    };
  });
}
