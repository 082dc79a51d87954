// A number in a file keeps its spelling, or is refused with the fix.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/app/config.ts';
import { readSuite } from '../../src/cli/eval/cases.ts';
import { readCases } from '../../src/cli/test/cases.ts';
import { HEAD, recipeOf } from '../recipes/support.ts';
import { startCore } from '../support/core.ts';
import { folderWith } from '../support/process.ts';

const RESPELT = ['1.30', '012345678901', '0x1F', '0o17', '1e3', '+1', '1.0', '.5', '-0', '1.', '12e45'];
const NO_NUMBERS = ['1_000', '12345678901234567890', '.inf', '.nan', '1e999'];
const load = (yaml) => loadConfig({}, folderWith({ 'skein.yaml': yaml }).dir);
const fixFor = (text) => `Write "${text}" in quotes`;

test.each([...RESPELT, ...NO_NUMBERS])('%s keeps its spelling', (text) => {
  const recipe = recipeOf(`${HEAD}
parameters: [{ key: a, input_type: select, requirement: optional, default: ${text}, options: [${text}] }]
steps: [{ tool: ops__job, args: { a: ${text}, minimum: ${text}, deep: [{ ${text}: ${text} }] } }]`);
  expect(recipe.parameters[0]).toMatchObject({ default: text, options: [text] });
  expect(recipe.steps[0].args).toEqual({ a: text, minimum: text, deep: [{ [text]: text }] });
  expect(
    load(`
extensions: { svc: { type: custom, envs: { A: ${text} }, tools: { go: { run: [echo, ${text}] } } } }
previews: { svc__go: { tool: svc__plan, args: { a: ${text} } } }
schedules: { daily: { recipe: go, channel: slack:C1, cron: 0 9 * * *, parameters: { a: ${text} } } }`),
  ).toMatchObject({
    extensions: { svc: { envs: { A: text }, tools: { go: { run: ['echo', text] } } } },
    previews: { svc__go: { args: { a: text } } },
    schedules: { daily: { parameters: { a: text } } },
  });
});

test.each(RESPELT)('%s is refused where nothing says whether it is a number', (text) => {
  const http = `tools: { go: { http: { method: POST, url: "https://a.example", json: { a: [${text}] } } } }`;
  for (const read of [
    () => recipeOf(`${HEAD}steps: [{ for_each: [1.29, ${text}], tool: ops__job }]`),
    () => recipeOf(`${HEAD}steps: [{ steps: [{ for_each: [{ id: ${text} }], tool: ops__job }] }]`),
    () => recipeOf(`${HEAD}all: &all [${text}]\nprompt: p\nfinally: [{ for_each: *all, tool: ops__job }]`),
    () => recipeOf(`${HEAD}prompt: p\nextensions: [{ type: custom, name: svc, ${http} }]`),
    () => load(`extensions: { svc: { type: custom, ${http} } }`),
    () => load(`rules: [{ tool: ops__job, when: { a: { not: [${text}] } }, deny: true }]`),
    () =>
      load(`
previews: { a__b: { tool: a__c, args: &a { a: ${text} } } }
rules: [{ tool: ops__job, when: { <<: [*a] }, deny: true }]`),
  ])
    expect(read).toThrow(fixFor(text));
});

test('cases refuse such a number where no tool says what it is', () => {
  const { dir } = folderWith({
    'go.yaml': `${HEAD}prompt: p`,
    'call.yaml': '- { name: a, call: { tool: ops__job, args: { v: 1.30 } }, expect: { decision: ask } }',
    'data.yaml': '- { name: a, recipe: go, results: { ops__job: { data: { v: 1.30 } } }, expect: { cards: 0 } }',
    'eval.yaml':
      'recipe: go\nthreshold: 0.90\ncases: [{ name: a, expect: { executed: [{ tool: a, when: { v: 1.30 } }] } }]',
  });
  const config = loadConfig({}, dir);
  for (const file of ['call.yaml', 'data.yaml'])
    expect(() => readCases(join(dir, file), config)).toThrow(fixFor('1.30'));
  expect(() => readSuite(join(dir, 'eval.yaml'), config)).toThrow(
    /^[^\n]*eval.yaml:3: .*when.v: YAML reads 1.30[^\n]*$/,
  );
});

test('settings, bounds and schemas stay numbers', () => {
  expect(
    load(`
prices: { a/b: { input: 2.50, output: 1e1, cached: 0.10000000000000000001 } }
budgets: { run: 1e6 }
extensions: { ops: { type: stdio, cmd: ops, timeout: 30.0 } }
rules: [{ tool: ops__job, when: { ratio: { gt: 0.50 }, share: !!float 0.50 }, deny: true }]`),
  ).toMatchObject({
    prices: { 'a/b': { input: 2.5, output: 10, cached: 0.1 } },
    budgets: { run: 1_000_000 },
    extensions: { ops: { timeout: 30 } },
    rules: [{ when: { ratio: { gt: 0.5 }, share: 0.5 } }],
  });
  const recipe = recipeOf(`${HEAD}prompt: p
settings: { temperature: 0.70 }
response: { json_schema: { type: number, enum: [1.0], multipleOf: 0.50, maximum: 9223372036854775807 } }`);
  expect(recipe.settings.temperature).toBe(0.7);
  expect(recipe.response.json_schema).toEqual({ type: 'number', enum: [1], multipleOf: 0.5, maximum: 2 ** 63 });
});

test('a value that YAML would drop as a tag is refused', () => {
  expect(() => load('extensions:\n  ops: { type: stdio, cmd: ops, envs: { A: !env B } }')).toThrow(
    'skein.yaml:2: YAML reads !env as a tag. Put the value in quotes.',
  );
});

test('a tool gets a number where it takes one, and otherwise the spelling, from a template too', async () => {
  const go = `${HEAD}
parameters: [{ key: version, input_type: string, requirement: required }]
steps:
  - { tool: svc__scale, args: { ratio: 0.50, tag: 1.30 } }
  - { for_each: "[1.29, 1.30]", tool: ops__job, args: { image: "node:{{ item }}" } }
  - { if: version == 1.30, tool: ops__job, args: { text: "{{ 1.30 }} {{ 007 }} {{ 0.50 * 4 }} {{ 1 is eq(1.0) }}" } }
  - { if: version == 1.3, tool: ops__job }
  - { tool: ops__job, args: { scaled: "{{ steps.step1.text }}" } }`;
  const parameters = [{ key: 'ratio', input_type: 'number' }, { key: 'tag' }];
  const svc = { type: 'custom', tools: { scale: { parameters, run: ['/bin/echo', '{{ ratio }}', '{{ tag }}'] } } };
  const t = await startCore({ config: { mode: 'auto', extensions: { svc } }, recipes: { go } });
  await (await t.run('go 1.30')).shown('Finished: t');
  expect(t.ops.callsTo('job')).toEqual([
    { image: 'node:1.29' },
    { image: 'node:1.30' },
    { text: '1.30 007 2 true' },
    { scaled: '0.5 1.30' },
  ]);
});
