import type { AccessLimit, ApprovalRule, Rule } from '../config/rules.ts';
import type { Settings } from '../config/schema.ts';
import type { Args, Requirement, Source, ToolTraits } from '../session/events.ts';
import { foldCase, glob, match } from './match.ts';
import { conditionsInWords, doubtInWords, sourcesInWords } from './words.ts';

export type Policy = Pick<Settings, 'mode' | 'rules' | 'default_approve' | 'extensions' | 'access'>;

export interface CallFacts extends Omit<ToolTraits, 'readOnly'> {
  /** The full resolved name. */
  tool: string;
  extension: string;
  args: Args;
  channel: string;
  /** The recipes whose session this is: a subagent's own, and its parent's. */
  recipes: string[];
  /** Those of them whose run this is, as opposed to the conversation after it. */
  running: string[];
  /** Set when no person asked for the run. `by` then stands in for the requester. */
  unattended?: { by?: string[]; byOperator: boolean };
  /** Those of `relevantGroups` that the requester is in. */
  groups: string[];
  /** The requester allowed this tool for the thread. */
  granted: boolean;
  /** The freezes that hold for this call. */
  freezes?: string[];
  /** What the session has taken in. */
  sources?: Source[];
}

/** `name` is that of the rule that decided. */
export type Verdict =
  | { kind: 'allow'; why: string; name?: string }
  | { kind: 'deny'; why: string; name?: string; reason: string; frozen?: boolean }
  /** `freezes` are those that would tighten the verdict. */
  | { kind: 'ask'; needs: Requirement[]; byMode: boolean; freezes?: string[] };

/** Allow, ask or deny. The order of the rules never matters. */
export function decide(policy: Policy, facts: CallFacts): Verdict {
  const extension = policy.extensions[facts.extension];
  const closed = limitsOn(policy, facts).find(
    ({ limit }) => !isWithinLimit(facts.unattended?.byOperator ? { channels: limit?.channels } : limit, facts),
  );
  if (closed)
    return { kind: 'deny', why: closed.source, reason: `${closed.what} is not open to this person in this channel.` };

  const fitting = policy.rules
    .map((rule, index) => ({ ...rule, source: describeRule(rule, index) }))
    .filter((rule) => fits(rule, facts));
  const rules = fitting.filter(({ during }) => overlaps(during, facts.freezes ?? []));
  const denials = rules.filter(({ deny }) => deny);
  const denial = denials.find(({ during }) => during) ?? denials[0];
  if (denial) {
    const frozen = denial.during && { frozen: true };
    return { kind: 'deny', why: denial.source, name: denial.name, reason: refusalOf(denial, facts), ...frozen };
  }
  const freezes = fitting.flatMap(({ allow, during = [] }) => (allow ? [] : during));
  const ask = (needs: Requirement[], byMode: boolean) => askVerdict(needs, byMode, facts, freezes);
  if (policy.mode === 'chat') return { kind: 'deny', why: 'mode chat', reason: 'Tools are off in chat mode.' };
  const requirements: Requirement[] = rules.flatMap((rule) =>
    rule.approve ? { ...toRequirement(rule.approve, rule.source, whyItAsks(rule, facts)), name: rule.name } : [],
  );
  const defaultApproval = extension?.default_approve ?? policy.default_approve;
  const { alwaysAsks } = facts;
  if (requirements.length === 0 && alwaysAsks && hasAll(alwaysAsks.when, facts.args))
    requirements.push(toRequirement(defaultApproval, alwaysAsks.action, `${alwaysAsks.action} always needs approval.`));
  if (requirements.length > 0) return ask(withoutLoosening(policy, facts, requirements), false);
  if (rules[0]) return { kind: 'allow', why: rules[0].source, name: rules[0].name };

  const source = `mode ${policy.mode}`;
  if (policy.mode === 'auto') return { kind: 'allow', why: source };
  if (facts.threadOnly) return { kind: 'allow', why: `${source}: it reaches nothing outside the thread` };
  if (policy.mode === 'smart_approve' && isTrustedReadOnly(policy, facts.extension, isHarmless(facts, facts.args))) {
    return { kind: 'allow', why: `${source}: read-only, or confined to the sandbox` };
  }
  const words = policy.mode === 'approve' ? 'every call needs approval here.' : 'this tool may make changes.';
  const requirement = toRequirement(defaultApproval, source, words);
  if (facts.granted && !requirement.by && !requirement.reason) return { kind: 'allow', why: 'allowed for this thread' };
  return ask([requirement], true);
}

/** A rule takes the place of `default_approve`. One with `after` must not, or reading a page would lower the bar. */
function withoutLoosening(policy: Policy, facts: CallFacts, requirements: Requirement[]): Requirement[] {
  if (!facts.sources?.length) return requirements;
  const unread = decide(policy, { ...facts, sources: [], unattended: undefined });
  const lost = (unread.kind === 'ask' ? unread.needs : []).filter(
    ({ source, by, reason, expiresMs }) =>
      (by || reason || expiresMs || facts.unattended) && !requirements.some((one) => one.source === source),
  );
  return [...requirements, ...lost];
}

export const isHarmless = ({ harmless, harmlessWhen }: Omit<ToolTraits, 'readOnly'>, args: Args): boolean =>
  harmless || Boolean(harmlessWhen && hasAll(harmlessWhen, args));

