import { isMapping } from '../../common/json.ts';
import type { Card, Line } from '../port.ts';

/** A recipe's final output, as an outline that a person can read. */
export const outputCard = (value: unknown): Card => ({ lines: [[{ strong: 'Result' }], ...outline(value, '')] });

const isSimple = (value: unknown) => typeof value !== 'object' || value === null || Object.keys(value).length === 0;
const valueToText = (value: unknown) => (typeof value === 'object' ? 'none' : String(value));

// Platforms drop ordinary spaces at the start of a line.
const INDENT = '\u2003';

function outline(value: unknown, indent: string): Line[] {
  if (isSimple(value)) return [[`${indent}${valueToText(value)}`]];
  const entries = Object.entries(value as object);
  return entries.flatMap(([key, inner], index): Line[] => {
    if (!isMapping(value))
      return isSimple(inner)
        ? [[`${indent}• ${valueToText(inner)}`]]
        : [[`${indent}${index + 1}.`], ...outline(inner, indent + INDENT)];
    const label = [...(indent ? [indent] : []), { strong: key.replaceAll('_', ' ') || '(no name)' }];
    return isSimple(inner) ? [[...label, `: ${valueToText(inner)}`]] : [label, ...outline(inner, indent + INDENT)];
  });
}
