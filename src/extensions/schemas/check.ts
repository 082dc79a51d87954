import type { ErrorObject, Options, ValidateFunction } from 'ajv';
import { TimeLimitError, withTimeLimit, yieldIfBusy } from '../../common/event-loop.ts';
import { compilePattern, type JsonSchema, repairSchema } from '../../common/json-schema.ts';
import { boundedMatcher, type Matcher } from '../../common/patterns.ts';
import { createQueue } from '../../common/queue.ts';
import { shortHash } from '../short-hash.ts';

const MAX_PROBLEMS = 8;
const MAX_CACHED = 1000;
/** Compiling takes about a millisecond for each 500 characters. */
const MAX_SCHEMA_CHARS = 250_000;
const MAX_CHECK_MS = 200;
/** The keywords with which a check can take more than linear time. */
const COSTLY = /"(\$\w*[rR]ef|uniqueItems|format|pattern\w*)":/;

function regExp(source: string): Matcher {
  return boundedMatcher(compilePattern(source) ?? new RegExp(source, 'u'));
}
regExp.code = 'compilePattern';

// Servers write loose schemas, so unknown keywords and formats pass. Nothing here coerces or fills in a value.
const OPTIONS: Options = {
  strict: false,
  allErrors: true,
  ownProperties: true,
  logger: false,
  validateSchema: false,
  meta: false,
  inlineRefs: false,
  code: { regExp, optimize: false },
};

export interface Checked {
  errors: ErrorObject[];
  /** The errors, in words that a person or a model can act on. */
  problem?: string;
  /** The parts of the schema that could not be read, and so were not applied. */
  unchecked?: string[];
}

interface Validator {
  errorsIn(value: unknown): ErrorObject[];
  unchecked?: string[];
}

const checks = createQueue();
const validators = new Map<string, Promise<Validator>>();

export async function checkValue(schema: JsonSchema, value: unknown): Promise<Checked> {
  try {
    const { errorsIn, unchecked } = await validatorFor(schema);
    // One at a time, or the calls of one reply would add their times up to one stall.
    const errors = await checks.run('', async () => {
      await yieldIfBusy();
      return errorsIn(value);
    });
    return {
      errors,
      problem: [...new Set(errors.slice(0, 1000).map(explain))].slice(0, MAX_PROBLEMS).join('; ') || undefined,
      unchecked,
    };
  } catch (error) {
    if (error instanceof TimeLimitError) return { errors: [], problem: `a value ${error.message}` };
    // A reference that leads only to itself, for one.
    return { errors: [], unchecked: ['the whole schema'] };
  }
}

/** What is wrong with `args`, if anything. */
export const checkArguments = async (schema: JsonSchema, args: unknown): Promise<string | undefined> =>
  (await checkValue(schema, args)).problem;

function validatorFor(schema: JsonSchema): Promise<Validator> {
  if (validators.size >= MAX_CACHED) validators.clear();
  const key = shortHash(schema);
  const validator = validators.get(key) ?? compile(schema);
  validators.set(key, validator);
  return validator;
}

/** Each schema gets its own instance, so that an `$id` from one server means nothing to another. */
async function compile(schema: JsonSchema): Promise<Validator> {
  const json = JSON.stringify(schema);
  if (json.length > MAX_SCHEMA_CHARS)
    return { errorsIn: () => [], unchecked: [`the whole schema, which is over ${MAX_SCHEMA_CHARS} characters`] };
  const bounded = (validate: ValidateFunction) => (value: unknown) => {
    const check = () => (validate(value) ? [] : (validate.errors ?? []));
    const refusal = `takes over ${MAX_CHECK_MS} ms to check against its schema`;
    return COSTLY.test(json) ? withTimeLimit(MAX_CHECK_MS, refusal, check) : check();
  };

  const [{ Ajv }, { Ajv2020 }, formats] = await Promise.all([
    import('ajv'),
    import('ajv/dist/2020.js'),
    import('ajv-formats/dist/formats.js'),
  ]);
  const options = { ...OPTIONS, formats: formats.fullFormats };
  // 2020-12 is MCP's default, but many servers write draft-07 without saying so.
  for (const Draft of /draft-0\d/.test(String(schema.$schema)) ? [Ajv] : [Ajv2020, Ajv]) {
    try {
      // An `$async` validator returns a promise, which would read as a pass.
      return { errorsIn: bounded(new Draft(options).compile({ ...schema, $async: false })) };
    } catch {}
  }
  const { schema: repaired, dropped } = repairSchema(schema);
  return {
    errorsIn: bounded(new Ajv2020(options).compile(repaired)),
    unchecked: dropped.length > 0 ? dropped : undefined,
  };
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
