import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, launch, skein, until } from '../support/process.ts';
import { call, prepare, sent, toolResults } from '../support/scenario.ts';

const hasSandbox = spawnSync('bwrap', ['--ro-bind', '/', '/', 'true']).status === 0;
const parameter = (key, input_type = 'string') => ({ key, input_type, requirement: 'required', description: key });

const recipes = {
  ship: {
    parameters: [parameter('service')],
    steps: [{ id: 'go', tool: 'ops__deploy', args: { service: '{{ service }}' } }],
  },
  why: { prompt: 'Why?', response: { json_schema: { type: 'object' } } },
  talk: { prompt: 'Go on.' },
  wait: { steps: [{ tool: 'ops__watch' }] },
};

async function withCases(cases, setup = {}) {
  const scratch = folderWith().dir;
  const parts = await prepare({ recipes, env: { TMPDIR: scratch }, ...setup });
  parts.write('evals/cases.yaml', cases);
  return { ...parts, scratch, evaluate: (...args) => parts.cli('eval', 'evals/cases.yaml', ...args) };
}

test('pretend people meet every rule, what is undeclared is denied, and no data is left', async () => {
  const approvals = [{ tool: 'ops__*', when: { service: ['api', 'db'] }, answer: 'approve' }];
  const ship = (service, more = {}) => ({ name: service, parameters: { service }, approvals, ...more });
  const { evaluate, ops, dir, scratch } = await withCases(
    {
      recipe: 'ship',
      cases: [
        ship('api', { expect: { executed: [{ tool: 'ops__deploy', when: { service: 'api' } }] } }),
        ship('web'),
        ship('db', { expect: { ending: 'denied', not_executed: 'ops__deploy' } }),
        ship('cache', { approvals: [{ tool: '*', answer: 'deny', reason: 'Not on Fridays' }] }),
      ],
    },
    {
      config: {
        groups: { sre: ['slack:SSRE'] },
        rules: [
          { tool: 'ops__deploy', approve: { by: ['sre'], count: 2, requester: false } },
          { tool: 'ops__deploy', approve: { by: ['slack:ULEAD'] } },
          { tool: 'ops__deploy', approve: true },
          { tool: 'ops__deploy', when: { service: 'db' }, deny: 'Never the database.' },
        ],
      },
    },
  );
  const { code, stdout } = await evaluate();
  expect(stdout).toMatch(
    /^pass {2}api\nFAIL {2}web\n +It ended as denied.*\n +note: Denied ops__deploy .*"web".*\npass {2}db\n/,
  );
  expect(stdout).toMatch(/FAIL {2}cache\n.*Not on Fridays\n\n/);
  expect(stdout).toMatch(/1\/1 {2}api {2}\(recipe ship [0-9a-f]{12}\)/);
  expect(stdout).toMatch(/Servers: ops \(ops.1\.2\.3, MCP 2025/);
  expect(stdout).toContain('Pass rate: 50% (2 of 4), under the threshold of 100%.');
  expect(code).toBe(1);
  expect(ops.callsTo('deploy')).toEqual([{ service: 'api' }]);
  expect(existsSync(join(dir, '.skein'))).toBe(false);
  expect(readdirSync(scratch)).toEqual([]);
});

test('the requester is in no group but those that the case gives', async () => {
  const one = { parameters: { service: 'api' } };
  const { evaluate } = await withCases(
    {
      recipe: '../recipes/ship.yaml',
      cases: [
        { ...one, name: 'member', requester_in: 'sre' },
        { ...one, name: 'outsider', expect: { ending: 'denied' } },
      ],
    },
    { config: { groups: { sre: ['slack:SSRE'] }, rules: [{ tool: 'ops__deploy', requesters: 'sre', allow: true }] } },
  );
  expect(await evaluate()).toMatchObject({ code: 0 });
});

test('repeats are scored on the output and the calls, against the threshold', async () => {
  const expected = {
    output: { cause: 'DNS', owners: [{ team: 'net' }] },
    output_schema: { required: ['minutes'] },
    executed: 'ops__status',
    not_executed: 'ops__fail',
  };
  const { evaluate, model } = await withCases({
    recipe: 'why',
    threshold: 0.5,
    cases: [{ name: 'dns', expect: expected }],
  });
  model.script(
    call('ops__status'),
    call('recipe__final_output', { cause: 'DNS', owners: [{ team: 'net', paged: true }], minutes: 5 }),
    call('ops__fail'),
    call('recipe__final_output', { cause: 'BGP', owners: [{}] }),
  );
  const { code, stdout } = await evaluate('--repeat', '2');
  expect(
    stdout
      .split('\n')
      .slice(0, 7)
      .map((line) => line.trim()),
  ).toEqual([
    'pass  dns (1/2)',
    'FAIL  dns (2/2)',
    'ops__status was not executed.',
    'ops__fail {} was sent, and must not be.',
    'The output does not fit output_schema: minutes is required.',
    'output.cause is "BGP", not "DNS".',
    'output.owners[0].team is missing, not "net".',
  ]);
  expect(stdout).toMatch(/Provider: compatible\nModel: fake\n.*50% \(1 of 2\), meeting/s);
  expect(code).toBe(0);
  expect(sent(model.requests[2])).not.toContain('replicas');
});

test('questions get their declared answers, and the others are declined', async () => {
  const questions = [{ contains: 'environment', answer: 'staging' }];
  const { evaluate, model } = await withCases({
    recipe: 'talk',
    cases: [{ name: 'asks', questions, expect: { says: ['STAGING', 'rollback'] } }],
  });
  const ask = (question) => call('user__ask', { question });
  model.script(ask('Which Environment?'), ask('Are you sure?'), 'It goes to staging.');
  expect((await evaluate()).stdout).toMatch(
    /asks\n +The last reply does not say "rollback".\n +note: Declined "Are you sure\?"/,
  );
  expect(toolResults(model.requests[2])).toEqual([
    expect.stringContaining('staging'),
    expect.stringContaining('declined'),
  ]);
});

test.skipIf(!hasSandbox)(
  'commands judge the files of a fresh folder, whatever the agent says (needs bubblewrap)',
  async () => {
    const commands = ['test "$(cat out)" = ab', 'test ! -e /etc/shadow'];
    const { evaluate, model, dir } = await withCases(
      {
        recipe: 'talk',
        repeat: 2,
        cases: [{ name: 'joins', workspace: 'start', files: { 'in/b': 'b' }, expect: { commands } }],
      },
      { files: { 'evals/start/a': 'a' }, config: { extensions: { developer: { type: 'builtin' } } } },
    );
    model.script(call('developer__shell', { command: 'cat a in/b > out' }), 'Done.', 'Done, and checked.');
    const { code, stdout } = await evaluate();
    expect(stdout).toMatch(
      /^pass {2}joins \(1\/2\)\nFAIL {2}joins \(2\/2\)\n.*cat out.* failed: cat: out: No such file/,
    );
    expect(code).toBe(1);
    expect(readdirSync(join(dir, 'evals/start'))).toEqual(['a']);
  },
);

test('a run that outlasts its timeout fails, and an interrupted one leaves nothing behind', async () => {
  const cases = [{ name: 'slow', timeout: '1s' }, { name: 'endless' }];
  const { options, ops, scratch } = await withCases({ recipe: 'wait', cases });
  const running = launch(['eval', 'evals/cases.yaml'], options);
  await until(() => running.output.stdout.includes('It did not end within 1s.'));
  await until(() => ops.held.some(({ cancelled }) => !cancelled));
  expect(await running.kill('SIGINT')).toMatchObject({ code: 1, stderr: expect.stringContaining('Interrupted') });
  expect(readdirSync(scratch)).toEqual([]);
});

test.each([
  ['shp', 'timeout: 1m', /:1: recipe: .*Did you mean "ship"\?/],
  ['talk', 'expect: { not_exectued: x }', /:5: .*Did you mean "not_executed"\?/],
  ['talk', 'parameters: { who: me }', /:5: .*no parameter "who"/],
  ['talk', 'files: { ../x: y }', /:5: .*inside the session's folder/],
  ['talk', 'workspace: nowhere', /:5: .*nowhere does not exist/],
  ['talk', 'requester_in: sre', /:5: .*no group "sre"/],
  ['talk', 'expect: { output: 1 }', /:5: .*has no final output/],
  ['why', 'expect: { output_schema: { requird: [a] } }', /:5: .*not a valid JSON Schema.*requird/],
  ['ship', 'timeout: 1m', /:3: .*service: is missing/],
])('a bad file is refused before anything runs: %s, %s', async (recipe, line, message) => {
  const { evaluate, model } = await withCases(
    `recipe: ${recipe}\ncases:\n  - name: good\n  - name: bad\n    ${line}\n`,
  );
  expect(await evaluate()).toMatchObject({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
  expect(model.requests).toEqual([]);
});

test('--repeat takes a whole number', async () => {
  expect(await skein(['eval', 'cases.yaml', '--repeat', '0'], folderWith())).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--repeat 0'),
  });
});
