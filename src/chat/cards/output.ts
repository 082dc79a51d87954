import { isMapping } from '../../common/json.ts';
import { withoutColours } from '../../common/text.ts';
import type { Card, Line } from '../port.ts';
import { escapeHidden, INDENT } from './text.ts';

/** A recipe's final output, as an outline that a person can read. */
export const outputCard = (value: unknown): Card => ({
  lines: [[{ strong: 'Result' }], ...outline(value, (key) => key.replaceAll('_', ' '))],
});

const isSimple = (value: unknown) => typeof value !== 'object' || value === null || Object.keys(value).length === 0;
const valueToText = (value: unknown) =>
  typeof value === 'object' ? 'none' : escapeHidden(withoutColours(String(value)));

const MAX_INDENT = 8;

export function outline(value: unknown, nameOf = (key: string) => key, indent = ''): Line[] {
  if (isSimple(value)) return [[`${indent}${valueToText(value)}`]];
  const deeper = (indent + INDENT).slice(0, MAX_INDENT);
  const entries = Object.entries(value as object);
  return entries.flatMap(([key, inner], index): Line[] => {
    if (!isMapping(value))
      return isSimple(inner)
        ? [[`${indent}• ${valueToText(inner)}`]]
        : [[`${indent}${index + 1}.`], ...outline(inner, nameOf, deeper)];
    const label = [...(indent ? [indent] : []), { strong: nameOf(key) || '(no name)' }];
    if (typeof inner === 'string' && inner.trim().includes('\n'))
      return [label, { block: escapeHidden(withoutColours(inner).trimEnd()) }];
    return isSimple(inner) ? [[...label, `: ${valueToText(inner)}`]] : [label, ...outline(inner, nameOf, deeper)];
  });
}
