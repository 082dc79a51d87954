// Inputs that would end or freeze the process. Each test would outlast its timeout without its limit.

import { expect, test } from 'vitest';
import { z } from 'zod';
import { format } from '../../adapters/discord/format.ts';
import { split } from '../../src/chat/draw/split.ts';
import { boundedMatcher } from '../../src/common/patterns.ts';
import { parseYaml } from '../../src/config/yaml.ts';
import { checkArguments } from '../../src/extensions/index.ts';
import { render } from '../../src/recipes/template/render.ts';
import { wakeDistantTimers } from '../../src/store/effects.ts';
import { overRate } from '../../src/store/meters.ts';
import { readTriggers } from '../../src/store/triggers.ts';
import { fireDue, rewindSchedules } from '../../src/triggers/schedules.ts';
import { HOUR } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { call, parameter, stepsOf, toolResults } from '../support/scenario.ts';

const NAME = 'paymentsgateway-production-europewest-canary_v2';

test.each([`a | b\n${'>'.repeat(3000)}`, `a | b\n${'- '.repeat(3000)}`, '[a]('.repeat(4500)])(
  '%#: is drawn as text',
  (text) => {
    const pieces = split(text, { limit: 2000, blocks: 45, format });
    expect(pieces.map(({ markdown }) => markdown).join('')).toBe(text);
  },
);

test.each([
  ['^([a-z0-9]+-?)+$', 'must match'],
  ['^(?!-)([a-z0-9]+-?)+$', 'takes over 200 ms'],
])('%s refuses a name that nearly fits, in a schema and in a recipe', async (pattern, refusal) => {
  expect(await checkArguments({ pattern }, NAME)).toContain(refusal);
  expect(await checkArguments({ pattern }, 'api-eu')).toBeUndefined();
  const t = await startCore({
    recipes: { go: { parameters: [{ ...parameter('name'), pattern }], steps: stepsOf('status') } },
  });
  await t.slash(`go ${NAME}`);
  await t.toldPrivately('dev', refusal);
});

test('a pattern means what it does in JavaScript', () => {
  const patterns = [/^\S+$/u, /^.+$/u, /^\p{L}+$/u, /^a$/, /^(a)\1$/, /^\u00e9/, /\bé/, /^\w{2,}$/, /^[\w-.]+$/];
  const texts = ['a', 'aa', 'a\n', 'a\r', 'a\u00a0b', 'é', '', 'a-b.c'];
  const results = (match) => patterns.map((pattern) => texts.filter((text) => match(pattern).test(text)));
  expect(results(boundedMatcher)).toEqual(results((pattern) => pattern));
});

test('a template is linear in its data, or refused', () => {
  const items = Array.from({ length: 60_000 }, (_, index) => ({ id: index % 30_000 }));
  expect(render('{{ items | unique | length }} {{ [1, "1", 2, "a", "a"] | unique }}', { items })).toBe(
    '30000 [1,2,"a"]',
  );
  expect(() => render('{% for a in range(6000) %}{% for b in range(6000) %}x{% endfor %}{% endfor %}', {})).toThrow(
    '200000 iterations',
  );
});

test('arguments that are nested too deep are refused, and the thread goes on', async () => {
  const t = await startCore({ config: { mode: 'auto' } });
  t.model.script(call('ops__job', `${'{"a":'.repeat(6000)}1${'}'.repeat(6000)}`));
  await (await t.mention('go')).shown(/^ok/);
  expect([t.ops.calls, toolResults(t.model.requests[1])]).toEqual([[], [expect.stringContaining('64 levels')]]);
});

