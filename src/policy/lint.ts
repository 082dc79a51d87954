// Finds rules that load, and yet do not do what they seem to.

import { escalationsIn } from '../config/approvals.ts';
import { didYouMean } from '../config/errors.ts';
import { type Groups, listedIds, toolGroupNamed, toolGroupsIn } from '../config/groups.ts';
import type { Config } from '../config/load.ts';
import type { ApprovalRule, Rule } from '../config/rules.ts';
import { fieldOfRule } from '../config/rules.ts';
import type { Path } from '../config/yaml.ts';
import { OUTSIDE } from '../session/events.ts';
import type { Catalog } from './catalog.ts';
import { liftsNothing, namesTool, whyNeverAllows } from './conditions.ts';
import { lintWhen, type Problem } from './lint-when.ts';
import { covers, overrulerAmong } from './overruled.ts';

type LintedConfig = Pick<
  Config,
  'rules' | 'groups' | 'default_approve' | 'extensions' | 'ids' | 'previews' | 'commands' | 'freezes'
>;

export function lint(config: LintedConfig, catalog: Catalog): Problem[] {
  const { rules, groups, default_approve, extensions } = config;
  const overrulerOf = overrulerAmong(rules);
  const lintRule = (rule: Rule): Problem[] => [
    ...emptyLists(rule),
    ...unknownTools(rule, catalog),
    ...unknownTools({ tool: rule.after?.filter((name) => name !== OUTSIDE) ?? [] }, catalog, 'after'),
    ...unknownRecipes(rule, catalog),
    ...idleAllowances(rule, catalog),
    ...under(['except_in'], idleExceptions(rule, rules, catalog)),
    ...under(
      ['when'],
      lintWhen(
        rule.when ?? {},
        catalog.tools.filter(({ name }) => namesTool(rule, name)),
      ),
    ),
    ...under(['requesters'], emptyGroups(rule.requesters, groups)),
    ...under(['approve'], lintApproval(rule.approve, config, rule.requesters)),
    ...ruleWithoutEffect(rule, rules, overrulerOf(rule)),
  ];
  return [
    ...rules.flatMap((rule, index) => under(['rules', index], lintRule(rule))),
    ...Object.keys(config.freezes)
      .filter((name) => !rules.some(({ during, allow }) => !allow && during?.includes(name)))
      .map((name): Problem => [['freezes', name], 'no rule holds "during" it, so it stops nothing.']),
    ...lintNamedTools(config, catalog),
    ...under(['default_approve'], lintApproval(default_approve, config)),
    ...Object.entries(extensions).flatMap(([key, extension]) =>
      under(['extensions', key, 'default_approve'], lintApproval(extension.default_approve, config)),
    ),
  ];
}

const under = (root: Path, problems: Problem[]): Problem[] =>
  problems.map(([path, text]) => [[...root, ...path], text]);

const emptyLists = (rule: Rule): Problem[] =>
  Object.entries(rule)
    .filter(([, value]) => Array.isArray(value) && value.length === 0)
    .map(([key]) => [[key], 'is empty, so the rule never applies.']);

function unknownTools(rule: Rule, { tools, hidden, unlisted }: Catalog, key = 'tool'): Problem[] {
  const known = [...tools.map(({ name }) => name), ...hidden];
  return rule.tool
    .filter((pattern) => !known.some((name) => namesTool({ ...rule, tool: [pattern] }, name)))
    .filter((pattern) => ![...unlisted.keys()].some((extension) => mayReach(pattern, extension)))
    .map((pattern) => {
      const full = known.find((name) => name.endsWith(`__${pattern}`));
      const fix = full ? ` Write its full name, "${full}".` : didYouMean(pattern, known);
      return [[key], `"${pattern}" matches no known tool.${fix}`];
    });
}

/** The tools that `previews`, `commands`, groups and escalations name. */
function lintNamedTools(config: LintedConfig, catalog: Catalog): Problem[] {
  const { previews, commands, extensions, groups, rules } = config;
  const unknown = (path: Path, tool: string) =>
    unknownTools({ tool: [tool] }, catalog).map(([, text]): Problem => [path, text]);
  function mustRead(path: Path, tool: string, what: string): Problem[] {
    const found = catalog.tools.find(({ name }) => name === tool);
    const writes = found && !(found.readOnly && extensions[found.extension]?.trust_read_only !== false);
    return writes ? [[path, `${tool} is not marked read-only, so this ${what} always fails.`]] : unknown(path, tool);
  }
  const ofPreviews = Object.entries(previews).flatMap(([of, { tool }]) => [
    ...unknown(['previews', of], of),
    ...mustRead(['previews', of, 'tool'], tool, 'preview'),
  ]);
  const ofGroups = toolGroupsIn(groups).flatMap(([name, { tool }]) =>
    mustRead(['groups', name, 'tool'], tool, 'look-up'),
  );
  const ofPages = escalationsIn(config).flatMap(({ path, step: { tool } }): Problem[] => {
    if (!tool) return [];
    const stops = rules.findIndex((rule) => !rule.allow && covers(rule, { tool: [tool] }));
    if (stops < 0) return unknown([...path, 'tool'], tool);
    return [
      [
        [...path, 'tool'],
        `is never called: ${fieldOfRule(rules, stops)} does not let it run unasked. Narrow that rule.`,
      ],
    ];
  });
  const toolCommands = Object.entries(commands).filter(
    ([, target]) => target.includes('__') && !catalog.recipes.includes(target),
  );
  return [
    ...ofPreviews,
    ...ofGroups,
    ...ofPages,
    ...toolCommands.flatMap(([name, tool]) => unknown(['commands', name], tool)),
  ];
}

