import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, ROOT, skein } from '../support/process.ts';
import { prepare } from '../support/scenario.ts';

const deploy = (version) => ({ tool: 'ops__deploy', args: { service: 'api', version } });
const SETUP = {
  config: {
    groups: { sre: ['slack:S1'], interns: ['slack:S2'] },
    rules: [
      { name: 'two', tool: 'ops__deploy', approve: { by: 'sre', count: 2, requester: false, expires: '1h' } },
      { tool: 'ops__deploy', requesters: 'interns', channels: 'slack:CPROD', deny: 'Not there.' },
    ],
  },
  recipes: {
    rollout: {
      steps: [
        { id: 'before', tool: 'ops__status' },
        { ...deploy('new'), undo: deploy('old') },
        { id: 'sure', ask: 'Go on?', by: 'sre' },
        { wait: '7d' },
        { id: 'up', tool: 'ops__status', assert: 'steps.up.data.healthy' },
      ],
      prompt: 'Report.',
    },
  },
};

test('rules and runbooks are checked with no server, model or waiting', async () => {
  const t = await prepare(SETUP);
  const run = { recipe: 'rollout', read_only: ['ops__status'] };
  const cases = [
    { call: { tool: 'ops__deploy', args: { text: '{{ x }}' } }, expect: { decision: 'ask', count: 2, rule: 'two' } },
    { call: { tool: 'ops__deploy', groups: ['interns'], channel: 'slack:CPROD' }, expect: { decision: 'deny' } },
    { call: { tool: 'ops__status' }, read_only: ['ops__status'], expect: { decision: 'allow' } },
    {
      ...run,
      results: { ops__status: [{ data: { healthy: true } }] },
      expect: { ending: 'passed', cards: 1, calls: [deploy('new')] },
    },
    {
      ...run,
      results: { ops__status: [{ data: { healthy: true } }, { error: 'no pods' }] },
      expect: { ending: 'failed', calls: ['ops__deploy', 'ops__deploy'] },
    },
    { ...run, answers: { sure: 'cancel' }, expect: { ending: 'denied', calls: [deploy('new'), deploy('old')] } },
    { ...run, votes: [{ answer: 'expire' }], expect: { ending: 'denied', calls: [] } },
  ];
  t.write('all.test.yaml', JSON.stringify(cases.map((one, index) => ({ name: `case ${index}`, ...one }))));
  const { code, stdout } = await t.cli('test', '.');
  expect(stdout).toContain('7 of 7 cases pass.');
  expect([code, t.ops.calls, t.model.requests]).toEqual([0, [], []]);
});

test('a wrong expectation exits 1 with the difference, and is in the JUnit report', async () => {
  const t = await prepare(SETUP);
  const cases = [
    { name: 'a <b> & "c"', call: { tool: 'ops__deploy' }, expect: { decision: 'allow' } },
    {
      name: 'calls',
      recipe: 'rollout',
      read_only: 'ops__status',
      answers: { sure: 'cancel' },
      expect: { calls: [deploy('new')] },
    },
  ];
  t.write('wrong.yaml', JSON.stringify(cases));
  const { code, stdout } = await t.cli('test', 'wrong.yaml', '--junit', 'out/report.xml');
  expect(stdout).toMatch(/decision: expected allow, got ask \(rule 1.*\+ ops__deploy .*"old"/s);
  expect(code).toBe(1);
  expect(readFileSync(join(t.dir, 'out/report.xml'), 'utf8')).toMatch(
    /tests="2" failures="2".*name="a &lt;b&gt; &amp; &quot;c&quot;"/s,
  );
  t.write('bad.yaml', '- name: x\n  call: { tool: ops__job }\n  expect: { ending: failed }');
  expect(await t.cli('test', 'bad.yaml')).toMatchObject({ code: 2, stderr: expect.stringContaining('bad.yaml:3') });
});

test("the Kubernetes example's own cases pass", async () => {
  const example = join(ROOT, 'examples/kubernetes');
  const { stdout } = await skein(['test', example], {
    dir: folderWith().dir,
    env: { SKEIN_CONFIG: join(example, 'skein.yaml') },
  });
  expect(stdout).toContain('6 of 6 cases pass.');
});

test("doctor reports a step's misspelt tool or argument, and policy list --strict exits 1 on a fault", async () => {
  const steps = [
    {
      steps: [
        { id: 'a', tool: 'ops__depoly' },
        { id: 'b', tool: 'ops__deploy', args: { servce: 'api' } },
      ],
    },
  ];
  const t = await prepare({
    recipes: { go: { steps } },
    config: { rules: [{ tool: 'ops__nope', deny: true }] },
    model: false,
  });
  const { stdout } = await t.cli('doctor');
  expect(stdout).toMatch(
    /FAIL +recipe go: step "a".*Did you mean "ops__deploy".*\nFAIL +recipe go: step "b".*Did you mean "service"/,
  );
  expect([(await t.cli('policy', 'list')).code, (await t.cli('policy', 'list', '--strict')).code]).toEqual([0, 1]);
});
