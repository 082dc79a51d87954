// The conditions that a rule can have. Each one's check and its wording stand together in `CONDITIONS`.
import type { Rule } from '../config/rules.ts';
import { ANYTHING_READ, type Source } from '../session/events.ts';
import type { CallFacts } from './facts.ts';
import { foldCase, glob, implies, type Match, match } from './match.ts';
import { doubtInWords, freezeInWords, sourcesInWords, whenInWords } from './words.ts';

/** Every field of a rule is a condition, except its name, its place, its tools and its effect. */
type ConditionName = Exclude<keyof Rule, 'name' | 'origin' | 'tool' | 'allow' | 'deny' | 'approve'>;

/** `Wanted` is the value that the condition has in skein.yaml. */
interface Condition<Wanted> {
  check(wanted: Wanted, facts: CallFacts, rule: Rule): Match;
  /** Whether `wide` is sure to hold for every call that `narrow` holds for. */
  covers(wide: Wanted, narrow: Wanted | undefined): boolean;
  /** A rule with this condition adds to what a call needs without it, and never lets a call through. */
  onlyTightens?: true;
  /** For people in chat, who have never seen skein.yaml. */
  onCard(wanted: Wanted): string;
  /** A sentence on what makes it hold for this call, where the call itself does not show that. */
  evidence?(wanted: Wanted, facts: CallFacts): string | undefined;
  /** For `skein policy list`. */
  inList(wanted: Wanted): string;
  /** For `skein policy explain`, after "it is for". */
  inExplanation(wanted: Wanted): string;
  /** Its part of the rule's label. Cards and the audit store that label, so this text must not change. */
  inLabel?(wanted: Wanted): string;
}

const anyOf = (wanted: string[], actual: string[] = []): Match =>
  wanted.some((one) => actual.includes(one)) ? 'yes' : 'no';

const includesAll = (wide: string[], narrow: string[] | undefined) =>
  narrow?.every((one) => wide.includes(one)) ?? false;

const CONDITIONS: { [Name in ConditionName]: Condition<NonNullable<Rule[Name]>> } = {
  when: {
    check: (when, { args }) => match(when, args),
    covers: (wide, narrow = {}) =>
      Object.keys(wide).every((key) => Object.hasOwn(narrow, key) && implies(narrow[key], wide[key])),
    onCard: whenInWords,
    evidence: (when, { args }) => doubtInWords(when, args),
    inList: (when) => `when ${JSON.stringify(when)}`,
    inExplanation: (when) => JSON.stringify(when),
    inLabel: (when) => `when ${JSON.stringify(when)}`,
  },
  recipes: {
    // An allowance ends with the recipe's run. A restriction also holds for the conversation after it.
    check: (names, { running, recipes }, { allow }) => anyOf(names, allow ? running : recipes),
    covers: includesAll,
    onCard: (names) => `under the recipe ${names.join(' or ')}`,
    inList: (names) => `under the recipe ${names.join(' or ')}`,
    inExplanation: (names) => `the recipes ${names.join(', ')}`,
  },
  requesters: {
    check: (people, { groups }) => anyOf(people, groups),
    covers: includesAll,
    onCard: (people) => `for ${people.join(' or ')}`,
    inList: (people) => `for ${people.join(' or ')}`,
    inExplanation: (people) => people.join(', '),
  },
  channels: {
    check: (channels, { channel }) => anyOf(channels, [channel]),
    covers: includesAll,
    onCard: () => 'in this channel',
    inList: (channels) => `in ${channels.join(' or ')}`,
    inExplanation: (channels) => `the channels ${channels.join(', ')}`,
  },
  during: {
    check: (names, { freezes }) => anyOf(names, freezes),
    covers: includesAll,
    onlyTightens: true,
    onCard: () => 'during a freeze',
    evidence(names, { freezes = [], periods }) {
      const on = freezes.filter((name) => names.includes(name));
      return on.map((name) => freezeInWords(name, periods)).join(' ') || undefined;
    },
    inList: (names) => `during ${names.join(' or ')}`,
    inExplanation: (names) => `during ${names.join(', ')}`,
    inLabel: (names) => `during ${names.join(', ')}`,
  },
  after: {
    check: (patterns, { sources }) => (sourcesNamed(patterns, sources).length > 0 ? 'yes' : 'no'),
    covers: includesAll,
    onlyTightens: true,
    onCard: () => 'because of what was read',
    evidence: (patterns, { sources }) => sourcesInWords(sourcesNamed(patterns, sources)),
    inList: (patterns) => `after ${patterns.join(' or ')}`,
    inExplanation: (patterns) => `after ${patterns.join(', ')}`,
    inLabel: (patterns) => `after ${patterns.join(', ')}`,
  },
  except_in: {
    check: (names, { stepOf }) => (stepOf !== undefined && names.includes(stepOf) ? 'no' : 'yes'),
    covers: (wide, narrow = []) => includesAll(narrow, wide),
    onCard: (names) => `outside the recipe ${names.join(' or ')}`,
    evidence: (names) => `Only the recipe ${names.join(' or ')} may do this, in its own steps and with no edit.`,
    inList: (names) => `outside the steps of ${names.join(' and ')}`,
    inExplanation: (names) => `calls outside the steps of ${names.join(', ')}`,
    inLabel: (names) => `except in ${names.join(', ')}`,
  },
};

