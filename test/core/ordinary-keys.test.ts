// A name that JavaScript's objects give a meaning is a name like any other.
import { expect, test } from 'vitest';
import { drawPage } from '../../adapters/discord/modals.ts';
import { readEnv } from '../../src/config/environment.ts';
import { parseYaml } from '../../src/config/yaml.ts';
import { variablesOf } from '../../src/extensions/environment.ts';
import { match } from '../../src/policy/match.ts';
import { parametersOf, render } from '../../src/recipes/index.ts';
import { alertHeadline } from '../../src/triggers/alerts.ts';
import { startCore } from '../support/core.ts';
import { call, parameter } from '../support/scenario.ts';

const NAMES = ['constructor', 'toString', 'valueOf', 'hasOwnProperty', 'toJSON', 'then'];
const UNPRINTABLE = { toString: 1, valueOf: 1 };

test.each(NAMES)('%s can name a parameter, a step, an item, an argument, a group and a freeze', async (name) => {
  const steps = [
    { id: name, tool: 'ops__job', for_each: [name, '__proto__'], args: { [name]: `{{ ${name} }} {{ item }}` } },
    {
      tool: 'ops__job',
      args: { set: `{{ steps.${name}.by_item.__proto__.ok and steps.${name}.by_item.${name}.ok }}` },
    },
  ];
  const t = await startCore({
    recipes: { go: { parameters: [parameter(name)], steps } },
    config: {
      mode: 'auto',
      groups: { [name]: ['slack:USRE1'] },
      freezes: { [name]: { by: name } },
      rules: [{ tool: 'ops__job', during: name, deny: 'Frozen.' }],
    },
  });
  await (await t.run(`go ${name}=x`)).shown('Finished');
  expect(t.ops.callsTo('job').map((args) => JSON.stringify(args))).toEqual([
    `{"${name}":"x ${name}"}`,
    `{"${name}":"x __proto__"}`,
    '{"set":true}',
  ]);
  await t.slash(`freeze ${name} 1h why`, { user: 'sre1' }).then(t.idle);
  await (await t.run(`go ${name}=x`)).shown('Frozen.');
});

test.each(NAMES)('%s can name an extension, its tool and its optional parameter', async (name) => {
  const tool = { parameters: [{ key: name, requirement: 'optional' }], run: ['echo', `got{{ ${name} }}`] };
  const t = await startCore({ config: { extensions: { [name]: { type: 'custom', tools: { [name]: tool } } } } });
  t.model.script(call(`${name.toLowerCase()}__${name}`), 'over');
  const thread = await t.ask('go');
  await thread.click('Approve').then(t.idle);
  expect((await t.events()).find(({ type }) => type === 'call_finished')).toMatchObject({ outcome: 'ok', text: 'got' });
});

test.each([...NAMES, '__proto__'])('a rule reads the argument %s only where the call has it', (name) => {
  expect(match({ [name]: { present: true } }, {})).toBe('no');
  expect(match({ [name]: 'a' }, { [name]: 'a' })).toBe('yes');
});

test.each([
  'rules: [{ tool: a, when: { __proto__: a }, allow: true }]',
  '{ "steps": [{ "args": { "__proto__": 1 } }] }',
])('the key __proto__ is refused in %s, where it would be dropped unseen', (text) => {
  expect(() => parseYaml(`\n${text}`, 'a.yaml')).toThrow('a.yaml:2: "__proto__" cannot be a key.');
});

test.each([...NAMES, '__proto__'])('the variable %s is not set unless it is', (name) => {
  expect(() => variablesOf({ env_keys: [name] }, readEnv('/nowhere/.env', {}))).toThrow('is not set');
});

test("a server's schema cannot give a parameter a type or a description that is none", () => {
  const properties = { a: { type: 'constructor' }, b: { type: UNPRINTABLE, description: UNPRINTABLE } };
  expect(parametersOf({ properties })).toMatchObject([{ input_type: 'string' }, { input_type: 'string' }]);
});

test("data with the key __keywords is not taken for a filter's named arguments", () => {
  const data = { __keywords: true, default_value: 'forged' };
  expect(render('{{ nothing | default(data) }}', { data })).toBe(JSON.stringify(data));
  expect(render('{{ nothing | default(default_value="a") }} {{ "x" | int(default=3) }}', {})).toBe('a 3');
});

test("an alert's headline is made whatever keys its fields have", () => {
  const fields = (...keys) => Object.fromEntries(keys.map((key) => [key, UNPRINTABLE]));
  const alert = { labels: fields('alertname', 'severity'), annotations: fields('summary', 'runbook_url') };
  const body = { status: 'firing', alerts: [alert], ...fields('truncatedAlerts', 'externalURL') };
  expect(alertHeadline(body)?.title).toBe('Alert: 1 resolved');
});

test.each(NAMES)('a Discord form draws a field called %s as it does any other', (name) => {
  const draw = (key) => {
    const fields = [{ key, label: 'A file', kind: 'file', required: true, hint: 'A hint' }];
    const draft = {
      id: 'd',
      form: { id: 'f', title: 'T', submit: 'Go', fields },
      answers: {},
      errors: {},
      lists: new Map(),
    };
    return JSON.stringify(drawPage(draft, 0)).replace(key, 'KEY');
  };
  expect(draw(name)).toBe(draw('plain'));
});
