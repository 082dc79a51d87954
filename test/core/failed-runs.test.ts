// What a failed run keeps while other things happen in its thread, and what may be sent a second time.
import { describe, expect, test } from 'vitest';
import { MINUTE } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { call, deferred, sent, stepsOf } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';

const AUTO = { mode: 'auto' };
const DEPLOY = { id: 'ship', tool: 'ops__deploy', args: { service: 'api', environment: 'production' } };
const VIA_INNER = { sub_recipes: [{ name: 'inner', path: 'inner.yaml' }] };
const DELEGATE = { id: 'all', tool: 'delegate', args: { source: 'inner' } };

const names = (t) => t.ops.calls.map(({ name }) => name);
const withButton = (thread, label) => thread.replies().filter(({ buttons }) => buttons.includes(label));
const mend = (t) => Object.assign(t.ops.tools.fail, { run: () => say('Fine.') });

/** Kills Skein during the first `migrate`. Any later one succeeds. */
async function loseTheResult(t) {
  await until(() => t.ops.held[0]);
  t.ops.tools.migrate.run = () => say('Migrated.');
  await t.restart();
  await t.idle();
}

test('each failed recipe keeps its own Retry, until it is run anew', async () => {
  const recipes = { alpha: { steps: stepsOf('job', 'fail') }, beta: { steps: stepsOf('fail', 'echo') } };
  const t = await startCore({ config: AUTO, recipes });
  const thread = await t.run('alpha');
  for (const name of ['beta', 'beta']) await thread.mention(`run ${name}`).then(t.idle);
  mend(t);
  await t.restart();
  const cards = withButton(thread, 'Retry');
  expect(cards).toHaveLength(2);
  for (const card of cards) await t.fake.click(card, 'Retry').then(t.idle);
  expect(names(t)).toEqual(['job', 'fail', 'fail', 'fail', 'fail', 'fail', 'echo']);
  expect(withButton(thread, 'Retry')).toEqual([]);
});

test('a Retry that is stopped before it begins can be pressed again, and still counts as asking', async () => {
  const config = { ...AUTO, rules: [{ tool: 'ops__echo', approve: true }] };
  const t = await startCore({ config, recipes: { go: { steps: stepsOf('job', 'fail', 'echo') } } });
  const thread = await t.run('go');
  await thread.card('Retry');
  t.model.script(deferred().promise);
  await thread.mention('why?');
  await until(() => t.model.requests[0]);
  await thread.click('Retry', 'ops');
  await thread.mention('stop').then(t.idle);
  mend(t);
  await thread.click('Retry');
  expect((await thread.card('Approve')).shown).toContain('Asked by ops and dev');
  expect(names(t)).toEqual(['job', 'fail', 'fail']);
});

test('a retried step asks for what its first card did, though its tool is marked read-only since', async () => {
  const t = await startCore({ recipes: { go: { steps: stepsOf('job') } } });
  const thread = await t.run('go');
  await thread.card('Approve');
  Object.assign(t.ops.tools.job, {
    annotations: { readOnlyHint: true },
    inputSchema: { type: 'object', title: 'New' },
  });
  await thread.click('Approve');
  await thread.click('Retry');
  await thread.card('Approve');
  expect(names(t)).toEqual([]);
});

describe('a write whose outcome is unknown is not sent again unasked', () => {
  const expectConfirmation = async (t, thread) => {
    expect((await thread.card('Approve')).shown).toContain('the same call was sent before');
    expect(names(t)).toEqual(['migrate']);
    await thread.click('Approve');
    await until(() => names(t).length === 2);
  };

  test('by the model', async () => {
    const t = await startCore({ config: AUTO });
    t.model.script(call('ops__migrate'), call('ops__migrate'));
    const thread = await t.mention('migrate');
    await loseTheResult(t);
    await expectConfirmation(t, thread);
  });

  test('by a run that was waiting behind it', async () => {
    const t = await startCore({ config: AUTO, recipes: { go: { steps: stepsOf('migrate') } } });
    const thread = await t.run('go');
    await thread.mention('run go');
    await until(t.inboxIsEmpty);
    await loseTheResult(t);
    await expectConfirmation(t, thread);
  });

  test('but it is for someone who asks after they were told', async () => {
    const t = await startCore({ config: AUTO });
    t.model.script(call('ops__migrate'), 'It may have run.', call('ops__migrate'));
    const thread = await t.mention('migrate');
    await loseTheResult(t);
    await thread.mention('it did not, do it again').then(t.idle);
    expect(names(t)).toEqual(['migrate', 'migrate']);
  });
});