const filledIn = new WeakMap<Rule, NonNullable<ReturnType<typeof conditionOf>>[]>();

/** The conditions that a rule has, in the order of the table, each with the rule's value filled in. */
export function conditionsOf(rule: Rule) {
  const known = filledIn.get(rule);
  if (known) return known;
  const conditions = (Object.keys(CONDITIONS) as ConditionName[]).flatMap((name) => conditionOf(rule, name) ?? []);
  filledIn.set(rule, conditions);
  return conditions;
}

function conditionOf<Name extends ConditionName>(rule: Rule, name: Name) {
  const condition: Condition<NonNullable<Rule[Name]>> = CONDITIONS[name];
  const wanted = rule[name];
  if (wanted === undefined) return undefined;
  return {
    name,
    onlyTightens: Boolean(condition.onlyTightens),
    check: (facts: CallFacts) => condition.check(wanted, facts, rule),
    covers: (narrow: Rule) => condition.covers(wanted, narrow[name] ?? undefined),
    onCard: () => condition.onCard(wanted),
    evidence: (facts: CallFacts) => condition.evidence?.(wanted, facts),
    inList: () => condition.inList(wanted),
    inExplanation: () => condition.inExplanation(wanted),
    inLabel: () => condition.inLabel?.(wanted),
  };
}

/** Whether a rule holds for a call. Doubt counts against the call, so only a rule that allows needs to be sure. */
export function holdsFor(rule: Rule, facts: CallFacts): boolean {
  if (!namesTool(rule, facts.tool) || whyNeverAllows(rule)) return false;
  const matches = conditionsOf(rule).map(({ check }) => check(facts));
  return matches.every((one) => (rule.allow ? one === 'yes' : one !== 'no'));
}

/** The rules as they hold for whatever is no recipe's own step. */
export const withoutExceptions = (rules: Rule[]): Rule[] => rules.map((rule) => ({ ...rule, except_in: undefined }));

export const onlyTightens = (rule: Rule): boolean => conditionsOf(rule).some((one) => one.onlyTightens);

/** Why an `allow` rule has no effect, if one of its conditions can only tighten. */
export function whyNeverAllows(rule: Rule): string | undefined {
  const condition = rule.allow && conditionsOf(rule).find((one) => one.onlyTightens);
  return condition && `"${condition.name}" only adds requirements, so it cannot allow a call`;
}

/** Whether the rule's `tool` covers this tool. */
export function namesTool(rule: Rule, tool: string): boolean {
  const comparable = (name: string) => (rule.allow ? name : foldCase(name));
  return rule.tool.some((pattern) => pattern === tool || glob(comparable(pattern), comparable(tool)));
}

/** Those of `sources` that an `after` condition names. */
export const sourcesNamed = (after: string[] = [], sources: Source[] = []): Source[] =>
  sources.filter(({ name }) => name === ANYTHING_READ || namesTool({ tool: after }, name));

export const liftsNothing = (name: string) =>
  `"${name}" lies in a folder with define_tools: false, so its name makes no call easier. Move it to a folder of yours.`;
