// Puts what `decide` says into words. Nothing here decides anything.
import { formatDuration } from '../config/duration.ts';
import type { Rule } from '../config/rules.ts';
import type { Requirement } from '../session/events.ts';
import { conditionsOf, holdsFor, liftsNothing, whyNeverAllows } from './conditions.ts';
import { decide, type Policy, type Verdict } from './decide.ts';
import type { CallFacts } from './facts.ts';

export function describeVerdict(verdict: Verdict): string {
  if (verdict.kind === 'allow') return `allow (${verdict.why})`;
  if (verdict.kind === 'deny') return `deny: ${verdict.reason} (${verdict.why})`;
  return `ask ${verdict.needs.map(describeRequirement).join(', and ')}`;
}

function describeRequirement({
  by,
  count,
  requester,
  expiresMs,
  breakGlass,
  source,
  name,
  reason,
  escalate = [],
}: Requirement): string {
  const terms = [
    by ? `${count} of ${by.join(' or ')}` : 'the requester',
    !requester && 'not the requester',
    reason && 'with a reason',
    expiresMs && `within ${formatDuration(expiresMs)}`,
    breakGlass && `or ${breakGlass.join(' or ')} alone by breaking the glass`,
    ...escalate.map(
      (step) =>
        `after ${formatDuration(step.afterMs)} ${'to' in step ? `telling ${step.to.join(' and ')}` : `calling ${step.tool}`}`,
    ),
  ];
  return `${terms.filter(Boolean).join(', ')} (${name ? `"${name}", ` : ''}${source})`;
}

/** One way that something unknown may be. */
export interface Assumption {
  label: string;
  facts: Partial<CallFacts>;
}

/** The decision or, where it turns on something unknown, one for each case. Each of `unknowns` lists its guesses. */
export function describeCases(policy: Policy, facts: CallFacts, unknowns: Assumption[][]): string[] {
  const outcomes = (known: CallFacts, [assumptions, ...rest]: Assumption[][]): { given: string[]; text: string }[] => {
    if (!assumptions) return [{ given: [], text: describeVerdict(decide(policy, known)) }];
    const branches = assumptions.map((assumption) => outcomes({ ...known, ...assumption.facts }, rest));
    if (new Set(branches.map((branch) => JSON.stringify(branch))).size === 1) return branches[0] ?? [];
    return assumptions.flatMap(({ label }, index) =>
      (branches[index] ?? []).map(({ given, text }) => ({ given: [label, ...given], text })),
    );
  };
  return outcomes(facts, unknowns).map(
    ({ given, text }) => `${given.length > 0 ? `If ${given.join(' and ')}` : 'Decision'}: ${text}`,
  );
}

/** Whether a rule that names the tool matches this call, and why not. The requester may be in `unsureGroups` too. */
export function describeMatch(rule: Rule, facts: CallFacts, unsureGroups: string[]): string {
  const noEffect = whyNeverAllows(rule);
  if (noEffect) return `has no effect: ${noEffect}`;
  const restricted = rule.allow && rule.recipes?.find((name) => facts.restricted?.includes(name));
  if (restricted) return `has no effect here: ${liftsNothing(restricted)}`;
  const asMember = { ...facts, groups: [...facts.groups, ...unsureGroups] };
  const conditions = conditionsOf(rule);
  const unmet = conditions.find(({ check }) => check(asMember) === 'no');
  if (unmet) return `does not match: it is for ${unmet.inExplanation()}`;

  const doubt = 'an argument is missing, inexact or chained';
  const isUnsure = conditions.some(({ check }) => check(asMember) === 'unsure');
  if (isUnsure && rule.allow) return `does not match: ${doubt}`;
  const proviso = holdsFor(rule, facts) ? '' : ` if the user is in ${rule.requesters?.join(' or ')}`;
  return `matches${proviso}${isUnsure ? `: ${doubt}, and doubt counts against the call` : ''}`;
}
