// What people call a step and a loop's items. A numbered id or an unfilled template tells them nothing.

import { clipAtWord } from '../common/text.ts';
import type { StepOutline } from './events.ts';

const MAX_LISTED_ITEMS = 3;

/** It is masked only later, so it is cut between words. */
export function itemLabel(item: unknown): string {
  if (typeof item !== 'object' || !item) return clipAtWord(`${item}`, 60);
  const parts = Object.values(item);
  if (!Array.isArray(item)) return clipAtWord(parts.slice(0, 10).map(itemLabel).join(' '), 60);
  if (parts.length > MAX_LISTED_ITEMS) return `${itemLabel(parts[0])} and ${parts.length - 1} more`;
  return clipAtWord(parts.map(itemLabel).join(', '), 60);
}

/** For the items of nested loops, outermost first. A list that the next loop goes through is left out. */
export function itemLabels(items: unknown[]): string[] {
  return items.flatMap((item, depth) => {
    if (depth === items.length - 1 || typeof item !== 'object' || !item) return itemLabel(item);
    const inner = JSON.stringify(items[depth + 1]);
    const holdsInner = (value: unknown) => Array.isArray(value) && value.some((one) => JSON.stringify(one) === inner);
    if (Array.isArray(item)) return holdsInner(item) ? [] : itemLabel(item);
    return itemLabel(Object.fromEntries(Object.entries(item).filter(([, value]) => !holdsInner(value)))) || [];
  });
}

export const withItems = (name: string, items: string[]): string =>
  items.length > 0 ? `${name} (${items.join(', ')})` : name;

export interface Surroundings {
  /** The list that the step stands in. */
  siblings: StepOutline[];
  /** The ids of the blocks around it. */
  outerIds: string[];
  /** Its recipe's values, and the items of the loops around it. */
  values: Record<string, unknown>;
}

/** A template that only names values, with those put in. Any other is known only once its step has begun. */
export function filled(template: string | undefined, values: Surroundings['values']): string | undefined {
  const named = /\{\{ ?(\w+) ?\}\}/g;
  const isKnown = (key: string) => Object.hasOwn(values, key) && values[key] !== undefined;
  const rest = template?.replace(named, (whole, key) => (isKnown(key) ? '' : whole));
  if (rest === undefined || /\{[{%#]/.test(rest)) return undefined;
  return clipAtWord(`${template}`.replace(named, (_, key) => itemLabel(values[key])).trim(), 200) || undefined;
}

/** Its title, its own id, or else what it does. */
export function stepName(step: StepOutline, { siblings, outerIds, values }: Surroundings): string {
  const isNumbered = (id: string) =>
    /^(step|finally)\d+$/.test(id) || outerIds.some((outer) => id !== outer && id.replace(/_\d+$/, '') === outer);
  const given = (one: StepOutline) => filled(one.title, values) ?? (isNumbered(one.id) ? undefined : one.id);
  const own = given(step);
  if (own) return own;
  const name = whatItDoes(step, values);
  const alike = siblings.filter((one) => !given(one) && whatItDoes(one, values) === name);
  return alike.length > 1 ? `${name} #${alike.findIndex(({ id }) => id === step.id) + 1}` : name;
}

function whatItDoes(step: StepOutline, values: Surroundings['values']): string {
  switch (step.kind) {
    case 'wait':
      return `wait ${filled(step.wait, values) ?? ''}`.trim();
    case 'ask':
      return filled(step.ask, values) ?? 'question';
    case 'notify':
      return 'note';
    case 'check':
      return 'check';
    case 'block':
      return step.for_each !== undefined ? `each ${step.as ?? 'item'}` : step.at ? 'timed steps' : 'steps';
    default:
      return step.tool ?? step.recipe ?? step.id;
  }
}
