// The JSON Schemas that editors use, which `npm run schemas` writes out. They describe what people may write, which
// is more than the zod schemas say: the loaders mend some of it first.

import { z } from 'zod';
import { IDS } from '../app/config.ts';
import { recipeExtension } from '../config/extension.ts';
import { settingsSchema } from '../config/schema.ts';
import { namedExtension, recipeSchema } from '../recipes/schema.ts';

type Schema = z.core.JSONSchema.JSONSchema;

/** By file name. */
export function jsonSchemas(): Record<string, Schema> {
  return { 'skein.schema.json': configSchema(), 'recipe.schema.json': recipeFileSchema() };
}

function configSchema(): Schema {
  const schema = convert(settingsSchema(IDS));
  const extension = (schema.properties?.extensions as Schema | undefined)?.additionalProperties as Schema;
  // An extension takes its name from its key.
  for (const type of extension.oneOf ?? []) type.required = type.required?.filter((key) => key !== 'name');
  return { title: 'skein.yaml', ...orBlank(loosen(schema)), patternProperties: { '^x-': {} } };
}

function recipeFileSchema(): Schema {
  const extensions = z.array(z.union([z.string(), namedExtension, recipeExtension])).optional();
  const { $schema, definitions, ...recipe } = loosen(convert(recipeSchema.extend({ extensions })));
  const inner = Object.entries((definitions ?? {}) as Record<string, Schema>).map(([name, one]) => [name, loosen(one)]);
  const $ref = '#/definitions/recipe';
  // goose's desktop app saves a recipe under this key.
  const wrapped: Schema = { type: 'object', required: ['recipe'], properties: { recipe: { $ref } } };
  return {
    title: 'A Skein recipe',
    $schema,
    anyOf: [{ $ref }, wrapped],
    definitions: { recipe, ...Object.fromEntries(inner) },
  };
}

function convert(schema: z.ZodType): Schema {
  return z.toJSONSchema(schema, {
    io: 'input',
    target: 'draft-7',
    override({ zodSchema, jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      const shorthand = shorthandFor(zodSchema, jsonSchema);
      if (!shorthand) return;
      const full = { ...jsonSchema };
      for (const key of Object.keys(jsonSchema)) delete jsonSchema[key];
      jsonSchema.anyOf = [full, shorthand];
    },
  }) as Schema;
}

/** zod cannot describe a `preprocess`, so each is tried on a word and on `true`, to see which it spells out. */
function shorthandFor({ _zod: { def } }: z.core.$ZodTypes, full: Schema): Schema | undefined {
  if (def.type !== 'pipe' || !(def.in instanceof z.core.$ZodTransform)) return undefined;
  const expand = (value: unknown) => z.parse(def.in, value);
  if (Array.isArray(expand('word'))) return full.items as Schema;
  if (typeof expand('word') === 'object') return { type: 'string' };
  return typeof expand(true) === 'object' ? { const: true } : undefined;
}

/** As in the YAML reader: a number or a boolean may stand for text, and a key with nothing after it is absent. */
function loosen(schema: Schema): Schema {
  const { type, properties, required = [], additionalProperties: values, items, anyOf, oneOf } = schema;
  const isFreeText = type === 'string' && !schema.enum && schema.const === undefined && !schema.pattern;
  const fields = Object.entries(properties ?? {}).map(([key, field]) => {
    const loose = loosen(field as Schema);
    return [key, required.includes(key) ? loose : orBlank(loose)];
  });
  return {
    ...schema,
    ...(isFreeText && { type: ['string', 'number', 'boolean'] }),
    ...(properties && { properties: Object.fromEntries(fields) }),
    ...(typeof values === 'object' && { additionalProperties: orBlank(loosen(values)) }),
    ...(items && { items: loosen(items as Schema) }),
    ...(anyOf && { anyOf: anyOf.map(loosen) }),
    ...(oneOf && { oneOf: oneOf.map(loosen) }),
  };
}

function orBlank(schema: Schema): Schema {
  const { type, anyOf, oneOf } = schema;
  if (anyOf) return { ...schema, anyOf: [...anyOf, { type: 'null' }] };
  if (oneOf) return { ...schema, oneOf: [...oneOf, { type: 'null' }] };
  if (schema.const !== undefined) return { enum: [schema.const, null] };
  if (!type) return schema;
  return { ...schema, type: [...[type].flat(), 'null'], ...(schema.enum && { enum: [...schema.enum, null] }) };
}
