import { pino } from 'pino';
import { expect, test, vi } from 'vitest';
import { loadConfig } from '../../src/app/config.ts';
import { createSecrets } from '../../src/config/secrets/index.ts';
import { endOrphanedRuns } from '../../src/runtime/orphans.ts';
import { openDatabase } from '../../src/store/open.ts';
import { launchBot, startBot, startProcess } from '../support/bot.ts';
import { SLACK } from '../support/drivers.ts';
import { onBothDatabases } from '../support/postgres.ts';
import { launch, until } from '../support/process.ts';
import { call, prepare, sent, toolResults } from '../support/scenario.ts';
import { AUTO, logged } from './support.ts';

onBothDatabases((newDatabase) => {
  test('SIGTERM lets a tool finish and starts nothing, and the rest resumes after a restart', async () => {
    const t = await startProcess(SLACK, { config: AUTO, env: await newDatabase() });
    t.model.script(call('ops__migrate'));
    const thread = await t.mention('migrate');
    const migration = await until(() => t.ops.held[0]);
    const exited = t.bot.kill('SIGTERM');
    await logged(t.bot, 'stopping');
    const late = await t.mention('hello');
    migration.finish('all rows moved');
    expect(await exited).toMatchObject({ code: 0 });
    expect([migration.cancelled, t.model.requests.length, late.said.acked]).toEqual([false, 1, true]);

    await t.restart();
    await Promise.all([thread.shown(/^ok/), late.shown(/^ok/)]);
    expect(t.model.requests.flatMap(toolResults)).toEqual(['all rows moved']);
  });

  test('Stop is heard while a tool is being waited for', async () => {
    const t = await startProcess(SLACK, {
      config: { ...AUTO, limits: { shutdown_grace: '1h' } },
      env: await newDatabase(),
    });
    t.model.script(call('ops__migrate'));
    const thread = await t.mention('migrate');
    await until(() => t.ops.held[0]);
    const exited = t.bot.kill('SIGTERM');
    await logged(t.bot, 'stopping');
    await thread.say('stop');
    expect(await exited).toMatchObject({ code: 0 });
    await t.restart();
    await thread.shown(/^Stopped by/);
  });

  test('the run of a `skein run` that was killed is ended, with its write as unknown', async () => {
    const recipes = { go: { steps: [{ id: 'a', tool: 'ops__migrate' }] } };
    const { ops, options, events } = await prepare({ config: AUTO, recipes, env: await newDatabase() });
    const killed = launch(['run', 'go'], options);
    await until(() => ops.held[0]);
    await killed.kill();
    const database = await openDatabase(loadConfig(options.env, options.dir));
    const workplace = { database, secrets: createSecrets({}), log: pino({ level: 'silent' }), onStored() {} };
    await endOrphanedRuns(workplace, Date.now() - 30_000);
    expect((await events()).at(-1).type).toBe('call_started');
    await endOrphanedRuns(workplace, Date.now() + 120_000);
    await database.close();
    expect((await events()).slice(-2)).toMatchObject([{ outcome: 'unknown' }, { ending: 'failed' }]);
  });

  test('a tool that outlasts the grace is cancelled, and ends as unknown', async () => {
    const config = { ...AUTO, limits: { shutdown_grace: '0.1s' } };
    const t = await startProcess(SLACK, { config, env: await newDatabase() });
    t.model.script(call('ops__migrate'), 'I will check');
    const thread = await t.mention('migrate');
    await until(() => t.ops.held[0]);
    expect(await t.bot.kill('SIGTERM')).toMatchObject({ code: 0 });
    await t.restart();
    await thread.shown('I will check');
    expect(toolResults(t.model.requests.at(-1))[0]).toContain('Outcome unknown');
    expect(t.ops.calls).toHaveLength(1);
  });

  test('a read-only tool that outlasts the grace is sent again', async () => {
    const recipes = { look: { steps: [{ id: 'a', tool: 'ops__watch' }] } };
    const t = await startBot(SLACK, {
      config: { limits: { shutdown_grace: '0.1s' } },
      recipes,
      env: await newDatabase(),
    });
    const thread = await t.run('look');
    await until(() => t.ops.held[0]);
    await t.restart('SIGTERM');
    (await until(() => t.ops.held[1])).finish();
    await thread.shown('Finished: look');
  });

  test('requests that keep failing do not hold up SIGTERM, and are taken in order after it', async () => {
    const t = await startProcess(SLACK, { config: { limits: { shutdown_grace: '1h' } }, env: await newDatabase() });
    const mend = t.fake.fail('users.info', {
      status: 500,
      times: Infinity,
      when: ({ user }) => user === t.chat.ids.dev,
    });
    const thread = await t.mention('first');
    await thread.mention('second', { user: 'ops' });
    await logged(t.bot, 'could not act on an input');
    expect(await t.bot.kill('SIGTERM')).toMatchObject({ code: 0 });
    mend();
    await t.restart();
    await expect.poll(() => t.model.requests.map(sent).at(-1)).toMatch(/first.*second/s);
  });
});

