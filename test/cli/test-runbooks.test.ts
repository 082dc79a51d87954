import { expect, test } from 'vitest';
import { parameter, prepare } from '../support/scenario.ts';

const set = (name, value) => ({ tool: 'ops__set', args: { name, value } });
const undoable = (name) => ({ ...set(name, 'new'), undo: set(name, 'old') });

const recipes = {
  host: {
    parameters: [parameter('name')],
    steps: [
      {
        lock: '{{ name }}',
        steps: [undoable('{{ name }}'), { id: 'boot', tool: 'ops__boot', args: { name: '{{ name }}' }, tries: 2 }],
      },
    ],
    outputs: { booted: '{{ steps.boot.text }}' },
  },
  fleet: {
    approve: 'together',
    steps: [
      {
        id: 'all',
        recipe: 'host',
        values: { name: '{{ item }}' },
        for_each: ['a', 'b', 'c'],
        at_once: 2,
        max_failures: 1,
      },
    ],
    outputs: { failed: '{{ steps.all.failed }}', first: '{{ steps.all.by_item.a.data.booted }}' },
  },
  night: {
    approve: 'together',
    parameters: [parameter('when', 'datetime')],
    steps: [{ id: 'night', at: '{{ when }}', lock: 'db', steps: [set('a', 'new')] }],
  },
  access: {
    steps: [
      { id: 'grant', ...undoable('role') },
      { id: 'hold', wait: '2h' },
      { id: 'sure', ask: 'More?' },
    ],
    finally: [set('ending', '{{ ending }}')],
  },
};
const config = {
  mode: 'auto',
  freezes: { day: { from: '2031-03-01 08:00', to: '2031-03-01 20:00' } },
  rules: [
    { tool: ['ops__set', 'ops__boot'], approve: true },
    { tool: 'ops__set', during: 'day', deny: 'Not by day.' },
  ],
};

async function run(...cases) {
  const t = await prepare({ recipes, config });
  t.write('all.test.yaml', JSON.stringify(cases.map((one, index) => ({ name: `case ${index}`, ...one }))));
  const { stdout, stderr } = await t.cli('test', 'all.test.yaml');
  return stdout + stderr;
}

const down = (name) => ({ when: { name }, error: 'It is down.' });

test('called recipes, tries, block locks, tolerated failures and outputs are played', async () => {
  const fleet = (ops__boot, expected) => ({
    recipe: 'fleet',
    results: { ops__boot },
    expect: { cards: 1, ...expected },
  });
  const output = await run(
    fleet([{ text: 'up' }], { ending: 'finished', outputs: { failed: [], first: 'up' } }),
    fleet([down('b'), { when: { name: 'b' }, text: 'up at last' }], { outputs: { failed: [] } }),
    fleet([down('b')], { ending: 'finished', outputs: { failed: ['b'] } }),
    fleet([down('b'), down('c')], { ending: 'failed' }),
    {
      ...{ recipe: 'host', values: { name: 'a' }, results: { ops__boot: { error: 'It is down.' } } },
      expect: { ending: 'failed', calls: [set('a', 'new'), 'ops__boot', 'ops__boot', set('a', 'old')] },
    },
  );
  expect(output).toContain('5 of 5 cases pass.');
});

test("a block's time is judged against the case's own, and by the freezes of that time", async () => {
  const night = (when, expected) => ({ recipe: 'night', at: '2031-03-01T12:00', values: { when }, expect: expected });
  const output = await run(
    night('2031-03-02T02:00Z', { ending: 'finished', cards: 1, calls: [set('a', 'new')] }),
    night('2031-03-01T19:00Z', { ending: 'denied', cards: 0, calls: [] }),
    night('2031-03-01T02:00Z', { ending: 'failed', cards: 0, calls: [] }),
    { ...night('2031-03-02T02:00Z', { ending: 'stopped', cards: 1, calls: [] }), stop: 'night' },
  );
  expect(output).toContain('4 of 4 cases pass.');
});

test('Stop is pressed at a card, a wait, an ask, or while a call runs', async () => {
  const [grant, revoke, last] = [set('role', 'new'), set('role', 'old'), set('ending', 'stopped')];
  const stopped = (more, calls, ending = 'stopped') => ({ recipe: 'access', ...more, expect: { ending, calls } });
  const output = await run(
    stopped({ stop: 'grant' }, [last]),
    stopped({ stop: 'hold' }, [grant, last]),
    stopped({ stop: 'sure', undo: true }, [grant, revoke, last]),
    stopped({ results: { ops__set: { when: { name: 'role' }, stop: true } } }, [grant, last]),
  );
  expect(output).toContain('4 of 4 cases pass.');
});

test('a wrong output, and a Stop that was never pressed, fail their cases', async () => {
  const output = await run(
    { recipe: 'fleet', expect: { outputs: { failed: ['b'] } } },
    { recipe: 'access', stop: 'hold', votes: { answer: 'deny' }, expect: { ending: 'denied' } },
  );
  expect(output).toMatch(/outputs\.failed: expected \["b"\], got \[\].*never waited at "hold".*0 of 2 cases pass/s);
  expect(await run({ recipe: 'access', stop: 'hodl', expect: { cards: 1 } })).toContain('Did you mean "hold"?');
  expect(await run({ recipe: 'fleet', expect: { outputs: { faild: [] } } })).toContain('has no output "faild"');
});
