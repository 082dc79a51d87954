import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MINUTE } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { call, toolResults } from '../support/scenario.ts';

// Logs its call. A file that is named after its argument makes it fail, or be killed.
const SCRIPT = `echo "$1 $SKEIN_REQUESTER $SKEIN_RUN $SKEIN_CALL" >> calls.log
if [ -e "kills-$1" ]; then kill -9 $$; fi
[ ! -e "fails-$1" ]`;
const tool = (more) => ({
  description: 'Logs.',
  parameters: [{ key: 'what' }],
  run: ['sh', '-c', SCRIPT, 'sh', '{{ what }}'],
  ...more,
});
const extensions = {
  svc: {
    type: 'custom',
    envs: { SKEIN_REQUESTER: 'forged' },
    tools: { write: tool(), read: tool({ read_only: true }) },
  },
};
const write = (what, more) => ({ tool: 'svc__write', args: { what }, ...more });

async function start(recipe, faults = [], config = {}) {
  const t = await startCore({ recipes: { go: recipe }, config: { mode: 'auto', extensions, ...config } });
  for (const fault of faults) t.write(fault, '');
  const thread = await t.run('go');
  await t.idle();
  const log = join(t.dir, 'calls.log');
  const lines = () =>
    (existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : []).map((line) => line.split(' '));
  return {
    ...{ t, thread, lines },
    mend: (fault) => rmSync(join(t.dir, fault)),
    press: (label, user = 'ops') => thread.click(label, user).then(t.idle),
    /** Each call's argument, and which of the distinct values of SKEIN_CALL it had. */
    calls: () => lines().map(([what, , , id]) => `${what} ${[...new Set(lines().map((line) => line[3]))].indexOf(id)}`),
  };
}

test("tries and another person's Retry, after a restart, are the same call of the same requester and run", async () => {
  const { t, lines, calls, mend, press } = await start({ steps: [write('a'), write('b', { tries: 2 })] }, ['fails-b']);
  await t.skip(MINUTE);
  await t.restart();
  mend('fails-b');
  await press('Retry');
  expect(calls()).toEqual(['a 0', 'b 1', 'b 1', 'b 1']);
  const [{ session, call: id }] = (await t.audit()).filter(({ event }) => event === 'call_started');
  const [[, , run, first]] = lines();
  expect([run, first]).toEqual([expect.stringMatching(`^${session}-\\d+$`), `${run}-${id}`]);
  expect(lines().map((line) => line.slice(1, 3))).toEqual(Array(4).fill(['slack:UDEV', run]));
});

test('Run again, after an unknown outcome, is the same call', async () => {
  const { t, calls, mend, press } = await start({ steps: [write('a')] }, ['kills-a']);
  mend('kills-a');
  await press('Run again…', 'dev');
  await t.fill({ reason: 'I looked.' }).then(t.idle);
  expect(calls()).toEqual(['a 0', 'a 0']);
});

test('after an undo, a Retry makes new calls, and an undo that is tried again is the same', async () => {
  const steps = [write('a', { undo: write('back') }), write('b')];
  const { calls, mend, press } = await start({ steps }, ['fails-b', 'fails-back']);
  mend('fails-back');
  await press('Try clean-up again', 'dev');
  await press('Retry');
  expect(calls()).toEqual(['a 0', 'b 1', 'back 2', 'back 2', 'a 3', 'b 4', 'back 5']);
});

test('a step of finally that is tried again is the same call of the same run', async () => {
  const { lines, calls, mend, press } = await start({ steps: [write('a')], finally: [write('z')] }, ['fails-z']);
  mend('fails-z');
  await press('Try clean-up again', 'dev');
  expect([calls(), new Set(lines().map(([, , run]) => run)).size]).toEqual([['a 0', 'z 1', 'z 1'], 1]);
});

test('each item, each poll and each preview is a call of its own', async () => {
  const poll = { id: 'up', tool: 'svc__read', args: { what: 'p' }, until: 'steps.up.ok', every: '1m', timeout: '1h' };
  const config = {
    previews: { svc__write: { tool: 'svc__read', args: { what: 'look' } } },
    rules: [{ tool: 'svc__write', when: { what: 'b' }, approve: true }],
  };
  const { t, lines, mend, press } = await start(
    { steps: [write('a', { for_each: [1, 2] }), poll, write('b')] },
    ['fails-p'],
    config,
  );
  mend('fails-p');
  await t.skip(MINUTE);
  await press('Approve', 'dev');
  expect(
    lines()
      .map(([what]) => what)
      .join(' '),
  ).toBe('a a p p look look b');
  expect(new Set(lines().map(([, , , id]) => id)).size).toBe(7);
});

test("the shell has them too, for a model's call in the name of whoever asked", async () => {
  const developer = { type: 'builtin', sandbox: 'none' };
  const t = await startCore({ config: { mode: 'auto', extensions: { developer } } });
  t.model.script(call('developer__shell', { command: 'echo "$SKEIN_REQUESTER $SKEIN_CALL"' }), 'done');
  await t.ask('who am I?', { user: 'ops' });
  expect(toolResults(t.model.requests[1])[0]).toMatch(/^slack:UOPS \w+-\d+-c\d+/);
});
