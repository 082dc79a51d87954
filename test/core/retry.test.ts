import { describe, expect, test } from 'vitest';
import { MINUTE } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { call, deferred, parameter, sent, stepsOf, toolResults } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';

const AUTO = { mode: 'auto' };
const DEPLOY = { id: 'ship', tool: 'ops__deploy', args: { service: 'api', environment: 'production' } };
const NOT_THE_REQUESTER = { rules: [{ tool: 'ops__deploy', approve: { by: 'sre', requester: false } }] };

function failOnce(t, tool) {
  const { run } = t.ops.tools[tool];
  t.ops.tools[tool].run = () => {
    t.ops.tools[tool].run = run;
    return { ...say('It broke.'), isError: true };
  };
}

test('Retry goes on with the recipe that failed, whatever has run since', async () => {
  const recipes = {
    alpha: { steps: [...stepsOf('echo', 'status'), DEPLOY], instructions: 'Speak as alpha.' },
    beta: { steps: stepsOf('job'), instructions: 'Speak as beta.' },
  };
  const t = await startCore({ config: AUTO, recipes });
  failOnce(t, 'status');
  const thread = await t.run('alpha');
  await thread.card('Retry');
  const answer = deferred();
  t.model.script(answer.promise);
  await thread.mention('why?');
  await until(() => t.model.requests[0]);
  await thread.mention('run beta');
  await thread.click('Retry');
  await until(t.inboxIsEmpty);
  answer.resolve('Because.');
  await thread.shown('Finished: alpha');
  expect(t.ops.calls.map(({ name }) => name)).toEqual(['echo', 'status', 'job', 'status', 'deploy']);
  await thread.mention('and now?');
  await thread.shown(/^ok/);
  expect(t.model.requests[1].messages[0].content).toContain('Speak as alpha.');
});

describe('nobody approves what they asked for', () => {
  async function expectOnlyOthersApprove(t, thread, barred) {
    for (const user of barred) {
      await thread.click('Approve', user);
      await t.toldPrivately(user, 'someone else must approve');
    }
    expect(t.ops.callsTo('deploy')).toEqual([]);
    await thread.click('Approve', 'sre3');
    await until(() => t.ops.callsTo('deploy').length === 1);
  }

  test('when others have retried it', async () => {
    const t = await startCore({
      config: NOT_THE_REQUESTER,
      recipes: { go: { steps: [...stepsOf('status'), DEPLOY] } },
    });
    failOnce(t, 'status');
    const thread = await t.run('go', { user: 'sre1' });
    await t.idle();
    failOnce(t, 'status');
    await thread.click('Retry', 'sre2');
    await t.idle();
    await t.restart();
    await thread.click('Retry', 'dev');
    expect((await thread.card('Approve')).shown).toContain('Asked by sre1 and sre2 and dev');
    await expectOnlyOthersApprove(t, thread, ['sre1', 'sre2']);
  });

  test.each([
    ['presses Retry', (thread) => thread.click('Retry', 'dev')],
    ['writes to it', (thread) => thread.mention('try again')],
  ])('when the model failed, and someone else %s', async (_how, goOn) => {
    const t = await startCore({ config: NOT_THE_REQUESTER });
    t.model.script({ status: 400 }, call('ops__deploy', DEPLOY.args));
    const thread = await t.mention('deploy', { user: 'sre1' });
    await thread.card('Retry');
    await goOn(thread);
    await expectOnlyOthersApprove(t, thread, ['sre1']);
  });

  test('when they ran a schedule by hand', async () => {
    const nightly = { recipe: 'go', cron: '0 0 1 1 *', channel: 'slack:CGENERAL', by: 'sre' };
    const config = { ...AUTO, ...NOT_THE_REQUESTER, schedules: { nightly } };
    const t = await startCore({ config, recipes: { go: { steps: [DEPLOY] } } });
    t.model.script(call('manage_schedule', { action: 'run_now', job_id: 'nightly' }));
    await (await t.mention('run it now', { user: 'sre1' })).shown(/^ok/);
    await expectOnlyOthersApprove(t, await t.opened(t.sweep), ['sre1']);
  });

  test("when they edited a subagent's task", async () => {
    const t = await startCore({
      config: { rules: [...NOT_THE_REQUESTER.rules, { tool: 'summon__*', approve: { by: 'sre' } }] },
    });
    t.model.script(call('delegate', { instructions: 'Look.' }), call('ops__deploy', DEPLOY.args));
    const thread = await t.mention('go');
    await thread.click('Edit', 'sre1');
    await t.fill({ instructions: 'Deploy.' }, 'sre1');
    await t.idle();
    await thread.click('Approve', 'sre1');
    await t.idle();
    await expectOnlyOthersApprove(t, thread, ['sre1']);
  });

  test('when their recipe failed, and someone else has the model go on with it', async () => {
    const t = await startCore({ config: NOT_THE_REQUESTER, recipes: { go: { steps: [...stepsOf('fail'), DEPLOY] } } });
    t.model.script(call('ops__deploy', DEPLOY.args));
    const thread = await t.run('go', { user: 'sre1' });
    await thread.card('Retry');
    await thread.mention('try again');
    await expectOnlyOthersApprove(t, thread, ['sre1']);
  });

  test('when someone else filled in the rest of their command', async () => {
    const go = { parameters: [parameter('note')], steps: [DEPLOY] };
    const t = await startCore({ config: NOT_THE_REQUESTER, recipes: { go } });
    const thread = await t.mention('run go', { user: 'sre1' });
    await thread.click('Fill in…');
    await t.fill({ note: 'x' });
    await expectOnlyOthersApprove(t, thread, ['sre1']);
  });

  test('when they edited a schedule, which its creator must then confirm', async () => {
    const config = { ...NOT_THE_REQUESTER, default_approve: { by: 'sre' } };
    const t = await startCore({ config, recipes: { go: { steps: [DEPLOY] } } });
    t.model.script(call('manage_schedule', { action: 'create', recipe: 'go', cron_expression: '0 0 1 1 *' }));
    const thread = await t.mention('schedule it');
    await thread.click('Edit', 'sre1');
    await t.fill({ cron_expression: '0 * * * *' }, 'sre1');
    await t.idle();
    await thread.click('Approve', 'sre1');
    await t.idle();
    expect(t.model.requests).toHaveLength(1);
    await thread.click('Approve');
    await expectOnlyOthersApprove(t, await t.opened(() => t.skip(60 * MINUTE)), ['sre1']);
  });

  test('but a later request is only its own asker’s', async () => {
    const t = await startCore({ config: NOT_THE_REQUESTER });
    t.model.script('Hello.', call('ops__deploy', DEPLOY.args));
    const thread = await t.mention('hello', { user: 'sre3' });
    await thread.shown('Hello.');
    await thread.mention('deploy');
    await expectOnlyOthersApprove(t, thread, []);
  });
});

