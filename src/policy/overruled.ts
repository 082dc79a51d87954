// Finds the rule that takes all effect from another, without holding each of a thousand rules against all the others.

import type { Rule } from '../config/rules.ts';
import { conditionsOf, namesTool } from './conditions.ts';
import { wordOf } from './match.ts';

/** Whether `wide` is sure to match every call that `narrow` does. */
export const covers = (wide: Rule, narrow: Rule): boolean =>
  narrow.tool.every((pattern) => namesTool(wide, pattern)) && conditionsOf(wide).every((one) => one.covers(narrow));

const strength = ({ deny, approve }: Rule) => (deny ? 2 : approve ? 1 : 0);

export const overrules = (other: Rule, rule: Rule): boolean => strength(other) > strength(rule) && covers(other, rule);

/** Gives a function that finds the index of the first rule that overrules a rule. */
export function overrulerAmong(rules: Rule[]): (rule: Rule) => number | undefined {
  // Most rules want one word for some argument, and cannot cover a rule that wants another word for it.
  const byWord = new Map<string, Map<string, number[]>>();
  const others: number[] = [];
  for (const [index, { when = {} }] of rules.entries()) {
    const key = Object.keys(when).find((one) => wordOf(when[one]));
    if (key === undefined) {
      others.push(index);
      continue;
    }
    const [word, words] = [wordOf(when[key]) as string, byWord.get(key) ?? new Map<string, number[]>()];
    byWord.set(key, words.set(word, [...(words.get(word) ?? []), index]));
  }

  return (rule) => {
    const alike = Object.entries(rule.when ?? {}).flatMap(([key, value]) => {
      const [word, words] = [wordOf(value), byWord.get(key)];
      return word ? (words?.get(word) ?? []) : [...(words?.values() ?? [])].flat();
    });
    return [...others, ...alike].sort((a, b) => a - b).find((index) => overrules(rules[index] as Rule, rule));
  };
}
