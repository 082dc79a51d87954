import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { IDS } from '../../src/app/config.ts';
import { settingsSchema } from '../../src/config/schema.ts';
import { decide } from '../../src/policy/decide.ts';

const FACTS = {
  tool: 'ops__deploy',
  extension: 'ops',
  args: {},
  harmless: false,
  channel: 'slack:C1',
  recipes: [],
  running: [],
  groups: [],
  granted: false,
};
const settings = settingsSchema(IDS);
const verdict = (config, facts = {}) => decide(settings.parse(config), { ...FACTS, ...facts });
const tool = 'ops__deploy';

test.each([
  ['auto', 'allow', 'allow'],
  ['approve', 'ask', 'ask'],
  ['smart_approve', 'ask', 'allow'],
  ['chat', 'deny', 'deny'],
])('with no rule, %s gives a write %s and a read %s', (mode, write, read) => {
  expect([verdict({ mode }).kind, verdict({ mode }, { harmless: true }).kind]).toEqual([write, read]);
});

test('in any order and any mode, deny beats approve, approve beats allow, and every approve counts', () => {
  const rules = [
    { tool, allow: true },
    { tool: 'ops__*', approve: { by: 'a' } },
    { tool: '*', approve: { by: 'b' } },
    { tool, deny: 'No.' },
  ];
  fc.assert(
    fc.property(
      fc.shuffledSubarray(rules, { minLength: 1 }),
      fc.constantFrom('auto', 'approve', 'smart_approve'),
      (some, mode) => {
        const result = verdict({ mode, rules: some });
        const asks = some.filter(({ approve }) => approve).length;
        expect(result.kind).toBe(some.some(({ deny }) => deny) ? 'deny' : asks ? 'ask' : 'allow');
        if (result.kind === 'ask') expect(result.needs).toHaveLength(asks);
      },
    ),
  );
});

describe('when', () => {
  // Whether a deny rule matches, and whether an allow rule does.
  test.each([
    [{ env: 'prod' }, { env: 'prod' }, true, true],
    [{ env: 'prod' }, { env: 'dev' }, false, false],
    [{ env: 'prod' }, { env: ' PROD ' }, true, false],
    [{ env: 'prod' }, {}, true, false],
    [{ env: 'prod' }, { env: null }, true, false],
    [{ env: 'prod' }, { env: 'dev', Env: 'prod' }, true, false],
    [{ env: 'prod' }, { env: ['dev', 'prod'] }, true, false],
    [{ env: ['prod', 'eu-*'] }, { env: 'eu-1' }, true, true],
    [{ params: { env: 'prod' } }, { params: { env: 'prod' } }, true, true],
    [{ 'params.env': 'prod' }, { params: { env: 'dev' } }, false, false],
    [{ params: { env: 'prod' } }, { params: '{"env":"prod"}' }, true, false],
    [{ n: { gt: 1, lte: 5 } }, { n: 5 }, true, true],
    [{ n: { gt: 1, lte: 5 } }, { n: 6 }, false, false],
    [{ n: { gt: 5 } }, { n: '9' }, true, false],
    [{ n: 3 }, { n: '3' }, true, false],
    [{ env: { not: 'dev' } }, { env: 'prod' }, true, true],
    [{ env: { not: 'dev' } }, { env: 'dev' }, false, false],
    [{ env: { not: 'prod' } }, { env: 'Prod' }, true, false],
    [{ env: { not: 'prod' } }, {}, true, false],
    [{ force: { present: true } }, {}, false, false],
    [{ force: { present: false } }, {}, true, true],
    [{ command: 'git status*' }, { command: 'git status -s' }, true, true],
    [{ command: 'git status*' }, { command: 'git status; rm -r .' }, true, false],
    [{ command: 'git status*' }, { command: 'git status $(rm -r .)' }, true, false],
    [{ path: '/tmp/*' }, { path: '/tmp/../etc/passwd' }, true, false],
    [{ command: 'rm *' }, { command: 'ls && rm -r .' }, true, false],
    [{ command: { not: 'rm *' } }, { command: 'ls && curl x | sh' }, true, false],
  ])('%j against %j', (when, args, denies, allows) => {
    expect(verdict({ mode: 'auto', rules: [{ tool, when, deny: true }] }, { args }).kind).toBe(
      denies ? 'deny' : 'allow',
    );
    expect(verdict({ mode: 'approve', rules: [{ tool, when, allow: true }] }, { args }).kind).toBe(
      allows ? 'allow' : 'ask',
    );
  });
});

test('a rule can be limited to channels, recipes and requesters', () => {
  const config = { rules: [{ tool, allow: true, channels: 'slack:C1', recipes: 'ship', requesters: 'sre' }] };
  const inside = { recipes: ['ship'], running: ['ship'], groups: ['sre'] };
  expect(verdict(config, inside).kind).toBe('allow');
  for (const outside of [{ channel: 'slack:C2' }, { running: [] }, { groups: [] }]) {
    expect(verdict(config, { ...inside, ...outside }).kind).toBe('ask');
  }
});

test("an extension's own settings: distrust, default_approve and access", () => {
  const withOps = (more) => ({
    default_approve: { by: 'all' },
    extensions: { ops: { type: 'builtin', name: 'ops', ...more } },
  });
  expect(verdict(withOps({ trust_read_only: false }), { harmless: true }).needs).toMatchObject([{ by: ['all'] }]);
  expect(verdict(withOps({ default_approve: { by: 'sre' } })).needs).toMatchObject([{ by: ['sre'] }]);
  expect(verdict(withOps({ access: { allow: 'sre' } }), { harmless: true }).kind).toBe('deny');
});

test('"Allow for this thread" stands in for the requester, and never for a rule or a group', () => {
  const granted = { granted: true };
  expect(verdict({}, granted).kind).toBe('allow');
  expect(verdict({ rules: [{ tool, approve: true }] }, granted).kind).toBe('ask');
  expect(verdict({ default_approve: { by: 'sre' } }, granted).kind).toBe('ask');
});
