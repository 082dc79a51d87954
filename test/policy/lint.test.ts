import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { IDS } from '../../src/app/config.ts';
import { readSettings } from '../../src/config/load.ts';
import { parseYaml } from '../../src/config/yaml.ts';
import { lint } from '../../src/policy/lint.ts';
import { ROOT } from '../support/process.ts';

const text = { type: 'string' };
const object = (properties, more = {}) => ({ type: 'object', properties, ...more });
const SCHEMAS = {
  ops__deploy: object({
    service: text,
    environment: { enum: ['staging', 'production'] },
    canary: { type: 'integer' },
    files: { type: 'array', items: object({ path: text }) },
    labels: object({ team: text }, { additionalProperties: text }),
  }),
  ops__status: object({}),
  ops__job: { type: 'object' },
};
const catalog = {
  tools: Object.entries(SCHEMAS).map(([name, inputSchema]) => ({ name, extension: 'ops', inputSchema })),
  hidden: ['ops__wipe'],
  unlisted: new Map([['crm', 'it is down.']]),
  recipes: ['ship'],
};
const groups = {
  pair: ['slack:UA', 'slack:UB'],
  split: ['slack:UA', 'discord:1'],
  sre: ['slack:SSRE'],
  nobody: [],
};

function report(settings) {
  const file = parseYaml(stringify({ groups, ...settings }), 'skein.yaml');
  return lint({ ...readSettings(file, IDS), ids: IDS }, catalog).map(([path, message]) => file.at(path, message));
}

const deploy = (more) => ({ tool: 'ops__deploy', ...more });
const denyWhen = (when) => deploy({ when, deny: true });

test.each([
  [deploy({ approve: { by: 'pair', count: 3 } }), 'approve: can never be met: count is 3, and "by" names 2 people.'],
  [deploy({ approve: { by: ['pair', 'slack:UA'], count: 3 } }), 'names 2 people'],
  [deploy({ approve: { by: 'split', count: 2 } }), 'names 1 person on one platform'],
  [deploy({ approve: { by: 'pair', count: 2, requester: false } }), 'never be met when an approver asks'],
  [deploy({ approve: { by: 'nobody' } }), 'approve.by: the group "nobody" has nobody in it'],
  [deploy({ approve: { by: 'sre', break_glass: 'nobody' } }), 'approve.break_glass: the group "nobody"'],
  [deploy({ requesters: 'nobody', deny: true }), 'requesters: the group "nobody"'],
  [deploy({ channels: [], deny: true }), 'channels: is empty'],
  [deploy({ recipes: 'shpi', deny: true }), 'there is no recipe "shpi". Did you mean "ship"?'],
  [{ tool: ['ops__job', 'ops__depoly'], deny: true }, 'matches no known tool. Did you mean "ops__deploy"?'],
  [{ tool: 'deploy', deny: true }, 'Write its full name, "ops__deploy".'],
  [{ tool: 'OPS__deploy', allow: true }, 'matches no known tool'],
  [{ tool: 'ops__drop_*', deny: true }, 'matches no known tool'],
  [denyWhen({ enviroment: 'x' }), 'in ops__deploy, there is no argument "enviroment". Did you mean "environment"?'],
  [denyWhen({ 'files.name': 'x' }), 'there is no argument "name"'],
  [denyWhen({ not: { region: 'x' } }), 'when.not.region: in ops__deploy, there is no argument'],
  [{ tool: 'ops__*', when: { service: 'api' }, deny: true }, 'in ops__status, there is no argument "service"'],
  [denyWhen({ environment: 'prod' }), 'never "prod". It is one of staging, production.'],
  [denyWhen({ canary: '>10' }), 'Write a bound as { gt: 10 }'],
  [denyWhen({ canary: { above: 10 } }), '"above" is not an operator'],
  [denyWhen({ canary: { $gt: 10 } }), 'write it as "gt"'],
  [denyWhen({ canary: { gt: 'ten' } }), 'when.canary.gt: must be a number.'],
  [denyWhen({ service: { present: 'yes' } }), 'must be true or false.'],
  [denyWhen({ service: [] }), 'is empty'],
  [denyWhen({ service: null }), 'is empty'],
  [denyWhen({ gt: 1 }), 'belongs under an argument'],
])('reports %j', (rule, wanted) => {
  const lines = report({ rules: [rule] });
  expect(lines).toEqual([expect.stringContaining(wanted)]);
  expect(lines[0]).toMatch(/^skein\.yaml:\d\d: rules\[0\]/);
});

test.each([
  deploy({ approve: { by: 'pair', count: 2 } }),
  deploy({ approve: { by: 'sre', count: 9, requester: false } }),
  deploy({ requesters: 'slack:UC', approve: { by: 'pair', count: 2, requester: false } }),
  { tool: ['crm__erase', 'c*', '*__erase', 'ops__wipe', 'OPS__Deploy'], deny: true },
  { tool: 'ops__job', when: { anything: { at: 'all' } }, deny: true },
  denyWhen({ environment: ['prod*', 'Staging'], canary: { gt: 1, not: 5 }, service: { present: true } }),
  denyWhen({ 'files.path': '.github/*', labels: { tier: 'one' } }),
])('says nothing of %j', (rule) => {
  expect(report({ rules: [rule] })).toEqual([]);
});

test.each([
  [{ tool: 'ops__*', deny: true }, true],
  [deploy({ when: { service: 'a*' }, approve: true }), true],
  [deploy({ when: { service: { not: 'web' } }, channels: ['slack:C1', 'slack:C2'], deny: true }), true],
  [deploy({ when: { service: 'api' }, deny: true }), false],
  [deploy({ when: { canary: { gt: 5 } }, deny: true }), false],
  [deploy({ channels: 'slack:C2', deny: true }), false],
  [deploy({ requesters: 'sre', deny: true }), false],
  [deploy({ allow: true }), false],
])('whether %j always beats an allow: %s', (other, beats) => {
  const allow = deploy({ when: { service: ['api', 'auth'] }, channels: 'slack:C1', allow: true });
  expect(report({ rules: [allow, other] })).toEqual(
    beats ? [expect.stringMatching(/rules\[0\]: never takes effect: rules\[1\]/)] : [],
  );
});

test('default_approve is checked too', () => {
  const default_approve = { by: 'pair', count: 3 };
  expect(report({ default_approve, extensions: { developer: { type: 'builtin', default_approve } } })).toEqual([
    expect.stringContaining(' default_approve: can never be met'),
    expect.stringContaining('extensions.developer.default_approve: can never be met'),
  ]);
});

test.each(['rules', 'security'])('every example in docs/%s.md loads, and has no fault of its own', (page) => {
  const examples = [...readFileSync(join(ROOT, `docs/${page}.md`), 'utf8').matchAll(/```yaml\n(.*?)```/gs)];
  expect(examples.length).toBeGreaterThan(2);
  for (const [, example] of examples) {
    const settings = { ...readSettings(parseYaml(example, page), IDS), ids: IDS };
    const unlisted = new Map(
      ['ops', 'db', 'github', 'kubernetes', 'kubectl', 'grafana'].map((key) => [key, 'it is an example.']),
    );
    expect(
      lint(settings, {
        tools: [],
        hidden: [],
        unlisted,
        recipes: ['release', 'db-access'],
        offered: ['release', 'db-access'],
      }),
    ).toEqual([]);
  }
});
