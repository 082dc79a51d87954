import type { ApprovalRule } from './rules.ts';
import type { Settings } from './schema.ts';
import type { Path } from './yaml.ts';

type WithApprovals = Pick<Settings, 'rules' | 'default_approve' | 'extensions'>;

/** Each `approve` and `default_approve`, with its place. */
export function approvalsIn({ rules, default_approve, extensions }: WithApprovals): [Path, ApprovalRule][] {
  const all: [Path, ApprovalRule | undefined][] = [
    ...rules.map(({ approve }, index): (typeof all)[0] => [['rules', index, 'approve'], approve]),
    [['default_approve'], default_approve],
    ...Object.entries(extensions).map(([key, one]): (typeof all)[0] => [
      ['extensions', key, 'default_approve'],
      one.default_approve,
    ]),
  ];
  return all.filter((entry): entry is [Path, ApprovalRule] => entry[1] !== undefined);
}

/** Each step of each `escalate`, with its place. */
export const escalationsIn = (settings: WithApprovals) =>
  approvalsIn(settings).flatMap(([path, { escalate = [] }]) =>
    escalate.map((step, index) => ({ path: [...path, 'escalate', index], step })),
  );
