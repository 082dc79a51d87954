import { z } from 'zod';
import { strict } from './yaml.ts';

export const MAX_PARAMETERS = 32;

/** A parameter of a recipe, or of a custom tool. */
export const parameter = z.object({
  key: z.string().min(1),
  input_type: z.enum(['string', 'number', 'boolean', 'date', 'datetime', 'file', 'select', 'secret']),
  requirement: z.enum(['required', 'optional', 'user_prompt']),
  description: z.string().default(''),
  default: z.string().optional(),
  options: z.array(z.string()).optional(),
  /** A regular expression that the whole value must match. */
  pattern: z.string().optional(),
});

export type Parameter = z.infer<typeof parameter>;

/** As Skein's own features take them: strict, and by default required text. */
export const shortParameters = z
  .array(
    strict({
      ...parameter.shape,
      key: z.string().regex(/^[A-Za-z]\w{0,31}$/, 'must start with a letter, and be at most 32 letters, digits and _.'),
      input_type: parameter.shape.input_type.default('string'),
      requirement: parameter.shape.requirement.default('required'),
    }),
  )
  .max(MAX_PARAMETERS, `over the limit of ${MAX_PARAMETERS}. Use fewer.`);