describe('a write whose outcome is unknown', () => {
  const migrate = { id: 'migrate', tool: 'ops__migrate', args: { at: '{{ now }}' }, assert: 'steps.migrate.text' };
  const steps = [...stepsOf('job'), migrate, DEPLOY];
  const viaSubagent = {
    sub_recipes: [{ name: 'inner', path: 'inner.yaml' }],
    steps: [{ id: 'all', tool: 'delegate', args: { source: 'inner' }, continue_on_error: true }],
  };

  async function interrupted(recipe) {
    const t = await startCore({ config: AUTO, recipes: { go: recipe, inner: { steps } } });
    const thread = await t.run('go');
    await until(() => t.ops.held[0]);
    await t.restart();
    expect((await thread.card('It took effect')).buttons).toEqual(['It took effect', 'Run again…']);
    await t.skip(MINUTE);
    const resolutions = async () => (await t.audit()).filter(({ event }) => event === 'outcome_resolved');
    return { t, thread, resolutions, names: () => t.ops.calls.map(({ name }) => name) };
  }

  describe.each([
    ['in a step', { steps }],
    ["in a step's subagent", viaSubagent],
  ])('%s', (_where, recipe) => {
    test('is passed over once someone says that it took effect', async () => {
      const { t, thread, resolutions, names } = await interrupted(recipe);
      await thread.click('It took effect', 'guest');
      await t.toldPrivately('guest', 'do not have access');
      const card = { ...(await thread.card('It took effect')) };
      await Promise.all(['UOPS', 'UDEV'].map((user) => t.fake.click(card, 'It took effect', { user })));
      await thread.shown('Finished: go');
      expect(names()).toEqual(['job', 'migrate', 'deploy']);
      expect(await resolutions()).toMatchObject([
        { actor: 'slack:UOPS', outcome: 'took_effect', tool: 'ops__migrate' },
      ]);
    });

    test('is sent again, just as it was, only from the form that confirms it', async () => {
      const { t, thread, resolutions, names } = await interrupted(recipe);
      await thread.click('Run again…');
      await t.idle();
      expect(names()).toEqual(['job', 'migrate']);
      await t.fill({ reason: 'The table is unchanged.' });
      (await until(() => t.ops.held[1])).finish();
      await thread.shown('Finished: go');
      expect(names()).toEqual(['job', 'migrate', 'migrate', 'deploy']);
      const [args, again] = t.ops.callsTo('migrate');
      expect(again).toEqual(args);
      expect(await resolutions()).toMatchObject([{ outcome: 'run_again', reason: 'The table is unchanged.', args }]);
    });
  });

  test('needs a new word each time', async () => {
    const { t, thread, names } = await interrupted({ steps });
    const first = structuredClone(await thread.card('Run again…'));
    await thread.click('Run again…');
    await t.fill({});
    await until(() => t.ops.held[1]);
    await t.restart();
    await t.idle();
    await t.fill({});
    await t.fake.click(first, 'It took effect');
    await t.idle();
    expect(t.fake.ephemerals.map(({ shown }) => shown)).toEqual(Array(2).fill('The thread has moved on since.'));
    expect(names()).toEqual(['job', 'migrate', 'migrate']);
  });

  test('that only reads gets a plain Retry', async () => {
    const t = await startCore({ recipes: { go: { steps: stepsOf('watch') } } });
    const thread = await t.run('go');
    for (const count of [1, 2]) {
      await until(() => t.ops.held.length === count);
      await t.restart();
    }
    await thread.card('Retry');
  });
});

