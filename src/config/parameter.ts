import { z } from 'zod';
import { strict } from './yaml.ts';

export const MAX_PARAMETERS = 32;

export const isTemplate = (source: string): boolean => /\{[{%]/.test(source);

/** Takes a bare expression, as well as one in braces. */
export const expression = z
  .string()
  .trim()
  .min(1)
  .transform((source) => (isTemplate(source) ? source : `{{ ${source} }}`));

const optionsFrom = strict({
  tool: z.string().regex(/^[^\s{}]+$/, 'must be the fixed name of a tool, such as helm__list.'),
  args: z.record(z.string(), z.unknown()).default({}),
  items: expression.prefault('data'),
  value: expression.prefault('item'),
  label: expression.optional(),
});

export type OptionsFrom = z.infer<typeof optionsFrom>;

/** A parameter of a recipe, or of a custom tool. */
export const parameter = z.object({
  key: z.string().min(1),
  input_type: z.enum(['string', 'number', 'boolean', 'date', 'datetime', 'file', 'select', 'secret']),
  requirement: z.enum(['required', 'optional', 'user_prompt']).default('required'),
  description: z.string().default(''),
  default: z.string().optional(),
  options: z.array(z.string()).optional(),
  /** A regular expression that the whole value must match. */
  pattern: z.string().optional(),
  options_from: optionsFrom.optional(),
});

export type Parameter = z.infer<typeof parameter>;

/** As Skein's own features take them: strict, and by default text. */
const shortFields = {
  ...parameter.shape,
  key: z.string().regex(/^[A-Za-z]\w{0,31}$/, 'must start with a letter, and be at most 32 letters, digits and _.'),
  input_type: parameter.shape.input_type.default('string'),
};

const TOO_MANY = `over the limit of ${MAX_PARAMETERS}. Use fewer.`;

export const shortParameters = z.array(strict(shortFields)).max(MAX_PARAMETERS, TOO_MANY);

const askParameter = strict({
  ...shortFields,
  options: z.union([z.array(z.string()), expression], 'must be a list, or an expression in quotes.').optional(),
  options_from: z
    .never('does not work in an ask. Call the tool in a step, and give options as an expression.')
    .optional(),
});

export type AskParameter = z.infer<typeof askParameter>;

export const askParameters = z.array(askParameter).max(MAX_PARAMETERS, TOO_MANY);