const hasAll = (wanted: Args, args: Args) => Object.entries(wanted).every(([key, value]) => args[key] === value);

function askVerdict(
  requirements: Requirement[],
  byMode: boolean,
  { unattended }: CallFacts,
  freezes: string[],
): Verdict {
  const verdict = { kind: 'ask', byMode, ...(freezes.length > 0 && { freezes }) } as const;
  if (!unattended) return { ...verdict, needs: requirements };
  const withoutApprovers = !unattended.by && requirements.find(({ by }) => !by);
  if (!withoutApprovers)
    return {
      ...verdict,
      needs: requirements.map((requirement) => ({ ...requirement, by: requirement.by ?? unattended.by })),
    };
  return {
    kind: 'deny',
    why: withoutApprovers.source,
    reason: 'It needs approval, and this unattended run has no "by" group to ask.',
  };
}

/** Each message acts with its author's rights, so a recipe's limits hold for whoever goes on in its thread. */
function limitsOn({ extensions, access }: Policy, { extension, recipes }: Pick<CallFacts, 'extension' | 'recipes'>) {
  return [
    {
      what: `The extension ${extension}`,
      source: `extensions.${extension}.access`,
      limit: extensions[extension]?.access,
    },
    ...recipes.map((name) => ({
      what: `The recipe ${name}`,
      source: `access.recipes.${name}`,
      limit: access.recipes[name],
    })),
  ];
}

/** An extension's word that a tool only reads, unless the operator distrusts it. */
export const isTrustedReadOnly = (policy: Policy, extension: string, readOnly: boolean): boolean =>
  readOnly && (policy.extensions[extension]?.trust_read_only ?? true);

/** The groups whose members `decide` treats differently for this tool. */
export function relevantGroups(policy: Policy, facts: Pick<CallFacts, 'tool' | 'extension' | 'recipes'>): string[] {
  const fromRules = policy.rules.filter((rule) => namesTool(rule, facts.tool)).flatMap((rule) => rule.requesters ?? []);
  return [...new Set([...fromRules, ...limitsOn(policy, facts).flatMap(({ limit }) => limit?.allow ?? [])])];
}

export function isWithinLimit(
  limit: AccessLimit | undefined,
  { channel, groups }: Pick<CallFacts, 'channel' | 'groups'>,
): boolean {
  return overlaps(limit?.allow, groups) && overlaps(limit?.channels, [channel]);
}

const overlaps = (wanted: string[] | undefined, actual: string[]) =>
  wanted?.some((one) => actual.includes(one)) ?? true;

/** Whether the rule's `tool` covers this tool. */
export function namesTool(rule: Rule, tool: string): boolean {
  const comparable = (name: string) => (rule.allow ? name : foldCase(name));
  return rule.tool.some((pattern) => glob(comparable(pattern), comparable(tool)));
}

/** Whether all of a rule's conditions hold, but for `during`. */
function fits(rule: Rule, facts: CallFacts): boolean {
  if (rule.after && sourcesNamed(rule, facts.sources).length === 0) return false;
  if (!namesTool(rule, facts.tool) || !overlaps(rule.recipes, rule.allow ? facts.running : facts.recipes)) return false;
  if (!isWithinLimit({ allow: rule.requesters, channels: rule.channels }, facts)) return false;
  const matched = match(rule.when ?? {}, facts.args);
  return rule.allow ? matched === 'yes' : matched !== 'no';
}

function describeRule({ tool, when, during, after }: Rule, index: number): string {
  const conditions = [
    when && `when ${JSON.stringify(when)}`,
    during && `during ${during.join(', ')}`,
    after && `after ${after.join(', ')}`,
  ];
  return [`rule ${index + 1}: ${tool.join(', ')}`, ...conditions].filter(Boolean).join(' ');
}

function refusalOf(rule: Rule, facts: CallFacts): string {
  const { name, deny } = rule;
  const forbids = name
    ? `The rule "${name}" forbids it.`
    : `A rule forbids it${rule.when ? ` ${conditionsInWords(rule)}` : ''}.`;
  const said = deny === true ? forbids : `${deny}${name ? ` (rule "${name}")` : ''}`;
  return [said, ...circumstances(rule, facts)].filter(Boolean).join(' ');
}

/** The freezes that are on and the sources that were read, of those that a rule names, and any doubt. */
function circumstances(rule: Rule, { args, freezes = [], sources }: CallFacts) {
  const on = freezes.filter((name) => rule.during?.includes(name));
  return [
    on.length > 0 && `The freeze ${on.join(' and ')} is on.`,
    sourcesInWords(sourcesNamed(rule, sources)),
    doubtInWords(rule, args),
  ];
}

export const sourcesNamed = ({ after = [] }: Rule, sources: Source[] = []): Source[] =>
  sources.filter(({ name }) => namesTool({ tool: after }, name));

const whyItAsks = (rule: Rule, facts: CallFacts) =>
  [rule.name ? `the rule "${rule.name}".` : `a rule asks ${conditionsInWords(rule)}.`, ...circumstances(rule, facts)]
    .filter(Boolean)
    .join(' ');

function toRequirement(rule: ApprovalRule, source: string, words: string): Requirement {
  const { by, count, requester, expires, break_glass, reason } = rule;
  return { source, words, by, count, requester, expiresMs: expires, breakGlass: break_glass, reason };
}
