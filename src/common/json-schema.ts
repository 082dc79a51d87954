// Servers write schemas by hand, in every draft. This reads what can be read of one as valid JSON Schema 2020-12.
import { isMapping, mapValues } from './json.ts';

export type JsonSchema = Record<string, unknown>;

export interface RepairedSchema {
  /** Takes every value that the original was meant to take. Its references all point into its own `$defs`. */
  schema: JsonSchema;
  /** The keywords that could not be read, each with its place. */
  dropped: string[];
}

const MAX_DEPTH = 64;
const TYPES = ['string', 'number', 'integer', 'boolean', 'array', 'object', 'null'];

const isText = (value: unknown): value is string => typeof value === 'string';
const isNumber = (value: unknown) => typeof value === 'number';
const isCount = (value: unknown) => Number.isInteger(value) && (value as number) >= 0;
const isFlag = (value: unknown) => typeof value === 'boolean';
const isNames = (value: unknown): value is string[] => Array.isArray(value) && value.every(isText);

const each = <T>(keywords: string, value: T) => keywords.split(' ').map((keyword): [string, T] => [keyword, value]);

/** Keywords that constrain a value, and hold no schema. */
const CONSTRAINTS = new Map<string, (value: unknown) => boolean>([
  ...each('minimum maximum exclusiveMinimum exclusiveMaximum', isNumber),
  ...each('minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties', isCount),
  ...each('dependencies $dynamicRef $recursiveRef', () => false),
  ['multipleOf', (value) => isNumber(value) && value > 0],
  ['uniqueItems', isFlag],
  ['format', isText],
  ['pattern', (value) => isText(value) && compilePattern(value) !== undefined],
  ['enum', (value) => Array.isArray(value) && value.length > 0],
  ['dependentRequired', (value) => isMapping(value) && Object.values(value).every(isNames)],
]);

/** Keywords that constrain nothing, so that nothing is lost with them. */
const ANNOTATIONS = new Map<string, (value: unknown) => boolean>([
  ...each('title description $comment contentEncoding contentMediaType', isText),
  ...each('readOnly writeOnly deprecated', isFlag),
  ...each('$defs definitions $id id $anchor $dynamicAnchor $recursiveAnchor $async $schema $vocabulary', () => false),
  ...each('nullable additionalItems contentSchema', () => false),
  ['examples', Array.isArray],
]);

const HOLD_ONE = 'items contains additionalProperties propertyNames unevaluatedItems unevaluatedProperties'.split(' ');
const HOLD_A_CONDITION = ['not', 'if', 'then', 'else'];
const HOLD_A_LIST = ['allOf', 'anyOf', 'oneOf', 'prefixItems'];
const HOLD_A_MAP = ['properties', 'patternProperties', 'dependentSchemas', '$defs'];

/** Syntax of other engines, such as `\Z` and `[[:alpha:]]`, which outside Unicode mode would match as plain letters. */
const FOREIGN_SYNTAX = /\\[^\W\d_bBcdDfknrsStuvwWx]|\[:\w+:\]/;

/** Drafts before 2019 allow escapes, such as `\:`, that Unicode mode does not. */
export function compilePattern(source: string): RegExp | undefined {
  for (const flags of FOREIGN_SYNTAX.test(source.replaceAll('\\\\', '')) ? ['u'] : ['u', '']) {
    try {
      return new RegExp(source, flags);
    } catch {}
  }
  return undefined;
}

/** A copy of a repaired schema with `change` applied to each schema directly inside it. */
export function mapSubschemas(schema: JsonSchema, change: (inner: JsonSchema) => JsonSchema): JsonSchema {
  const apply = (inner: unknown) => (isMapping(inner) ? change(inner) : inner);
  const entries = Object.entries(schema).map(([keyword, value]) => {
    if (HOLD_ONE.includes(keyword) || HOLD_A_CONDITION.includes(keyword)) return [keyword, apply(value)];
    if (HOLD_A_LIST.includes(keyword)) return [keyword, (value as unknown[]).map(apply)];
    return [keyword, HOLD_A_MAP.includes(keyword) ? mapValues(value as JsonSchema, apply) : value];
  });
  return Object.fromEntries(entries);
}

/** What a reference in a repaired schema points to. */
export const definitionOf = (root: JsonSchema, ref: unknown): JsonSchema =>
  (root.$defs as Record<string, JsonSchema>)[String(ref).slice('#/$defs/'.length)] as JsonSchema;

/** `guessType` may name the type that an unknown name stands for. */
export function repairSchema(root: JsonSchema, guessType?: (name: string) => string | undefined): RepairedSchema {
  const exact = repair(root, guessType, false);
  // A part that now takes more would make `not`, `if` and `oneOf` take less.
  return exact.dropped.length === 0 ? exact : repair(root, guessType, true);
}

