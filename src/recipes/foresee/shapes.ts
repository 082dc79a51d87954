// What is known of the values that a step reads, before any step has run.

import { didYouMean } from '../../config/errors.ts';
import type { Read } from '../template/reads.ts';
import type { Parameter, Step, StepResult } from '../types.ts';

export type Shape =
  | {
      kind: 'anything' | 'text' | 'a number' | 'a date' | 'a time' | 'true or false' | 'empty' | 'headers';
      isSecret?: true;
    }
  | { kind: 'a list' | 'a mapping by item'; each: Shape }
  | { kind: 'a mapping'; fields: Map<string, Shape> }
  /** The name exists in the recipe, and has no value at this place. */
  | { kind: 'unreadable'; why: string };

export const ANYTHING: Shape = { kind: 'anything' };
export const TEXT: Shape = { kind: 'text' };

export const mapping = (fields: Iterable<[string, Shape]>): Shape => ({ kind: 'a mapping', fields: new Map(fields) });

export const unreadable = (why: string): Shape => ({ kind: 'unreadable', why });

export function shapeOfParameter({ input_type }: Pick<Parameter, 'input_type'>): Shape {
  if (input_type === 'secret') return { kind: 'text', isSecret: true };
  if (input_type === 'number') return { kind: 'a number' };
  if (input_type === 'boolean') return { kind: 'true or false' };
  if (input_type === 'datetime') return { kind: 'a time' };
  return input_type === 'date' ? { kind: 'a date' } : TEXT;
}

/** The result of one run of a step, which for a loop is one iteration. */
export function shapeOfResult(step: Step): Shape {
  const notLoop = unreadable(
    `"${step.id}" has only its own ok, text and data here. A loop has items, once it has ended.`,
  );
  return resultWith(dataOf(step), notLoop, notLoop);
}

function dataOf({ tool, ask, parameters, recipe, called }: Step): Shape {
  if (called) return mapping(Object.keys(called.outputs ?? {}).map((key) => [key, ANYTHING]));
  if (parameters)
    return mapping(parameters.map((one) => [one.key, one.input_type === 'secret' ? shapeOfParameter(one) : ANYTHING]));
  return tool || ask || recipe ? ANYTHING : { kind: 'empty' };
}

function resultWith(data: Shape, items: Shape, by_item: Shape): Shape {
  const fields: Record<keyof StepResult, Shape> = {
    ok: { kind: 'true or false' },
    text: TEXT,
    stdout: TEXT,
    stderr: TEXT,
    status: { kind: 'a number' },
    headers: { kind: 'headers' },
    data,
    items,
    by_item,
    failed: items.kind === 'unreadable' ? items : { kind: 'a list', each: ANYTHING },
  };
  return mapping(Object.entries(fields));
}

/** What these steps leave under `steps` once they have ended, by id. */
export function resultsOf(steps: Step[] = []): [string, Shape][] {
  return steps.flatMap((step): [string, Shape][] => {
    const inner = resultsOf(step.steps);
    if (step.for_each === undefined) return [...inner, [step.id, shapeOfResult(step)]];
    const each = step.steps ? mapping(inner) : shapeOfResult(step);
    const hidden = inner.map(([id]): [string, Shape] => [
      id,
      unreadable(`"${id}" is inside the loop "${step.id}". Read it as steps.${step.id}.items[0].${id}.`),
    ]);
    return [
      ...hidden,
      [step.id, resultWith({ kind: 'empty' }, { kind: 'a list', each }, { kind: 'a mapping by item', each })],
    ];
  });
}

/** The shape of what is read, given that of its name. */
export function shapeAt(root: Shape, { name, keys }: Read): Shape {
  let [shape, path] = [root, name];
  for (const key of keys) {
    shape = fieldOf(shape, key, path);
    path += typeof key === 'string' ? `.${key}` : `[${key ?? '…'}]`;
  }
  return shape;
}

function fieldOf(holder: Shape, key: Read['keys'][number], path: string): Shape {
  if (holder.kind === 'unreadable' || holder.kind === 'anything') return holder;
  if (holder.kind === 'a mapping by item') return holder.each;
  // A computed key may be a slice, too.
  if (key === undefined && holder.kind !== 'empty') return ANYTHING;
  if (holder.kind === 'a mapping') return holder.fields.get(`${key}`) ?? missingField(holder.fields, `${key}`, path);
  if (holder.kind === 'headers') {
    const name = `${key}`.toLowerCase();
    return name === key ? TEXT : unreadable(`headers are named in lower case. Write ${path}["${name}"].`);
  }
  const isSequence = ['a list', 'text', 'a date', 'a time'].includes(holder.kind);
  if (isSequence && key === 'length') return { kind: 'a number' };
  if (isSequence && /^\d+$/.test(`${key}`)) return 'each' in holder ? holder.each : TEXT;
  const fix = FIXES[holder.kind] ?? 'Remove that key.';
  return unreadable(`${path} is ${holder.kind}, so it has no "${key ?? '…'}". ${fix}`);
}

const FIXES: Partial<Record<Shape['kind'], string>> = {
  text: 'For JSON, read the step\'s data, or use "| fromjson".',
  'a list': 'Pick an item first, as with [0].',
  empty: 'Only a call or an ask has data. A loop has items.',
};

function missingField(fields: Map<string, Shape>, key: string, path: string): Shape {
  const known = [...fields.keys()];
  const hyphenated = known.find((one) => one.startsWith(`${key}-`));
  if (hyphenated) return unreadable(subtractionIn(path, hyphenated));
  const hint = didYouMean(key, known);
  if (path === 'steps')
    return unreadable(`there is no step "${key}".${hint || ' Give that id to the step that is meant.'}`);
  const readable = known.filter((one) => fields.get(one)?.kind !== 'unreadable');
  return unreadable(
    `${path} has no "${key}".${hint || (readable.length > 0 ? ` Use ${readable.join(', ')}.` : ' It has no fields.')}`,
  );
}

export const subtractionIn = (path: string, key: string): string =>
  `${path}.${key} is read as a subtraction. Write ${path}["${key}"], or use _ in the name.`;
