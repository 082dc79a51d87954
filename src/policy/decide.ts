import { type AccessLimit, type ApprovalRule, numberOfRule, type Rule } from '../config/rules.ts';
import type { Settings } from '../config/schema.ts';
import type { Args, Requirement, ToolTraits } from '../session/events.ts';
import { conditionsOf, holdsFor, namesTool, onlyTightens, withoutExceptions } from './conditions.ts';
import type { CallFacts } from './facts.ts';

export type Policy = Pick<Settings, 'mode' | 'rules' | 'default_approve' | 'extensions' | 'access'>;

/** `name` is that of the rule that decided. */
export type Verdict =
  | { kind: 'allow'; why: string; name?: string }
  | { kind: 'deny'; why: string; name?: string; reason: string; frozen?: boolean }
  /** `freezes` are those that would tighten the verdict. With `noEdit`, any edit of the call would be denied. */
  | { kind: 'ask'; needs: Requirement[]; byMode: boolean; freezes?: string[]; noEdit?: true };

/** A rule that holds for a call. `source` is its label. */
export type MatchedRule = Rule & { source: string; onlyTightens: boolean };

/** Allow, ask or deny. The order of the rules never matters. */
export function decide(policy: Policy, facts: CallFacts): Verdict {
  const { restricted = [] } = facts;
  const ofOperator = (names: string[]) => names.filter((name) => !restricted.includes(name));
  // The author of a restricted recipe chose its name, so that name makes no call easier.
  const unnamed = { ...facts, recipes: ofOperator(facts.recipes), running: ofOperator(facts.running) };
  const matched = policy.rules.flatMap((rule, index) => {
    if (!holdsFor(rule, rule.allow ? unnamed : facts)) return [];
    const isByName = restricted.length > 0 && !holdsFor(rule, unnamed);
    return { ...rule, source: labelOf(rule, index), onlyTightens: isByName || onlyTightens(rule) };
  });
  const verdict = decideByRules(policy, facts, matched);
  if (verdict.kind !== 'ask') return verdict;
  const freezes = policy.rules.flatMap((rule) =>
    rule.during && holdsFor(rule, { ...facts, freezes: rule.during }) ? rule.during : [],
  );
  // An edit can take a call out of a rule's `when`.
  const noEdit = withoutExceptions(policy.rules).some((rule) => rule.deny && !rule.when && holdsFor(rule, facts));
  return { ...verdict, ...(freezes.length > 0 && { freezes }), ...(noEdit && { noEdit }) };
}

/** The verdict on a call for which exactly these rules hold. */
export function decideByRules(policy: Policy, facts: CallFacts, rules: MatchedRule[]): Verdict {
  const closed = limitsOn(policy, facts).find(
    ({ limit }) => !isWithinLimit(facts.unattended?.byOperator ? { channels: limit?.channels } : limit, facts),
  );
  if (closed)
    return { kind: 'deny', why: closed.source, reason: `${closed.what} is not open to this person in this channel.` };

  const denials = rules.filter(({ deny }) => deny);
  const denial = denials.find(({ during }) => during) ?? denials[0];
  if (denial) {
    const frozen = denial.during && { frozen: true };
    return { kind: 'deny', why: denial.source, name: denial.name, reason: refusalOf(denial, facts), ...frozen };
  }
  if (policy.mode === 'chat') return { kind: 'deny', why: 'mode chat', reason: 'Tools are off in chat mode.' };
  const requirements: Requirement[] = rules.flatMap((rule) =>
    rule.approve ? { ...toRequirement(rule.approve, rule.source, whyItAsks(rule, facts)), name: rule.name } : [],
  );
  const defaultApproval = policy.extensions[facts.extension]?.default_approve ?? policy.default_approve;
  const { alwaysAsks } = facts;
  if (requirements.length === 0 && alwaysAsks && hasAll(alwaysAsks.when, facts.args))
    requirements.push(toRequirement(defaultApproval, alwaysAsks.action, `${alwaysAsks.action} always needs approval.`));
  if (requirements.length > 0)
    return ask([...requirements, ...standingRequirements(policy, facts, rules)], false, facts);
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
  return ask([requirement], true, facts);
}

/**
 * An `approve` rule takes the place of `default_approve`, but one that only tightens must not: starting a freeze or
 * reading a page would then lower the bar. This gives what the call would need without such rules.
 */
function standingRequirements(policy: Policy, facts: CallFacts, rules: MatchedRule[]): Requirement[] {
  const ordinary = rules.filter((rule) => !rule.onlyTightens);
  if (ordinary.length === rules.length || ordinary.some(({ approve }) => approve)) return [];
  const usual = decideByRules(policy, { ...facts, unattended: undefined }, ordinary);
  // The requester's bare confirmation is left out, since any approval is worth as much.
  return (usual.kind === 'ask' ? usual.needs : []).filter(
    ({ by, reason, expiresMs }) => by || reason || expiresMs || facts.unattended,
  );
}

export const isHarmless = ({ harmless, harmlessWhen }: Omit<ToolTraits, 'readOnly'>, args: Args): boolean =>
  harmless || Boolean(harmlessWhen && hasAll(harmlessWhen, args));

const hasAll = (wanted: Args, args: Args) => Object.entries(wanted).every(([key, value]) => args[key] === value);

function ask(requirements: Requirement[], byMode: boolean, { unattended }: CallFacts): Verdict {
  const verdict = { kind: 'ask', byMode } as const;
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

/** How the audit and `skein policy` name a rule. */
export const labelOf = (rule: Rule, index: number): string =>
  joined([
    `${numberOfRule(rule, index)}: ${rule.tool.join(', ')}`,
    ...conditionsOf(rule).map(({ inLabel }) => inLabel()),
  ]);

const joined = (parts: (string | undefined)[], between = ' ') => parts.filter(Boolean).join(between);

/** When a rule holds, such as `when environment is production`. */
function conditionsInWords(rule: Rule): string {
  const parts = conditionsOf(rule).map(({ onCard }) => onCard());
  return joined(parts, ', ') || 'for every call to this tool';
}

const withEvidence = (sentence: string, rule: Rule, facts: CallFacts) =>
  joined([sentence, ...conditionsOf(rule).map(({ evidence }) => evidence(facts))]);

function refusalOf(rule: Rule, facts: CallFacts): string {
  const { name, deny } = rule;
  const forbids = name
    ? `The rule "${name}" forbids it.`
    : `A rule forbids it${rule.when ? ` ${conditionsInWords(rule)}` : ''}.`;
  const said = deny === true ? forbids : `${deny}${name ? ` (rule "${name}")` : ''}`;
  return withEvidence(said, rule, facts);
}

const whyItAsks = (rule: Rule, facts: CallFacts) =>
  withEvidence(rule.name ? `the rule "${rule.name}".` : `a rule asks ${conditionsInWords(rule)}.`, rule, facts);

function toRequirement(rule: ApprovalRule, source: string, words: string): Requirement {
  const { by, count, requester, expires, break_glass, reason } = rule;
  // A step's people and its tool are kept apart, so that neither waits for the other or is lost with it.
  const escalate = rule.escalate?.flatMap(({ after: afterMs, to, tool, args }) => [
    ...(to ? [{ afterMs, to }] : []),
    ...(tool ? [{ afterMs, tool, ...(args && { args }) }] : []),
  ]);
  return { source, words, by, count, requester, expiresMs: expires, breakGlass: break_glass, reason, escalate };
}
