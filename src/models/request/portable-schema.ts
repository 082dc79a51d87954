// A tool's schema in a form that OpenAI, Anthropic and their like all take. The gate still checks calls by the original.
import { mapValues } from '../../common/json.ts';
import {
  compilePattern,
  definitionOf,
  type JsonSchema,
  mapSubschemas,
  repairSchema,
} from '../../common/json-schema.ts';

type Properties = Record<string, JsonSchema>;

const TYPE_ALIASES: [RegExp, string][] = [
  [/^(u?int\d*|integer|long)$/i, 'integer'],
  [/^(float\d*|double|decimal|number)$/i, 'number'],
  [/^(str|string|text)$/i, 'string'],
  [/^bool(ean)?$/i, 'boolean'],
  [/^(list|array)$/i, 'array'],
  [/^(dict|map|object)$/i, 'object'],
];

const guessType = (name: string) => TYPE_ALIASES.find(([alias]) => alias.test(name))?.[1];

export function portableSchema(written: JsonSchema): JsonSchema {
  const { schema } = repairSchema(written, guessType);
  const { properties = {}, required = [], alternatives } = flatten(schema, schema, new Set());
  const { $ref, allOf, anyOf, oneOf, not, enum: _enum, const: _const, if: _if, then, else: _else, ...rest } = schema;
  const root: JsonSchema = { ...rest, type: 'object', properties };
  if (required.length > 0) root.required = required;
  if ($ref || allOf || anyOf || oneOf) delete root.additionalProperties;
  if (alternatives) root.description = [root.description, alternatives].filter(Boolean).join(' ');
  return withPortableParts(root);
}

interface FlatObject {
  properties: Properties;
  required: string[];
  /** What a choice between sets of arguments said, in words. */
  alternatives?: string;
}

/** Providers want one plain object at the top, so this joins all that a schema is made of or may be. */
function flatten(root: JsonSchema, schema: JsonSchema, seen: Set<JsonSchema>): FlatObject {
  if (seen.has(schema)) return { properties: {}, required: [] };
  seen.add(schema);
  const flattenAll = (list: unknown) => ((list ?? []) as JsonSchema[]).map((part) => flatten(root, part, seen));
  const own = { properties: schema.properties ?? {}, required: schema.required ?? [] } as FlatObject;
  const parts = [own, ...flattenAll(schema.$ref && [definitionOf(root, schema.$ref)]), ...flattenAll(schema.allOf)];
  const choices = [...flattenAll(schema.anyOf), ...flattenAll(schema.oneOf)];

  const inEveryChoice = choices[0]?.required.filter((name) => choices.every(({ required }) => required.includes(name)));
  const sets = new Set(choices.map(({ required }) => required.join(' and ')));
  const isRealChoice = sets.size > 1 && !sets.has('');
  return {
    properties: joinProperties([eitherOf(choices), ...parts.toReversed().map(({ properties }) => properties)]),
    required: [...new Set([...parts.flatMap(({ required }) => required), ...(inEveryChoice ?? [])])],
    alternatives: isRealChoice
      ? `Give ${[...sets].join(', or ')}.`
      : parts.find((part) => part.alternatives)?.alternatives,
  };
}

/** Where two describe an argument, the later one's keywords win. */
function joinProperties(all: Properties[]): Properties {
  const joined = new Map<string, JsonSchema>();
  for (const [name, schema] of all.flatMap(Object.entries)) joined.set(name, { ...joined.get(name), ...schema });
  return Object.fromEntries(joined);
}

function eitherOf(choices: FlatObject[]): Properties {
  const forms = new Map<string, Map<string, JsonSchema>>();
  for (const [name, schema] of choices.flatMap(({ properties }) => Object.entries(properties))) {
    forms.set(name, (forms.get(name) ?? new Map()).set(JSON.stringify(schema), schema));
  }
  return mapValues(Object.fromEntries(forms), (distinct) => {
    const anyOf = [...distinct.values()];
    return anyOf.length > 1 ? { anyOf } : (anyOf[0] as JsonSchema);
  });
}

function withPortableParts(given: JsonSchema): JsonSchema {
  const schema = mapSubschemas(given, withPortableParts);
  if ([schema.type].flat().includes('array')) schema.items ??= {};
  if (typeof schema.pattern === 'string' && !isPortablePattern(schema.pattern)) delete schema.pattern;
  if (!Object.keys(schema.patternProperties ?? {}).every(isPortablePattern)) {
    delete schema.patternProperties;
    delete schema.additionalProperties;
  }
  return schema;
}

/** Providers compile patterns with other engines, which lack look-around, named groups or Unicode classes. */
const isPortablePattern = (source: string) => compilePattern(source)?.unicode && !/\(\?[<=!]|\\[pPku]/.test(source);
