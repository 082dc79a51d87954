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

/** A heading for the tool, then a line for each rule with conditions, and one for all other calls. `file` is the included one that has the tool. */
export function summariseTool(policy: Policy, tool: KnownTool, preview?: string, file?: string): string[] {
  const writes = !tool.threadOnly && !isTrustedReadOnly(policy, tool.extension, tool.readOnly);
  const describe = (label: string, met?: Rule) => {
    const verdict = decideGiven(policy, tool, met);
    const risk = writes && riskOf(verdict);
    return `  ${risk ? '!' : ' '} ${label}: ${describeVerdict(verdict)}${risk ? ` [${risk}]` : ''}`;
  };
  const conditional = policy.rules.filter((rule) => canHold(rule, tool.name) && headingOf(rule));
  const asks = writes && [undefined, ...conditional].some((rule) => decideGiven(policy, tool, rule).kind === 'ask');
  const limit = describeLimit(policy.extensions[tool.extension]?.access);
  return [
    `${tool.name} (${writes ? 'writes' : 'read-only'}${limit && `, only ${limit}`}${file ? `, from ${file}` : ''})`,
    ...conditional.map((rule) => describe(headingOf(rule), rule)),
    describe(conditional.length > 0 ? 'otherwise' : 'always'),
    ...(asks ? [`    ${preview ? `preview: ${preview}` : 'no preview: approvers see only the arguments'}`] : []),
    ...(isOpenToInjection(policy, tool)
      ? ["    open world: it runs unasked, also after it has brought in strangers' text"]
      : []),
  ];
}

/** Its server says that it reaches the open world, some call to it runs unasked, and no rule guards it against its own results. */
export function isOpenToInjection(policy: Policy, tool: KnownTool): boolean {
  const rules = policy.rules.filter((rule) => namesTool(rule, tool.name));
  const forModel = { ...policy, rules: withoutExceptions(policy.rules) };
  const runsUnasked = () =>
    [undefined, ...withoutExceptions(rules)].some((rule) => decideGiven(forModel, tool, rule).kind === 'allow');
  return Boolean(tool.openWorld) && !rules.some((rule) => sourcesNamed(rule.after, [tool]).length > 0) && runsUnasked();
}

export const describeLimit = ({ allow, channels }: AccessLimit = {}): string =>
  [allow && `for ${allow.join(' or ')}`, channels && `in ${channels.join(' or ')}`].filter(Boolean).join(' ');

const canHold = (rule: Rule, tool: string) => namesTool(rule, tool) && !whyNeverAllows(rule);

const headingOf = (rule: Rule): string =>
  conditionsOf(rule)
    .map(({ inList }) => inList())
    .join(' ');

/** The verdict for someone with access, on a call that meets the conditions of `met` and of no other rule. */
function decideGiven(policy: Policy, { name, extension, harmless, threadOnly }: KnownTool, met?: Rule): Verdict {
  const rules = policy.rules.flatMap((rule, index): MatchedRule[] => {
    if (!canHold(rule, name) || !['', met && headingOf(met)].includes(headingOf(rule))) return [];
    // The line's heading has the conditions, so the verdict need not repeat them.
    const bare = { name: rule.name, tool: rule.tool, allow: rule.allow, deny: rule.deny, approve: rule.approve };
    return [{ ...bare, source: labelOf({ ...bare, origin: rule.origin }, index), onlyTightens: onlyTightens(rule) }];
  });
  const { allow: groups = [], channels: [channel = ''] = [] } = policy.extensions[extension]?.access ?? {};
  const call = { tool: name, extension, harmless, threadOnly, args: {} };
  return decideByRules(policy, { ...call, channel, groups, recipes: [], running: [], granted: false }, rules);
}

function riskOf(verdict: Verdict): string | undefined {
  if (verdict.kind === 'allow') return 'runs unasked';
  if (verdict.kind === 'deny') return undefined;
  const needOthers = verdict.needs.filter(({ count, requester }) => count > 1 || !requester);
  if (needOthers.some(({ breakGlass }) => !breakGlass)) return undefined;
  if (needOthers.length > 0) return 'a requester who may break the glass can approve alone';
  return `${verdict.needs.some(({ by }) => by) ? 'a requester who is an approver' : 'the requester'} can approve alone`;
}