test('a schedule goes on after the clock was a year ahead', async () => {
  const hourly = { recipe: 'go', cron: '0 * * * *', channel: 'slack:CGENERAL' };
  const t = await startCore({ config: { schedules: { hourly } }, recipes: { go: { steps: stepsOf('status') } } });
  const { database } = t.app;
  const [before] = await readTriggers(database.db);
  await fireDue(database, ['slack'], t.clock.now() + 365 * 24 * HOUR);
  await t.sweep();
  await rewindSchedules(database, t.clock.now());
  expect((await readTriggers(database.db))[0].next_at).toBe(before.next_at);
  await t.skip(2 * HOUR);
  await t.skip(HOUR);
  expect(t.ops.callsTo('status').length).toBeGreaterThan(1);
});

test.each([
  ['{% set s = "x" %}{% for a in range(40) %}{% set s = s ~ s %}{% endfor %}{{ s | length }}', '16000000 characters'],
  ['{% for a in items %}{% if -1 in items %}x{% endif %}{% endfor %}', '1000 ms'],
])('%s is refused', (template, limit) => {
  expect(() => render(template, { items: Array.from({ length: 100_000 }, (_, index) => index) })).toThrow(limit);
});

test('a schema that takes exponential time refuses the value', async () => {
  const branch = { properties: { a: { $ref: '#' } }, required: ['b'] };
  const value = JSON.parse(`${'{"a":'.repeat(60)}1${'}'.repeat(60)}`);
  expect(await checkArguments({ anyOf: [branch, branch] }, value)).toContain('200 ms');
});

test('YAML of many keys is read, and a repeated one is found', () => {
  const text = Array.from({ length: 20_000 }, (_, index) => `key${index}: 1.50\n`).join('');
  expect(parseYaml(text, 'a.yaml').check(z.record(z.string(), z.string())).key19999).toBe('1.50');
  expect(() => parseYaml(`${text}key7: 1\n`, 'a.yaml')).toThrow(
    'a.yaml:20001: not valid YAML: Map keys must be unique',
  );
});

test('a card of many values is posted with its buttons', async () => {
  const t = await startCore();
  t.model.script(call('ops__job', Object.fromEntries(Array.from({ length: 4000 }, (_, key) => [key, 'a\nb\nc\nd']))));
  await (await t.mention('go')).card('Approve');
});

test('a code block that is opened again keeps half of no character', () => {
  const pieces = split(`~~~${'a'.repeat(19)}😀\n${'line\n'.repeat(60)}`, { limit: 150, format: String });
  expect(pieces.map(({ markdown }) => markdown.isWellFormed())).toEqual([true, true, true]);
});

test('a short answer that takes the lexer exponential time is given up', () => {
  expect(() => split(`[${'`a`'.repeat(60)}`, { limit: 2000, format })).toThrow('200 ms');
});

test('a schema that refers to one big definition many times is compiled', async () => {
  const many = (schema) => ({
    properties: Object.fromEntries(Array.from({ length: 500 }, (_, key) => [`k${key}`, schema])),
  });
  const schema = { ...many({ $ref: '#/$defs/d' }), $defs: { d: many({ type: 'string' }) } };
  expect(await checkArguments(schema, { k1: { k2: 3 } })).toBe('k1.k2 must be string');
});

test('thousands of values pass a pattern with look-ahead', async () => {
  expect(await checkArguments({ items: { pattern: '^(?!-)\\w+$' } }, Array(5000).fill('api'))).toBeUndefined();
});

test('a rate and a poll go on after the clock was a year ahead', async () => {
  const steps = [{ id: 'up', tool: 'ops__status', until: 'false', every: '10s', timeout: '1m' }];
  const t = await startCore({ recipes: { go: { steps } } });
  const { database } = t.app;
  t.clock.advance(365 * 24 * HOUR);
  await t.run('go');
  await overRate(database, 'hook', 1);
  await t.idle();
  t.clock.setBack(365 * 24 * HOUR);
  await wakeDistantTimers(database, t.clock.now());
  expect(await overRate(database, 'hook', 1)).toBeUndefined();
  await t.sweep();
  await t.skip(HOUR);
  expect((await t.ending()).ending).toBe('check_failed');
});
