import { expect, onTestFinished, test } from 'vitest';
import { assemble } from '../../src/app/assemble.ts';
import { loadConfig } from '../../src/app/config.ts';
import { reportRules } from '../../src/cli/policy.ts';
import { prepare } from '../support/scenario.ts';
import { listen, serveLegacy } from '../support/servers/index.ts';

const groups = { sre: ['slack:SSRE', 'slack:ULEAD'] };
const down = { type: 'stdio', cmd: 'no-such-program' };
const rules = [
  {
    tool: 'ops__deploy',
    when: { environment: 'production' },
    approve: { by: 'sre', count: 2, requester: false, expires: '1h' },
  },
  { tool: 'ops__deploy', when: { environment: 'staging' }, requesters: 'sre', allow: true },
  { tool: 'ops__migrate', deny: 'Use a pull request.' },
  { tool: 'ops__job', channels: 'slack:CLAB', recipes: 'ship', allow: true },
];
const ship = { prompt: 'Ship.' };
const asking = { parameters: [{ key: 'x', input_type: 'string', requirement: 'required', description: 'x' }] };

async function explainer(config = {}) {
  const t = await prepare({ config: { groups, rules, ...config }, recipes: { ship } });
  return async (tool, args, ...flags) => {
    const { stdout, stderr, code } = await t.cli('policy', 'explain', tool, '--args', JSON.stringify(args), ...flags);
    expect(t.ops.calls).toEqual([]);
    return code === 0 ? stdout : `exit ${code}: ${stderr}`;
  };
}

