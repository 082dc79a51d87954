// Inputs that would end or freeze the process. Each test would outlast its timeout without its limit.
import { expect, test } from 'vitest';
import { format } from '../../adapters/discord/format.ts';
import { split } from '../../src/chat/draw/split.ts';
import { boundedMatcher } from '../../src/common/patterns.ts';
import { checkArguments } from '../../src/extensions/index.ts';
import { render } from '../../src/recipes/template/render.ts';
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
  const items = Array.from({ length: 200_000 }, (_, index) => ({ id: index % 100_000 }));
  expect(render('{{ items | unique | length }} {{ [1, "1", 2, "a", "a"] | unique }}', { items })).toBe(
    '100000 [1,2,"a"]',
  );
  expect(() => render('{% for a in range(6000) %}{% for b in range(6000) %}x{% endfor %}{% endfor %}', {})).toThrow(
    '200000 turns',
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
