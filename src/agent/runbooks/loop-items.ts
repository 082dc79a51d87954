// A stored item has text in place of a number such as 1.30, so that people see its spelling. Templates get the number back.

import { mapWrittenNumbers, parseJsonAsWritten, stringifyAsWritten } from '../../common/written-numbers.ts';
import type { BlockState } from '../../session/agents.ts';

type StoredItems = Pick<BlockState, 'items' | 'itemsAsJson'>;

export const shownItem = (item: unknown): unknown => mapWrittenNumbers(item, String);

export function storedItems(given: unknown[]): StoredItems {
  const items = given.map(shownItem);
  const differing = given
    .map((item, index) => [index, stringifyAsWritten(item)] as const)
    .filter(([index, json]) => json !== JSON.stringify(items[index]));
  return { items, ...(differing.length > 0 && { itemsAsJson: Object.fromEntries(differing) }) };
}

export function itemOf({ items, itemsAsJson }: StoredItems, index: number): unknown {
  const json = itemsAsJson?.[index];
  return json === undefined ? items[index] : parseJsonAsWritten(json);
}

export const itemsIn = (block: StoredItems): unknown[] => block.items.map((_, index) => itemOf(block, index));