test('explain gives the decision, and says of each rule whether it matches', async () => {
  const explain = await explainer();
  const production = await explain('deploy', { service: 'api', environment: 'production' }, '--user', 'slack:UDEV');
  expect(production).toContain('Decision: ask 2 of sre, not the requester, within 1h (rule 1: ops__deploy when');
  expect(production).toMatch(/skein\.yaml:\d+: rules\[0\]: rule 1 \(approve\) matches\n.*rule 2 \(allow\) does not/);
  expect(await explain('ops__deploy', {})).toMatch(/doubt counts against the call.*refused.*service is required/s);
  expect(await explain('ops__migrate', {})).toContain('Decision: deny: Use a pull request. (rule 3');
  expect(await explain('ops__status', {})).toMatch(/allow \(mode smart_approve: read-only.*No rule names/s);
  expect(await explain('ops__job', {}, '--channel', 'slack:CLAB', '--recipe', 'ship')).toContain('allow (rule 4');
  expect(await explain('ops__job', {})).toMatch(/ask the requester.*With no --channel/s);
});

test('explain shows each case of what it cannot know', async () => {
  const explain = await explainer({ extensions: { down }, access: { allow: ['slack:ULEAD'] } });
  const staging = { service: 'api', environment: 'staging' };
  expect(await explain('ops__deploy', staging, '--user', 'slack:UDEV')).toMatch(
    /If the user is in sre: allow.*\nIf the user is not in sre: ask the requester.*only the platform.*could not ask/s,
  );
  expect(await explain('ops__deploy', staging, '--user', 'slack:ULEAD')).toContain('Decision: allow (rule 2');
  expect(await explain('down__x', {})).toMatch(/If the tool writes: ask.*If the tool is read-only: allow.*no-such/s);
});

test('explain refuses bad input, with the fix', async () => {
  const explain = await explainer();
  expect(await explain('ops__depoly', {})).toMatch(/^exit 2: .*Did you mean "ops__deploy"/);
  expect(await explain('ops__job', [])).toMatch(/^exit 2: --args: must be one JSON object/);
  expect(await explain('ops__job', {}, '--user', 'slack:SSRE')).toMatch(/^exit 2: --user: /);
  expect(await explain('ops__job', {}, '--channel', 'lab')).toMatch(/^exit 2: --channel: /);
});

test('list marks writes that take no second person, and says what it could not reach', async () => {
  const { url } = await serveLegacy();
  const own = (name) => [{ type: 'streamable_http', name, uri: `${url}/${name}` }];
  const t = await prepare({
    config: { groups, rules: [...rules, { tool: 'ops__stauts', deny: true }], extensions: { down } },
    recipes: {
      ship: { ...ship, extensions: own('ready') },
      ask: { ...asking, prompt: '{{ x }}', extensions: own('later') },
    },
  });
  const { code, stdout } = await t.cli('policy', 'list');
  expect(code).toBe(0);
  expect(stdout).toContain(
    [
      'ops__deploy (writes)',
      '    when {"environment":"production"}: ask 2 of sre, not the requester, within 1h (rule 1: ops__deploy)',
      '  ! when {"environment":"staging"} for sre: allow (rule 2: ops__deploy) [runs unasked]',
      '  ! otherwise: ask the requester (mode smart_approve) [the requester can approve alone]',
    ].join('\n'),
  );
  expect(stdout).toContain('ops__status (read-only)\n    always: allow');
  expect(stdout).toMatch(/^ready__\w+ /m);
  expect(stdout).toMatch(/could not be listed:\n {2}later: only a run of a recipe such as ask.*\n {2}down: .*no-such/);
  expect(stdout).toMatch(/Problems:\n {2}skein\.yaml:\d+: rules\[4\]\.tool: .*"ops__status"\?\n$/);
});

async function reportFor(setup) {
  const app = await assemble(loadConfig({}, (await prepare(setup)).dir), [], { logLevel: 'silent' });
  onTestFinished(() => app.close(0));
  return reportRules(app);
}

test('the report at start spares the tools that it cannot know, and starts no server of a recipe', async () => {
  const { url, requests } = await listen((_request, response) => response.writeHead(500).end());
  const tool = ['down__x', 'own__x', 'platform__manage_schedule', 'recipe__final_output', 'ops__jbo'];
  const lines = await reportFor({
    config: { extensions: { down }, rules: [{ tool, deny: true }] },
    recipes: { ship: { ...ship, extensions: [{ type: 'streamable_http', name: 'own', uri: url }] } },
  });
  expect(lines).toEqual([expect.stringMatching(/^skein\.yaml:\d+: .*"ops__jbo" matches no known tool.*"ops__job"/)]);
  expect(requests).toEqual([]);
});

test('with no rules, the report connects nothing', async () => {
  const { url, requests } = await listen((_request, response) => response.writeHead(500).end());
  expect(await reportFor({ config: { extensions: { idle: { type: 'streamable_http', uri: url } } } })).toEqual([]);
  expect(requests).toEqual([]);
});

test('explain and test take a time and what was read, and list marks what reaches the open world', async () => {
  const t = await prepare({
    config: {
      mode: 'auto',
      freezes: {
        weekend: { from: 'Fri 15:00', to: 'Mon 06:00', timezone: 'Europe/Berlin' },
        incident: { by: 'slack:ULEAD' },
      },
      rules: [
        { tool: 'ops__job', during: ['weekend', 'incident'], deny: true },
        { tool: 'ops__job', after: ['outside', 'ops__job'], approve: true },
      ],
    },
  });
  const [before, within] = ['2026-07-03T12:59', '2026-07-03T15:00+02:00'];
  const cases = [
    [{ at: before }, 'allow'],
    [{ at: within }, 'deny'],
    [{ at: before, during: 'incident' }, 'deny'],
    [{ at: before, after: 'outside' }, 'ask'],
  ];
  for (const [given, decision] of cases) {
    const flags = Object.entries(given).flatMap(([flag, value]) => [`--${flag}`, value]);
    expect((await t.cli('policy', 'explain', 'ops__job', ...flags)).stdout).toContain(`Decision: ${decision}`);
  }
  t.write(
    'a.test.yaml',
    JSON.stringify(
      cases.map(([given, decision]) => ({
        name: decision,
        call: { tool: 'ops__job', ...given },
        expect: { decision },
      })),
    ),
  );
  expect(await t.cli('test', 'a.test.yaml')).toMatchObject({ code: 0 });

  for (const tool of ['job', 'echo']) t.ops.tools[tool].annotations = { openWorldHint: true };
  const { stdout } = await t.cli('policy', 'list');
  expect(stdout.match(/open world: it runs unasked/g)).toHaveLength(1);
  expect(stdout).toContain('- { tool: [ops__echo], after: [outside, ops__echo], approve: true }');
});
