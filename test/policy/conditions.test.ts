import fc from 'fast-check';
import { expect, test } from 'vitest';
import { IDS } from '../../src/app/config.ts';
import { settingsSchema } from '../../src/config/schema.ts';
import { decide } from '../../src/policy/decide.ts';
import { describeMatch } from '../../src/policy/explain.ts';
import { lint } from '../../src/policy/lint.ts';
import { summariseTool } from '../../src/policy/summary.ts';

const tool = 'ops__deploy';
const TOOL = { name: tool, extension: 'ops', readOnly: false, harmless: false, inputSchema: {} };
const FACTS = { ...TOOL, tool, args: {}, channel: 'slack:C1', recipes: [], running: [], groups: [], granted: false };
const FROZEN = { ...FACTS, freezes: ['incident'] };
const TWO = { by: ['sre'], count: 2, requester: false };
const settings = settingsSchema(IDS);
const policyOf = (config) => settings.parse({ freezes: { incident: { by: 'sre' } }, ...config });

test('a rule with during adds to default_approve, and policy list says so', () => {
  const policy = policyOf({ default_approve: TWO, rules: [{ tool, during: 'incident', approve: { reason: true } }] });
  expect(decide(policy, FROZEN)).toMatchObject({ kind: 'ask', byMode: false, needs: [{ reason: true }, TWO] });
  expect(summariseTool(policy, TOOL)[1]).toBe(
    '    during incident: ask the requester, with a reason (rule 1: ops__deploy), and 2 of sre, not the requester (mode smart_approve)',
  );
});

test('an allow rule with during loads and allows nothing, and explain, list and the lint say so', () => {
  const policy = policyOf({ rules: [{ tool, during: 'incident', allow: true }] });
  expect(decide(policy, FROZEN)).toEqual(decide(policyOf({}), FACTS));
  expect(describeMatch(policy.rules[0], FROZEN, [])).toContain('has no effect: "during" only adds requirements');
  expect(summariseTool(policy, TOOL)).toEqual(summariseTool(policyOf({}), TOOL));
  const catalog = { tools: [TOOL], hidden: [], unlisted: new Map(), previews: new Map(), recipes: [] };
  expect(lint({ ...policy, ids: IDS }, catalog).map(([, text]) => text)).toEqual([
    expect.stringContaining('never takes effect: "during" only adds requirements'),
    expect.stringContaining('it stops nothing'),
  ]);
});

test('in any set-up, a freeze or a read takes no requirement away', () => {
  const terms = fc.constantFrom({}, { reason: true }, { expires: '1h' }, { by: 'dev', break_glass: 'dev' }, TWO);
  const effect = fc.oneof(
    fc.constantFrom({ allow: true }, { deny: true }),
    terms.map((approve) => ({ approve })),
  );
  const condition = fc.constantFrom({}, { during: 'incident' }, { after: 'outside' });
  const rule = fc
    .tuple(effect, condition)
    .map(([does, given]) => ({ tool, ...does, ...given }))
    .filter(({ allow, after }) => !(allow && after));
  const setUp = fc.record({
    mode: fc.constantFrom('auto', 'approve', 'smart_approve', 'chat'),
    default_approve: terms,
    rules: fc.array(rule, { maxLength: 3 }),
  });
  const call = fc.record({
    harmless: fc.boolean(),
    granted: fc.boolean(),
    alwaysAsks: fc.constantFrom(undefined, { when: {}, action: 'Creating' }),
    unattended: fc.constantFrom(undefined, { byOperator: true }, { byOperator: true, by: ['sre'] }),
    sources: fc.constantFrom([], [{ name: 'outside' }]),
    freezes: fc.constantFrom([], ['incident']),
  });
  const more = fc.constantFrom({ freezes: ['incident'] }, { sources: [{ name: 'outside' }] });
  fc.assert(
    fc.property(setUp, call, more, (config, facts, change) => {
      const before = decide(policyOf(config), { ...FACTS, ...facts });
      const after = decide(policyOf(config), { ...FACTS, ...facts, ...change });
      if (after.kind === 'deny' || before.kind === 'allow') return;
      expect([before.kind, after.kind]).toEqual(['ask', 'ask']);
      const binding = before.needs.filter(({ by, reason, expiresMs }) => by || reason || expiresMs);
      expect(after.needs).toEqual(expect.arrayContaining(binding));
    }),
    { numRuns: 2000 },
  );
});

test('a rule with every condition keeps the label that cards and the audit have stored', () => {
  const conditions = { when: { env: 'prod' }, channels: 'slack:C1', recipes: 'ship', requesters: 'sre' };
  const policy = policyOf({ rules: [{ tool, ...conditions, during: 'incident', after: 'outside', approve: true }] });
  const facts = { args: { env: 'prod' }, recipes: ['ship'], groups: ['sre'], sources: [{ name: 'outside' }] };
  expect(decide(policy, { ...FROZEN, ...facts }).needs).toMatchObject([
    {
      source: 'rule 1: ops__deploy when {"env":"prod"} during incident after outside',
      words:
        'a rule asks when env is prod, under the recipe ship, for sre, in this channel, during a freeze, because of what was read. The freeze incident is on. This thread has read outside text.',
    },
  ]);
});
