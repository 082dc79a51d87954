// What can become of a call to a tool, before anyone knows its arguments, channel or requester.
import type { AccessLimit, Rule } from '../config/rules.ts';
import type { KnownTool } from './catalog.ts';
import {
  conditionsOf,
  namesTool,
  onlyTightens,
  sourcesNamed,
  whyNeverAllows,
  withoutExceptions,
} from './conditions.ts';
import { decideByRules, isTrustedReadOnly, labelOf, type MatchedRule, type Policy, type Verdict } from './decide.ts';
import { describeVerdict } from './explain.ts';

type HeadedRule = MatchedRule & { heading: string };

/** A heading for the tool, then a line for each rule with conditions, and one for all other calls. `file` is the included one that has the tool. */
export function summariseTool(policy: Policy, tool: KnownTool, preview?: string, file?: string): string[] {
  const writes = !tool.threadOnly && !isTrustedReadOnly(policy, tool.extension, tool.readOnly);
  const rules = rulesFor(policy.rules, tool.name);
  const verdicts = verdictsOn(policy, tool, rules);
  const describe = (label: string, heading = '') => {
    const verdict = verdicts.get(heading) as Verdict;
    const risk = writes && riskOf(verdict);
    return `  ${risk ? '!' : ' '} ${label}: ${describeVerdict(verdict)}${risk ? ` [${risk}]` : ''}`;
  };
  const conditional = rules.filter(({ heading }) => heading);
  const asks = writes && [...verdicts.values()].some(({ kind }) => kind === 'ask');
  const limit = describeLimit(policy.extensions[tool.extension]?.access);
  return [
    `${tool.name} (${writes ? 'writes' : 'read-only'}${limit && `, only ${limit}`}${file ? `, from ${file}` : ''})`,
    ...conditional.map(({ heading }) => describe(heading, heading)),
    describe(conditional.length > 0 ? 'otherwise' : 'always'),
    ...(asks ? [`    ${preview ? `preview: ${preview}` : 'no preview: approvers see only the arguments'}`] : []),
    ...(isOpenToInjection(policy, tool)
      ? ["    open world: it runs unasked, also after it has brought in strangers' text"]
      : []),
  ];
}

/** Its server says that it reaches the open world, some call to it runs unasked, and no rule guards it against its own results. */
export function isOpenToInjection(policy: Policy, tool: KnownTool): boolean {
  if (!tool.openWorld) return false;
  const rules = withoutExceptions(policy.rules.filter((rule) => namesTool(rule, tool.name)));
  if (rules.some((rule) => sourcesNamed(rule.after, [tool]).length > 0)) return false;
  return [...verdictsOn(policy, tool, rulesFor(rules, tool.name)).values()].some(({ kind }) => kind === 'allow');
}

export const describeLimit = ({ allow, channels }: AccessLimit = {}): string =>
  [allow && `for ${allow.join(' or ')}`, channels && `in ${channels.join(' or ')}`].filter(Boolean).join(' ');

const canHold = (rule: Rule, tool: string) => namesTool(rule, tool) && !whyNeverAllows(rule);

const headingOf = (rule: Rule): string =>
  conditionsOf(rule)
    .map(({ inList }) => inList())
    .join(' ');

/** The rules that can hold for a tool, in their order, each with its conditions as a heading. */
const rulesFor = (rules: Rule[], tool: string): HeadedRule[] =>
  rules.flatMap((rule, index) => {
    if (!canHold(rule, tool)) return [];
    // The line's heading has the conditions, so the verdict need not repeat them.
    const bare = { name: rule.name, tool: rule.tool, allow: rule.allow, deny: rule.deny, approve: rule.approve };
    const source = labelOf({ ...bare, origin: rule.origin }, index);
    return { ...bare, source, onlyTightens: onlyTightens(rule), heading: headingOf(rule) };
  });

/** By heading, the verdict for someone with access, on a call that meets those conditions and no others. `''` is none. */
function verdictsOn(policy: Policy, { name, extension, harmless, threadOnly }: KnownTool, rules: HeadedRule[]) {
  const { allow: groups = [], channels: [channel = ''] = [] } = policy.extensions[extension]?.access ?? {};
  const call = { tool: name, extension, harmless, threadOnly, args: {} };
  const facts = { ...call, channel, groups, recipes: [], running: [], granted: false };
  const holding = new Map(['', ...rules.map(({ heading }) => heading)].map((one) => [one, [] as MatchedRule[]]));
  for (const rule of rules)
    for (const list of rule.heading ? [holding.get(rule.heading)] : holding.values()) list?.push(rule);
  return new Map([...holding].map(([heading, met]) => [heading, decideByRules(policy, facts, met)]));
}

function riskOf(verdict: Verdict): string | undefined {
  if (verdict.kind === 'allow') return 'runs unasked';
  if (verdict.kind === 'deny') return undefined;
  const needOthers = verdict.needs.filter(({ count, requester }) => count > 1 || !requester);
  if (needOthers.some(({ breakGlass }) => !breakGlass)) return undefined;
  if (needOthers.length > 0) return 'a requester who may break the glass can approve alone';
  return `${verdict.needs.some(({ by }) => by) ? 'a requester who is an approver' : 'the requester'} can approve alone`;
}