/** Whether the pattern could fit a tool of this extension, whatever its tools are. */
function mayReach(pattern: string, extension: string): boolean {
  const [start = '', ...rest] = pattern.toLowerCase().split('*');
  const prefix = `${extension}__`;
  return start.startsWith(prefix) || (rest.length > 0 && prefix.startsWith(start));
}

const unknownRecipes = ({ recipes = [] }: Rule, catalog: Catalog): Problem[] =>
  recipes
    .filter((name) => !catalog.recipes.includes(name))
    .map((name) => [['recipes'], `there is no recipe "${name}".${didYouMean(name, catalog.recipes)}`]);

const idleAllowances = ({ allow, recipes = [] }: Rule, { restricted = [] }: Catalog): Problem[] =>
  recipes.filter((name) => allow && restricted.includes(name)).map((name) => [['recipes'], liftsNothing(name)]);

function idleExceptions(rule: Rule, rules: Rule[], { recipes, offered, restricted = [] }: Catalog): Problem[] {
  return (rule.except_in ?? []).flatMap((name): Problem[] => {
    if (restricted.includes(name)) return [[[], liftsNothing(name)]];
    if (!offered.includes(name) && recipes.includes(name))
      return [[[], `"${name}" is only a sub-recipe, and its name lifts nothing. Put it among the recipes on offer.`]];
    if (!offered.includes(name)) return [[[], `there is no recipe "${name}".${didYouMean(name, offered)}`]];
    const ofSteps = { ...rule, recipes: [name] };
    const other = rules.findIndex(
      (one) => one.deny && !one.except_in?.includes(name) && covers({ ...one, except_in: undefined }, ofSteps),
    );
    return other < 0
      ? []
      : [
          [
            [],
            `never takes effect for "${name}": ${fieldOfRule(rules, other)} denies the same calls there. Add it to that rule too.`,
          ],
        ];
  });
}

const idsIn = (people: string[], groups: Groups): string[] => [...new Set(listedIds(groups, people))];

const hasTool = (people: string[], groups: Groups) => people.some((name) => toolGroupNamed(groups, name));

const emptyGroups = (people: string[] | undefined, groups: Groups): Problem[] =>
  (people ?? [])
    .filter((name) => idsIn([name], groups).length === 0 && !hasTool([name], groups))
    .map((name) => [[], `the group "${name}" has nobody in it. Add people under groups.`]);

function lintApproval(approval: ApprovalRule | undefined, config: LintedConfig, requesters?: string[]): Problem[] {
  if (!approval) return [];
  const { groups } = config;
  const shortage = shortageOf(approval, config, requesters);
  return [
    ...under(['by'], emptyGroups(approval.by, groups)),
    ...under(['break_glass'], emptyGroups(approval.break_glass, groups)),
    ...(approval.escalate ?? []).flatMap(({ after, to }, index) =>
      under(
        ['escalate', index],
        [
          ...under(['to'], emptyGroups(to, groups)),
          ...(after >= (approval.expires ?? Infinity)
            ? [[['after'], 'never comes: the card has expired by then.'] satisfies Problem]
            : []),
        ],
      ),
    ),
    ...(shortage ? [[[], shortage] satisfies Problem] : []),
  ];
}

function shortageOf({ by = [], count, requester }: ApprovalRule, { groups, ids }: LintedConfig, requesters?: string[]) {
  const approvers = idsIn(by, groups);
  // Only the platform or the tool knows how large such a group is.
  if (approvers.length === 0 || hasTool(by, groups) || approvers.some(ids.isPlatformGroup)) return undefined;
  // All the votes on a card come from the platform that it is on.
  const platforms = approvers.map((id) => id.split(':', 1)[0]);
  const most = Math.max(...platforms.map((platform) => platforms.filter((one) => one === platform).length));
  const facts = `count is ${count}, and "by" names ${most === 1 ? '1 person' : `${most} people`}`;
  const where = most < approvers.length ? ' on one platform' : '';
  if (count > most) return `can never be met: ${facts}${where}.`;
  const askers = requesters && !hasTool(requesters, groups) ? idsIn(requesters, groups) : undefined;
  const approverMayAsk = askers?.some((id) => ids.isPlatformGroup(id) || approvers.includes(id)) ?? true;
  if (count < most || requester || !approverMayAsk) return undefined;
  return `can never be met when an approver asks for the call or edits it: ${facts}${where}, with requester: false.`;
}

function ruleWithoutEffect(rule: Rule, rules: Rule[], winner: number | undefined): Problem[] {
  const why = whyNeverAllows(rule);
  if (why) return [[[], `never takes effect: ${why}. Remove the rule, or that condition.`]];
  if (winner === undefined || rule.tool.length === 0) return [];
  const effect = rules[winner]?.deny ? 'denies' : 'asks approval for';
  return [
    [[], `never takes effect: ${fieldOfRule(rules, winner)} ${effect} every call that it matches. Narrow that rule.`],
  ];
}
