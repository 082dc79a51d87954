import type { JsonSchema } from '../../common/json-schema.ts';
import { InputError } from '../../config/errors.ts';
import type { Args } from '../../session/events.ts';
import { valueContext } from '../context.ts';
import { defaultText, isRequired, normalise, toBoolean, wholeMatch } from '../parameter.ts';
import type { TemplateContext } from '../template/render.ts';
import type { Parameter, Values } from '../types.ts';

/** The JSON Schema of an object that holds just these parameters. */
export function schemaOf(parameters: Parameter[]): JsonSchema {
  return {
    type: 'object',
    properties: Object.fromEntries(parameters.map((one) => [one.key, propertyOf(one)])),
    required: parameters.filter(isRequired).map(({ key }) => key),
    additionalProperties: false,
  };
}

function propertyOf(parameter: Parameter): JsonSchema {
  const { input_type, options, options_from, pattern } = parameter;
  const source = options_from && `One of the values that ${options_from.tool} lists.`;
  const description = [parameter.description, source].filter(Boolean).join(' ');
  const type = input_type === 'number' || input_type === 'boolean' ? input_type : 'string';
  return {
    type,
    ...(description && { description }),
    ...(input_type === 'select' && !options_from && { enum: options }),
    ...(input_type === 'date' && { format: 'date' }),
    ...(input_type === 'datetime' && { format: 'date-time' }),
    ...(pattern !== undefined && type === 'string' && { pattern: wholeMatch(pattern).source }),
    ...(parameter.default !== undefined && { default: defaultOf(parameter) }),
  };
}

function defaultOf(parameter: Parameter): unknown {
  const [{ input_type }, text = ''] = [parameter, defaultText(parameter)];
  if (input_type === 'boolean') return toBoolean(text);
  return input_type === 'number' ? Number(text) : text;
}

/** Rules and approvers must see a default as they would any value. */
export function withDefaults(parameters: Parameter[], args: Args): Args {
  const absent = parameters.filter((one) => one.default !== undefined && !Object.hasOwn(args, one.key));
  return { ...args, ...Object.fromEntries(absent.map((one) => [one.key, defaultOf(one)])) };
}

/** What a tool's templates see. Throws an InputError for a value that its parameter does not take. */
export function contextOf(parameters: Parameter[], args: Args, dir: string): TemplateContext {
  const values: Values = {};
  for (const parameter of parameters.filter(({ key }) => Object.hasOwn(args, key))) {
    const text = String(args[parameter.key]);
    const checked =
      parameter.default !== undefined && args[parameter.key] === defaultOf(parameter)
        ? { value: defaultText(parameter) as string }
        : normalise(parameter, text);
    if ('error' in checked) throw new InputError(`${parameter.key} ${checked.error}`);
    values[parameter.key] = checked.value;
  }
  return valueContext({ parameters, values, dir });
}