describe('a plan does not ask about a write that someone has settled', () => {
  const migrate = { tool: 'ops__migrate', undo: { tool: 'ops__job' } };
  async function begin(...later) {
    const recipes = { go: { steps: [{ approve: 'together', steps: [migrate, ...later] }] } };
    const t = await startCore({ config: AUTO, recipes });
    const thread = await t.run('go');
    await loseTheResult(t);
    await thread.click('Leave as is');
    await t.idle();
    return { t, thread };
  }

  test('after Run again…', async () => {
    const { t, thread } = await begin();
    await thread.click('Run again…');
    await t.fill({});
    expect([(await t.ending()).ending, names(t)]).toEqual(['finished', ['migrate', 'migrate']]);
  });

  test('after It took effect, an undo and a Retry', async () => {
    const { t, thread } = await begin({ tool: 'ops__fail' });
    await thread.click('It took effect');
    await t.idle();
    mend(t);
    await thread.click('Retry');
    expect([(await t.ending()).ending, names(t)]).toEqual(['finished', ['migrate', 'fail', 'job', 'migrate', 'fail']]);
  });
});

test("nothing is built on an unknown write by a step's subagent", async () => {
  const steps = [{ tool: 'delegate', args: { instructions: 'Migrate.' }, continue_on_error: true }, DEPLOY];
  const t = await startCore({ config: AUTO, recipes: { go: { steps } } });
  t.model.script(call('ops__migrate'), { status: 400 });
  const thread = await t.run('go');
  await loseTheResult(t);
  await thread.shown('It had sent ops__migrate, whose outcome is unknown.');
  expect(names(t)).toEqual(['migrate']);
});

test("a proxy's timeout is no verdict on a write", async () => {
  const t = await startCore({ config: AUTO, recipes: { go: { steps: stepsOf('job') } } });
  t.ops.tools.job.run = () => Promise.reject(Object.assign(new Error('Request timed out'), { code: -32001 }));
  await (await t.run('go')).card('It took effect');
});

test('a subagent that is polled may read, and may not write', async () => {
  const go = { ...VIA_INNER, steps: [{ ...DELEGATE, until: 'false', timeout: '1m' }] };
  const t = await startCore({ config: AUTO, recipes: { go, inner: { steps: [...stepsOf('status'), DEPLOY] } } });
  const thread = await t.run('go');
  await t.skip(MINUTE);
  await thread.shown('ops__deploy is not read-only');
  expect(new Set(names(t))).toEqual(new Set(['status']));
});

test("an edit of a retried subagent's call repeats none of its writes", async () => {
  const config = { ...AUTO, rules: [{ tool: 'summon__*', approve: true }] };
  const recipes = { go: { ...VIA_INNER, steps: [DELEGATE] }, inner: { steps: stepsOf('job', 'fail') } };
  const t = await startCore({ config, recipes });
  const thread = await t.run('go');
  await thread.click('Approve');
  await thread.click('Retry');
  mend(t);
  await thread.click('Edit');
  await t.fill({ max_turns: '3' }).then(t.idle);
  await thread.click('Approve');
  await thread.shown('Finished: go');
  expect(names(t)).toEqual(['job', 'fail', 'fail']);
});

test('the model hears what a failed subagent had done, and of the edit', async () => {
  const recipes = { go: { ...VIA_INNER, prompt: 'Ship.' }, inner: { steps: [DEPLOY, ...stepsOf('fail')] } };
  const t = await startCore({ recipes });
  t.model.script(call('delegate', { source: 'inner' }));
  const thread = await t.run('go');
  await thread.click('Edit');
  await t.fill({ environment: 'staging' }).then(t.idle);
  await thread.click('Approve');
  await thread.shown(/^ok/);
  expect(sent(t.model.requests[1])).toMatch(/It had run ops__deploy\. dev edited .*staging/);
});

describe('Stop', () => {
  test('covers a request that the model failed to answer', async () => {
    const t = await startCore({ config: AUTO });
    t.model.script({ status: 400 }, call('ops__job'));
    const thread = await t.ask('start the job');
    await thread.mention('stop');
    await thread.shown('will make no write unasked');
    await thread.mention('hello');
    expect((await thread.card('Approve')).shown).toContain('before a stop');
  });

  test('covers what was queued, though its own run ended while the press was on its way', async () => {
    const t = await startCore({ recipes: { go: { steps: stepsOf('job') } } });
    const answer = deferred();
    t.model.script(call('ops__status'), answer.promise);
    const thread = await t.mention('look');
    const status = structuredClone(await thread.card('Stop'));
    await thread.mention('run go');
    await until(t.inboxIsEmpty);
    answer.resolve({ status: 400 });
    await thread.card('Approve');
    await t.fake.click(status, 'Stop');
    expect(await t.ending()).toMatchObject({ ending: 'stopped' });
  });
});

test('no call starts while a denial of it is on its way', async () => {
  const t = await startCore({ config: { rules: [{ tool: 'ops__job', approve: { by: 'sre' } }] } });
  t.model.script(call('ops__job'));
  const thread = await t.ask('go');
  // The first look-up is the voter's, the second the gate's own, and the third that of whoever denies.
  const holds = [undefined, deferred(), deferred()];
  let lookUps = 0;
  t.fake.before.identify = () => holds[lookUps++]?.promise;
  await thread.click('Approve', 'sre1');
  await until(() => lookUps === 2);
  await thread.click('Deny', 'sre2');
  await until(() => lookUps === 3);
  holds[1].resolve();
  await until(() => lookUps > 3);
  holds[2].resolve();
  await thread.shown('Denied by sre2');
  expect(names(t)).toEqual([]);
});
