import type { ErrorObject, Options, ValidateFunction } from 'ajv';
import { messageOf } from '../config/errors.ts';
import { shortHash } from './short-hash.ts';
import type { JsonSchema } from './types.ts';

const MAX_PROBLEMS = 8;
const MAX_CACHED = 1000;

// Servers write loose schemas, so unknown keywords and formats pass. Nothing here coerces or fills in a value.
const OPTIONS: Options = { strict: false, allErrors: true, logger: false, validateSchema: false, meta: false };

const validators = new Map<string, Promise<ValidateFunction>>();

/** What is wrong with `args`, in words that a model can act on. A schema that cannot be used refuses everything. */
export async function checkArguments(schema: JsonSchema, args: unknown): Promise<string | undefined> {
  try {
    const validate = await validatorFor(schema);
    if (validate(args)) return undefined;
    return [...new Set(validate.errors?.map(explain))].slice(0, MAX_PROBLEMS).join('; ');
  } catch (error) {
    return `the tool's schema cannot be used: ${messageOf(error)}`;
  }
}

function validatorFor(schema: JsonSchema): Promise<ValidateFunction> {
  if (validators.size >= MAX_CACHED) validators.clear();
  const key = shortHash(schema);
  const validator = validators.get(key) ?? compile(schema);
  validators.set(key, validator);
  return validator;
}

/** Each schema gets its own instance, so that an `$id` from one server means nothing to another. */
async function compile(schema: JsonSchema): Promise<ValidateFunction> {
  const [{ Ajv }, { Ajv2020 }, formats] = await Promise.all([
    import('ajv'),
    import('ajv/dist/2020.js'),
    import('ajv-formats/dist/formats.js'),
  ]);
  const options = { ...OPTIONS, formats: formats.fullFormats };
  // An `$async` validator returns a promise, which would read as a pass.
  const plain = { ...schema, $async: false as const };
  if (/draft-0\d/.test(String(schema.$schema))) return new Ajv(options).compile(plain);
  try {
    return new Ajv2020(options).compile(plain);
  } catch {
    // 2020-12 is MCP's default, but many servers write draft-07 without saying so. Its patterns are looser too.
    return new Ajv({ ...options, unicodeRegExp: false }).compile(plain);
  }
}

function explain({ instancePath, keyword, params, message }: ErrorObject): string {
  const field = (...more: string[]) => [...instancePath.split('/').slice(1), ...more].join('.') || 'the value';
  switch (keyword) {
    case 'required':
      return `${field(params.missingProperty)} is required`;
    case 'additionalProperties':
      return `${field(params.additionalProperty)} is not a known field`;
    case 'enum':
      return `${field()} must be one of ${JSON.stringify(params.allowedValues)}`;
    default:
      return `${field()} ${message}`;
  }
}