test("Retry repeats no write that a step's subagent has made", async () => {
  const t = await startCore({
    config: AUTO,
    recipes: { go: { steps: [{ tool: 'delegate', args: { instructions: 'Work.' } }] } },
  });
  t.model.script(call('ops__job'), { status: 400 }, 'Done.');
  const thread = await t.run('go');
  await thread.click('Retry');
  await thread.shown('Finished: go');
  expect(toolResults(t.model.requests[2])).toEqual(['job started']);
});

describe("an edit of a step's call", () => {
  async function edited(recipe) {
    const t = await startCore({ config: NOT_THE_REQUESTER, recipes: { go: recipe } });
    const thread = await t.run('go');
    await thread.click('Edit', 'sre1');
    await t.fill({ environment: 'staging' }, 'sre1');
    await t.idle();
    return { t, thread };
  }
  const TOLD = `sre1 edited this call's arguments to {"service":"api","environment":"staging"}`;

  test('is told to the model', async () => {
    const { t, thread } = await edited({ steps: [DEPLOY], prompt: 'Sum up.' });
    await thread.click('Approve', 'sre2');
    await thread.shown(/^ok/);
    expect(sent(t.model.requests[0])).toContain(TOLD);
  });

  test('is told to the model when the call was stopped too', async () => {
    const { t, thread } = await edited({ steps: [DEPLOY] });
    t.ops.tools.deploy.run = t.ops.tools.migrate.run;
    await thread.click('Approve', 'sre2');
    await until(() => t.ops.held[0]);
    await thread.click('Stop');
    await thread.mention('what happened?');
    await thread.shown(/^ok/);
    expect(sent(t.model.requests[0])).toContain(`${TOLD}\nIts output, as data:\nOutcome unknown`);
  });

  test('holds after Retry, and so does the bar on its editor', async () => {
    const { t, thread } = await edited({ steps: [DEPLOY] });
    failOnce(t, 'deploy');
    await thread.click('Approve', 'sre2');
    await thread.click('Retry');
    await thread.click('Approve', 'sre1');
    await t.toldPrivately('sre1', 'edited it');
    await thread.click('Approve', 'sre2');
    await thread.shown('Finished: go');
    expect(t.ops.callsTo('deploy').map(({ environment }) => environment)).toEqual(['staging', 'staging']);
  });
});

test("a denial in a step's subagent ends the recipe, as any denial does", async () => {
  const go = {
    sub_recipes: [{ name: 'inner', path: 'inner.yaml' }],
    steps: [{ id: 'all', tool: 'delegate', args: { source: 'inner' }, continue_on_error: true }, ...stepsOf('status')],
  };
  const t = await startCore({ recipes: { go, inner: { steps: [DEPLOY] } } });
  const thread = await t.run('go');
  await thread.click('Deny');
  expect((await thread.shown('Step "all" was denied by dev')).buttons).toEqual([]);
  expect(t.ops.calls).toEqual([]);
});
