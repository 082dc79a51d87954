import { isMapping, isTooDeep, MAX_DEPTH } from '../../common/json.ts';
import { type JsonSchema, repairSchema } from '../../common/json-schema.ts';
import { messageOf } from '../../config/errors.ts';
import type { Secrets } from '../../config/secrets/index.ts';
import { checkValue } from '../../extensions/index.ts';
import type { Args } from '../../session/events.ts';
import type { Answers, Field } from '../port.ts';
import { inWords, pathOf } from './errors.ts';
import { type Control, controlFor, simplified } from './property.ts';
import { unmask } from './unmask.ts';

const MAX_FIELDS = 20;
/** The key of the one field, where that is the whole object. */
const WHOLE = 'json';

/** A form for an object under a JSON Schema: a field for each simple property, and JSON for the rest. */
export interface SchemaForm {
  fields: Field[];
  /** `timeZone` is that of whoever answers. */
  read(answers: Answers, timeZone?: string): Promise<{ values: Args } | { errors: Record<string, string> }>;
}

/** `current` is what the form starts with. Without it the schema's defaults are, and a field that is cleared gets its own. */
export function schemaForm(schema: Args, current: Args | undefined, secrets: Secrets): SchemaForm {
  const root = repairSchema(schema).schema;
  const written = new Map(Object.entries((root.properties ?? {}) as Record<string, JsonSchema>));
  const propertyOf = (key: string) => simplified(root, written.get(key));
  const presets = [...written.keys()].map((key) => [key, propertyOf(key).default]).filter(([, value]) => value != null);
  const defaults: Args = current ? {} : Object.fromEntries(presets);
  const before = current ?? defaults;
  const required = (root.required ?? []) as string[];
  const keys = [...new Set([...written.keys(), ...Object.keys(before)])];
  const isFlat =
    written.size > 0 &&
    keys.length <= MAX_FIELDS &&
    keys.every((key) => /^(?!__proto__$)[a-z_][\w.-]{0,60}$/i.test(secrets.maskKnown(key)));
  const valueIn = (values: Args, key: string) => (Object.hasOwn(values, key) ? values[key] : undefined);
  const takesNull = (key: string) => JSON.stringify(written.get(key) ?? {}).includes('"null"');

  function bind(key: string): { field: Field; parse: Control['parse'] } {
    const property = propertyOf(key);
    const { parse, isJson, ...control } = controlFor(root, property, valueIn(before, key), secrets);
    const hint = [
      isJson && 'As JSON.',
      property.description,
      Object.hasOwn(defaults, key) && control.kind !== 'multiselect' && 'Left empty, it keeps its default.',
    ];
    // A form must be able to give back what it began with, and that may be empty.
    const mayBeEmpty = takesNull(key) || (Object.hasOwn(before, key) && !control.value?.trim());
    const about = { key, label: `${property.title ?? key}`, hint: hint.filter(Boolean).join(' ') || undefined };
    return { field: { ...about, ...control, required: required.includes(key) && !mayBeEmpty }, parse };
  }

  function bindWhole() {
    const { parse, kind, value } = controlFor(root, { type: 'object' }, before, secrets);
    return { field: { key: WHOLE, label: 'JSON', hint: 'As JSON.', required: true, kind, value }, parse };
  }

  const bindings = isFlat ? keys.map(bind) : [bindWhole()];
  const fields: Field[] = bindings.map(({ field }) => field);

  async function read(answers: Answers, timeZone?: string) {
    let values: Args = { ...before };
    const errors = new Map<string, string>();
    for (const { field, parse } of bindings) {
      const { key } = field;
      const text = `${valueIn(answers, key) ?? ''}`;
      if (isUntouched(field, text)) continue;
      try {
        const value = text.trim()
          ? unmask(parse(text, timeZone), isFlat ? valueIn(before, key) : before, secrets)
          : field.kind === 'multiselect' && !current
            ? []
            : valueIn(defaults, key);
        if (isTooDeep(value, MAX_DEPTH - 1)) throw new Error(`This is nested over ${MAX_DEPTH} levels deep.`);
        if (!isFlat && !isMapping(value)) throw new Error('This must be one JSON object.');
        if (!isFlat) values = { ...defaults, ...(value as Args) };
        else if (value !== undefined) values[key] = value;
        else if (required.includes(key) && takesNull(key)) values[key] = null;
        else delete values[key];
      } catch (error) {
        errors.set(key, messageOf(error));
      }
    }
    const { errors: findings, problem } = await checkValue(schema, values);
    for (const finding of findings) {
      const path = pathOf(finding);
      const own = isFlat ? fields.find(({ key }) => key === path[0]) : undefined;
      const name = [own?.label ?? path[0] ?? 'This', ...path.slice(1)].join('.');
      const { key } = own ?? (fields[0] as Field);
      if (!errors.has(key)) errors.set(key, `${name} ${inWords(finding)}.`);
    }
    if (problem && errors.size === 0) errors.set((fields[0] as Field).key, problem);
    return errors.size > 0 ? { errors: Object.fromEntries(errors) } : { values };
  }

  return { fields, read };
}

/** Platforms trim text, change its line ends, and give options in their own order. */
function isUntouched({ kind, value = '' }: Field, text: string): boolean {
  const linesOf = (one: string) => one.trim().split(/\r\n?|\n/);
  const comparable = (one: string) => (kind === 'multiselect' ? linesOf(one).sort() : linesOf(one)).join('\n');
  return comparable(value) === comparable(text);
}
