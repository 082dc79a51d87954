// What a template can read at one place in a recipe, and what it gives if that is known already.
import { didYouMean, messageOf } from '../../config/errors.ts';
import { secretToCome } from '../secrets.ts';
import { mapStrings } from '../strings.ts';
import { type Read, readsIn } from '../template/reads.ts';
import { evaluate, namesIn, type TemplateContext } from '../template/render.ts';
import { mapping, type Shape, shapeAt, unreadable } from './shapes.ts';

export interface Scope {
  /** Every name that can be read here, but for `steps`. */
  names: Map<string, Shape>;
  /** Every step of the recipe, by id. One that cannot be read here says why. */
  steps: Map<string, Shape>;
  /** Those of `names` whose values are known. */
  known: TemplateContext;
  /** The ids of the steps whose results are secrets. A template sees only references to those, which are known. */
  secrets: string[];
}

export const withSteps = <T extends Scope>(scope: T, steps: [string, Shape][]): T => ({
  ...scope,
  steps: new Map([...scope.steps, ...steps]),
});

export function shapeOf(read: Read, { names, steps }: Scope): Shape {
  const root = names.get(read.name) ?? (read.name === 'steps' ? mapping(steps) : undefined);
  return root ? shapeAt(root, read) : unreadable(undefinedName(read.name, [...names.keys(), 'steps']));
}

export function undefinedName(name: string, known: string[]): string {
  const hyphenated = known.find((one) => one.startsWith(`${name}-`));
  if (hyphenated) return `${hyphenated} is read as a subtraction. Use _ in the name.`;
  const fix = didYouMean(name, known) || ' Declare it under parameters, or put the braces in {% raw %}…{% endraw %}.';
  return `"${name}" is undefined.${fix}`;
}

/** The reads that have no value here, each with why. A name that the template sets itself is not looked at. */
export function failingReads(template: string, scope: Scope, mustHold = false): (Read & { why: string })[] {
  const { bound } = namesIn(template);
  return readsIn(template, mustHold).flatMap((read) => {
    const shape = shapeOf(read, scope);
    return shape.kind === 'unreadable' && !bound.has(read.name) ? { ...read, why: shape.why } : [];
  });
}

/**
 * Renders a template ahead of its step, with `run`. Gives nothing if the outcome depends on what is not known yet,
 * which for a step's result is found by noting whether the rendering asked for it.
 */
export function tryAhead<T>(
  template: string,
  { names, steps, known, secrets }: Scope,
  run: (template: string, context: TemplateContext) => T,
): { value: T } | { error: string } | undefined {
  if ([...namesIn(template).read].some((name) => names.has(name) && !Object.hasOwn(known, name))) return undefined;
  let needsResult = false;
  const get = () => {
    needsResult = true;
  };
  const results = {};
  const secret = (from: string) => Object.defineProperties(secretToCome({ from }), { ok: { get }, status: { get } });
  for (const [id, { kind }] of steps)
    if (kind !== 'unreadable')
      Object.defineProperty(results, id, { enumerable: true, get: secrets.includes(id) ? () => secret(id) : get });
  try {
    const value = run(template, { steps: results, ...known });
    return needsResult ? undefined : { value };
  } catch (error) {
    return needsResult ? undefined : { error: messageOf(error) };
  }
}

/** `data` with its templates filled in, if all of them can be. */
export function valueAhead(data: unknown, scope: Scope): { value: unknown } | undefined {
  let isKnown = true;
  const value = mapStrings(data, (text) => {
    const tried = isKnown && (/\{[{%#]/.test(text) ? tryAhead(text, scope, evaluate) : { value: text });
    if (tried && 'value' in tried) return tried.value;
    isKnown = false;
    return undefined;
  });
  return isKnown ? { value } : undefined;
}
