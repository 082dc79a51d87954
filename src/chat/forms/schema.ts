import { findInexactNumber, inexactProblem, isInexactNumber, isMapping } from '../../common/json.ts';
import { messageOf } from '../../config/errors.ts';
import { MASK, type Secrets } from '../../config/secrets.ts';
import { checkArguments } from '../../extensions/index.ts';
import type { Args } from '../../session/events.ts';
import { showJson } from '../cards/text.ts';
import type { Answers, Field } from '../port.ts';

const MAX_FIELDS = 20;
const WHOLE = 'json';

interface Property {
  type?: unknown;
  title?: string;
  description?: string;
  format?: string;
  default?: unknown;
  enum?: unknown[];
  oneOf?: { const?: unknown }[];
}

/** A field, and how to read what is typed in it. `key` is WHOLE where the one field is the whole object. */
interface FieldBinding {
  field: Field;
  parse(text: string): unknown;
}

/** A form for an object under a JSON Schema: a field for each simple property, and JSON for the rest. */
export interface SchemaForm {
  fields: Field[];
  read(answers: Answers): Promise<{ values: Args } | { errors: Record<string, string> }>;
}

/** `current` is what the form starts with. Without it, the schema's defaults are. */
export function schemaForm(schema: Args, current: Args | undefined, secrets: Secrets): SchemaForm {
  const properties = (isMapping(schema.properties) ? schema.properties : {}) as Record<string, Property>;
  const names = Object.keys(properties);
  const before =
    current ??
    Object.fromEntries(
      names.flatMap((key) => (properties[key]?.default === undefined ? [] : [[key, properties[key].default]])),
    );
  const required = Array.isArray(schema.required) ? schema.required : [];
  const keys = [...new Set([...names, ...Object.keys(before)])];
  const isFlat =
    names.length > 0 &&
    keys.length <= MAX_FIELDS &&
    keys.every((key) => /^[a-z][\w.-]{0,60}$/i.test(secrets.mask(key)));
  const shown = secrets.maskData(before);
  const bindings = isFlat
    ? keys.map((key) => bindingFor(key, properties[key] ?? {}, required.includes(key), shown[key]))
    : [bindingFor(WHOLE, { title: 'JSON' }, true, shown)];

  async function read(answers: Answers) {
    let values: Args = { ...before };
    const errors: Record<string, string> = {};
    const changed = bindings.filter(({ field }) => `${answers[field.key] ?? ''}`.trim() !== (field.value ?? '').trim());
    for (const { field, parse } of changed) {
      const text = answers[field.key];
      try {
        const value =
          typeof text === 'string' ? unmask(parse(text), isFlat ? before[field.key] : before, secrets) : undefined;
        if (!isFlat && !isMapping(value)) throw new Error('This must be one JSON object.');
        if (!isFlat) values = value as Args;
        else if (value === undefined) delete values[field.key];
        else values[field.key] = value;
      } catch (error) {
        errors[field.key] = messageOf(error);
      }
    }
    if (Object.keys(errors).length > 0) return { errors };
    const problem = await checkArguments(schema, values);
    if (!problem) return { values };
    const suspects = [...changed, ...bindings].map(({ field }) => field.key);
    return {
      errors: { [suspects.find((key) => problem.split(/[^\w-]/).includes(key)) ?? (suspects[0] as string)]: problem },
    };
  }

  return { fields: bindings.map(({ field }) => field), read };
}

function bindingFor(key: string, property: Property, required: boolean, value: unknown): FieldBinding {
  const base = { key, label: property.title ?? key, hint: property.description, required };
  const binding = (kind: Field['kind'], parse: FieldBinding['parse'], more?: Partial<Field>): FieldBinding => ({
    field: { ...base, kind, value: value === undefined ? undefined : String(value), ...more },
    parse,
  });
  // A list, because a checkbox cannot tell "false" from "not given".
  const choices =
    property.type === 'boolean' ? [true, false] : (property.enum ?? property.oneOf?.map((one) => one.const));
  if (
    choices?.length &&
    choices.every((choice) => ['string', 'number', 'boolean'].includes(typeof choice) && `${choice}`.trim())
  ) {
    return binding('select', (text) => choices.find((choice) => String(choice) === text) ?? text, {
      options: choices.map(String),
    });
  }
  if (property.type === 'number' || property.type === 'integer') return binding('number', parseNumber);
  if (property.type === 'string') {
    const isLong = /\n|.{100}/.test(`${value ?? ''}`);
    return binding(property.format === 'date' ? 'date' : isLong ? 'multiline' : 'text', String);
  }
  const hint = `As JSON. ${property.description ?? ''}`.trim();
  return binding('multiline', parseJson, { hint, value: value === undefined ? undefined : showJson(value) });
}

function parseNumber(text: string): number {
  const isHugeHex = /^\s*0[box]/i.test(text) && Number(text) > Number.MAX_SAFE_INTEGER;
  if (isHugeHex || isInexactNumber(text.trim())) throw new Error(inexactProblem(text.trim()));
  if (!Number.isFinite(Number(text))) throw new Error('This must be a number.');
  return Number(text);
}

function parseJson(text: string): unknown {
  const inexact = findInexactNumber(text);
  if (inexact) throw new Error(inexactProblem(inexact));
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`This is not JSON${/[“”]/.test(text) ? ': it has curly quotes' : ''}. ${messageOf(error)}`);
  }
}

/** Puts back each secret that the form showed masked and the person left alone. */
function unmask(typed: unknown, real: unknown, secrets: Secrets): unknown {
  const at = (key: string | number) => (real as Args | undefined)?.[key];
  if (Array.isArray(typed)) return typed.map((item, index) => unmask(item, at(index), secrets));
  if (isMapping(typed))
    return Object.fromEntries(Object.entries(typed).map(([key, item]) => [key, unmask(item, at(key), secrets)]));
  if (typeof typed !== 'string' || !typed.includes(MASK)) return typed;
  if (secrets.maskData(real) === typed) return real;
  const lines = typeof real === 'string' ? real.split('\n') : [];
  const restored = typed.split('\n').map((line) => {
    const candidates = new Set(line.includes(MASK) ? lines.filter((old) => secrets.mask(old) === line) : [line]);
    if (candidates.size === 1) return [...candidates][0];
    throw new Error(`${MASK} stands for a hidden value. Leave the line that holds it as it is, or replace it.`);
  });
  return restored.join('\n');
}
