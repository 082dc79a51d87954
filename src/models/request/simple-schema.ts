// Gemini takes a small part of JSON Schema: no references, a type on every node, and only text in an `enum`.
import { mapValues } from '../../common/json.ts';
import { definitionOf, type JsonSchema } from '../../common/json-schema.ts';

// Well below the point at which the provider's package gives up on a whole request.
const MAX_NODES = 1500;
const MAX_CHARS = 36_000;

/** Deep levels are given up first, until the schema fits. */
const DEPTHS = [12, 5, 3, 1];

const ANY_VALUE = ['string', 'number', 'boolean', 'object'];

/** Takes a portable schema. Returns nothing if even its top level is too large. */
export function simpleSchema(root: JsonSchema): JsonSchema | undefined {
  for (const maxDepth of DEPTHS) {
    const walk = { root, nodesLeft: MAX_NODES };
    const schema = simplify(walk, root, maxDepth, []);
    if (walk.nodesLeft >= 0 && JSON.stringify(schema).length <= MAX_CHARS) return schema;
  }
  return undefined;
}

interface Walk {
  root: JsonSchema;
  nodesLeft: number;
}

/** `within` lists the references that are being followed, so that a recursive one ends. */
function simplify(walk: Walk, schema: JsonSchema, depthLeft: number, within: unknown[]): JsonSchema {
  if (--walk.nodesLeft < 0) return {};
  const { $ref, allOf, anyOf, oneOf, ...own } = schema;
  if ($ref) {
    const { $ref: _, ...beside } = schema;
    const target = definitionOf(walk.root, $ref);
    if (within.includes($ref))
      return simplify(walk, { type: typesOf(target), description: own.description }, 0, within);
    return simplify(walk, merge(target, beside), depthLeft, [...within, $ref]);
  }
  if (Array.isArray(allOf)) {
    const [first, ...others] = allOf as JsonSchema[];
    const rest = { ...own, anyOf, oneOf, allOf: others.length > 0 ? others : undefined };
    return simplify(walk, merge(first ?? {}, rest), depthLeft, within);
  }
  const choices = (anyOf ?? oneOf) as JsonSchema[] | undefined;
  const forms = choices
    ? choices.flatMap((choice) => formsOf(simplify(walk, merge(choice, own), depthLeft, within)))
    : typesOf(own).map((type) => ofOneType(walk, own, type, depthLeft, within));
  return oneOfForms(forms);
}

function merge(base: JsonSchema, over: JsonSchema): JsonSchema {
  const merged = { ...base, ...Object.fromEntries(Object.entries(over).filter(([, value]) => value !== undefined)) };
  if (base.properties && over.properties) merged.properties = { ...over.properties, ...base.properties };
  if (base.required && over.required) merged.required = [...new Set([base.required, over.required].flat())];
  return merged;
}

const valuesOf = (schema: JsonSchema) => ('const' in schema ? [schema.const] : schema.enum) as unknown[] | undefined;

function typesOf(schema: JsonSchema): string[] {
  if (schema.type) return [schema.type].flat() as string[];
  if (schema.properties) return ['object'];
  if (schema.items || schema.prefixItems) return ['array'];
  const typeOf = (value: unknown) => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);
  return [...new Set(valuesOf(schema)?.map(typeOf) ?? ANY_VALUE)];
}

function ofOneType(walk: Walk, schema: JsonSchema, type: string, depthLeft: number, within: unknown[]): JsonSchema {
  const inner = (one: JsonSchema) => simplify(walk, one, depthLeft - 1, within);
  const values = valuesOf(schema)?.filter((value) => value !== null);
  const isEnum = type === 'string' && values?.length && values.every((value) => value && typeof value === 'string');
  const notes = [schema.description, values && !isEnum && `One of ${JSON.stringify(values)}.`].filter(Boolean);
  const form: JsonSchema = { type, ...(notes.length > 0 && { description: notes.join(' ') }) };
  if (isEnum) form.enum = values;
  if (type === 'string' && schema.format === 'date-time') form.format = schema.format;
  if (type === 'array') {
    const items = (schema.prefixItems ? { anyOf: schema.prefixItems } : (schema.items ?? {})) as JsonSchema;
    form.items = inner(depthLeft > 0 ? items : {});
  }
  if (type === 'object' && depthLeft > 0 && schema.properties) {
    const properties = mapValues(schema.properties as Record<string, JsonSchema>, inner);
    const required = ((schema.required ?? []) as string[]).filter((name) => Object.hasOwn(properties, name));
    Object.assign(form, { properties }, required.length > 0 && { required });
  }
  return form;
}

const formsOf = (schema: JsonSchema): JsonSchema[] =>
  (schema.anyOf as JsonSchema[] | undefined) ?? [schema.type].flat().map((type) => ({ ...schema, type }));

/** Vertex allows nothing beside an `anyOf`, and null is no type of its own. */
function oneOfForms(forms: JsonSchema[]): JsonSchema {
  const others = forms.filter(({ type }) => type !== 'null');
  const [first = { ...forms[0], type: 'string' }] = others;
  if (others.length > 1) return { anyOf: others };
  return others.length < forms.length ? { ...first, type: [first.type, 'null'] } : first;
}