function repair(root: JsonSchema, guessType: Parameters<typeof repairSchema>[1], loosen: boolean): RepairedSchema {
  const dropped = new Set<string>();
  const names = new Map<unknown, string>();
  const taken = new Set<string>();

  function reference(ref: unknown): string | undefined {
    const target = resolvePointer(root, ref);
    if (!isMapping(target)) return undefined;
    if (!names.has(target)) {
      const last = String(ref).split('/').at(-1)?.replace(/\W/g, '_') ?? '';
      const name = taken.has(last) || !/^[a-z]/i.test(last) ? `_${names.size}` : last;
      names.set(target, name);
      taken.add(name);
    }
    return `#/$defs/${names.get(target)}`;
  }

  function typeOf(written: unknown): unknown {
    const types = [written].flat().map((name) => (TYPES.includes(name as string) ? name : guessType?.(String(name))));
    if (types.length === 0 || types.includes(undefined)) return undefined;
    return Array.isArray(written) ? [...new Set(types)] : types[0];
  }

  function node(written: unknown, path: string, depth: number): JsonSchema {
    if (isFlag(written)) return written ? {} : { not: {} };
    if (!isMapping(written) || depth > MAX_DEPTH) {
      dropped.add(path || 'the schema');
      return {};
    }
    const inner = (value: unknown, place: string) => node(value, place, depth + 1);
    const entries = Object.entries(inDraft2020(written)).flatMap(([keyword, value]): [string, unknown][] => {
      if (value === null && keyword !== 'const' && keyword !== 'default') return [];
      if (ANNOTATIONS.has(keyword)) return ANNOTATIONS.get(keyword)?.(value) ? [[keyword, value]] : [];
      const place = path ? `${path}.${keyword}` : keyword;
      const kept = keywordValue(keyword, value, place, inner);
      if (kept === undefined) dropped.add(place);
      return kept === undefined ? [] : [[loosen && keyword === 'oneOf' ? 'anyOf' : keyword, kept]];
    });
    return Object.fromEntries(entries);
  }

  function keywordValue(
    keyword: string,
    value: unknown,
    place: string,
    inner: (value: unknown, place: string) => JsonSchema,
  ): unknown {
    if (CONSTRAINTS.has(keyword)) return CONSTRAINTS.get(keyword)?.(value) ? value : undefined;
    if (keyword === '$ref') return reference(value);
    if (keyword === 'type') return typeOf(value);
    if (keyword === 'required') return isNames(value) ? [...new Set(value)] : undefined;
    if (HOLD_A_CONDITION.includes(keyword)) return loosen ? undefined : inner(value, place);
    if (HOLD_ONE.includes(keyword)) return isFlag(value) && keyword !== 'items' ? value : inner(value, place);
    if (HOLD_A_LIST.includes(keyword)) {
      if (!Array.isArray(value) || value.length === 0) return undefined;
      return value.map((item, index) => inner(item, `${place}.${index}`));
    }
    if (!HOLD_A_MAP.includes(keyword)) return value;
    if (!isMapping(value)) return undefined;
    if (keyword === 'patternProperties' && !Object.keys(value).every(compilePattern)) return undefined;
    return mapValues(value, (item, key) => inner(item, `${place}.${key}`));
  }

  const schema = node(root, '', 0);
  // Each definition may add more to `names`, which this loop then reaches.
  const definitions: [string, JsonSchema][] = [];
  for (const [target, name] of names) definitions.push([name, node(target, `$defs.${name}`, 0)]);
  if (definitions.length > 0) schema.$defs = Object.fromEntries(definitions);
  return { schema, dropped: [...dropped] };
}

/** Respells the keywords of older drafts and of OpenAPI. */
function inDraft2020(written: JsonSchema): JsonSchema {
  const schema = { ...written };
  if (Array.isArray(schema.items)) {
    schema.prefixItems = schema.items.length > 0 ? schema.items : null;
    schema.items = schema.additionalItems ?? null;
  }
  for (const [exclusive, bound] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (isFlag(schema[exclusive])) schema[exclusive] = (schema[exclusive] ? schema[bound] : undefined) ?? null;
  }
  if (schema.nullable === true && schema.type) schema.type = [schema.type, 'null'].flat();
  // The names that an unreadable pattern stood for would count as additional.
  const patterns = isMapping(schema.patternProperties) ? Object.keys(schema.patternProperties) : [];
  if (!patterns.every(compilePattern) || !isMapping(schema.properties ?? {})) schema.additionalProperties = null;
  return schema;
}

function resolvePointer(root: JsonSchema, ref: unknown): unknown {
  if (!isText(ref) || !/^#(\/|$)/.test(ref)) return undefined;
  try {
    const keys = decodeURIComponent(ref).split('/').slice(1);
    return keys.reduce<unknown>((at, escaped) => {
      const key = escaped.replaceAll('~1', '/').replaceAll('~0', '~');
      return Object.hasOwn(at as object, key) ? (at as JsonSchema)[key] : undefined;
    }, root);
  } catch {
    return undefined;
  }
}