test('clean restarts are not crashes', async () => {
  const t = await startBot(SLACK);
  t.model.script(...Array(6).fill({ chunks: [new Promise(() => {})] }));
  const thread = await t.mention('think');
  for (let round = 1; round <= 6; round++) {
    await until(() => t.model.requests.length === round);
    await t.restart('SIGTERM');
  }
  await thread.shown(/^ok/);
});

test('a download that hangs does not outlast the grace, and is read after a restart', async () => {
  const t = await startProcess('Discord', { config: { limits: { shutdown_grace: '0.1s' } } });
  const onDownload = vi.fn().mockReturnValueOnce(new Promise(() => {}));
  const file = t.fake.hostFile({ name: 'app.log', content: 'disk full', onDownload });
  const thread = await t.mention('why?', { files: [file] });
  await until(() => onDownload.mock.calls.length > 0);
  expect(await t.bot.kill('SIGTERM')).toMatchObject({ code: 0 });
  await t.restart();
  await thread.shown(/^ok/);
  expect(sent(t.model.requests[0])).toContain('disk full');
});

test("a platform's error is logged without the message that it refused", async () => {
  const t = await startProcess('Discord');
  t.fake.fail('create_message', { status: 500, times: 5 });
  t.model.script('a private matter');
  await (await t.mention('hello')).shown('a private matter');
  expect(t.bot.output.stderr).toContain('could not draw');
  expect(t.bot.output.stderr).not.toContain('private matter');
});

test.each([
  ['a message', 'poison'],
  ['a recipe', 'run look poison'],
])('%s that kills each worker is set aside, and its thread goes on', async (_, text) => {
  const parameters = [{ key: 'x', input_type: 'string', requirement: 'required', description: 'What to look at' }];
  const t = await startBot(SLACK, {
    recipes: { look: { parameters, instructions: 'Mind {{ x }}.', prompt: 'Look.' } },
  });
  const thread = await t.mention('hello');
  await thread.shown(/^ok/);
  let crashes = 0;
  t.model.respond(async (request) => {
    if (!sent(request).includes('poison')) return 'better';
    crashes++;
    await t.bot.kill();
    return 'never seen';
  });
  await thread.mention(text);
  for (await t.bot.exited; crashes < 5; await t.bot.exited) t.bot = launchBot(t.options);
  await t.restart();
  await thread.shown('Skein stopped each time that it worked on this');
  await thread.say('something else');
  await thread.shown('better');
  expect(sent(t.model.requests.at(-1))).toMatch(/hello.*A message is left out.*something else/s);
});

test('a slot that is set aside says so, under the card that it had posted', async () => {
  const t = await startBot(SLACK, { recipes: { tick: { steps: [{ id: 'go', tool: 'ops__status' }] } } });
  await t.bot.kill();
  // The card arrives, and Skein dies before it hears of that.
  const mends = ['chat.postMessage', 'chat.update'].map((method) =>
    t.fake.fail(method, { when: () => void t.bot.kill() }),
  );
  t.configure({ schedules: { tick: { recipe: 'tick', cron: '* * * * * *', channel: 'slack:CGENERAL' } } });
  for (let crashes = 0; crashes < 5; crashes++) {
    t.bot = launchBot(t.options);
    await t.bot.exited;
  }
  t.configure();
  for (const mend of mends) mend();
  await t.restart();
  const [{ root, thread }, ...others] = t.chat.roots();
  await t.threadAt(thread, root.channel).shown('Skein stopped each time that it worked on this');
  expect(others).toEqual([]);
});

test('a command that is set aside says so, on the card that it had posted', async () => {
  const t = await startBot('Discord', { recipes: { tick: { steps: [{ id: 'go', tool: 'ops__status' }] } } });
  t.fake.limits.nonceMs = 0;
  const mend = t.fake.fail('create_thread_from_message', { when: () => void t.bot.kill() });
  await t.slash('tick');
  await t.bot.exited;
  for (let crashes = 1; crashes < 5; crashes++) {
    t.bot = launchBot(t.options);
    await t.bot.exited;
  }
  mend();
  await t.restart();
  await t.toldPrivately('dev', 'I had to set aside what was sent');
  expect(t.chat.roots().map(({ root }) => root.shown)).toEqual([expect.stringMatching(/^tick could not start/)]);
  await logged(t.bot, 'set an input aside');
  expect(await (await fetch(`${t.bot.url}/metrics`)).text()).toContain(
    'skein_inputs_set_aside_total{platform="discord"} 1',
  );
});
