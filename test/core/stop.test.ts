import { describe, expect, test } from 'vitest';
import { ChatError } from '../../src/chat/port.ts';
import { SECOND } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { call, deferred, parameter, stepsOf, toolResults } from '../support/scenario.ts';

const RECIPES = {
  go: { steps: stepsOf('job') },
  slow: { steps: stepsOf('watch') },
  upload: { parameters: [parameter('notes', 'file')], steps: [{ tool: 'ops__job', args: { notes: '{{ notes }}' } }] },
};

/** No download ends until `finish` is called. */
async function withSlowFiles(config = { mode: 'auto' }) {
  const t = await startCore({ config, recipes: RECIPES });
  const [started, done] = [deferred(), deferred()];
  t.fake.before.download = () => started.resolve() ?? done.promise;
  t.model.respond((request) => (toolResults(request).length > 0 ? 'ok' : call('ops__job')));
  const file = t.chat.file({ name: 'notes.txt', type: 'text/plain', content: 'Notes.' });
  /** Lets a Stop's short wait for earlier inputs run out. */
  const stopped = (look) =>
    until(() => t.clock.advance(SECOND) ?? look().some(({ shown }) => shown.includes('had not begun')));
  async function finish() {
    done.resolve();
    await t.idle();
  }
  return { t, file, downloading: started.promise, stopped, finish };
}

describe('Stop covers a request whose file is still downloading', () => {
  test.each([
    ['a message', 'do it', (_t, thread) => thread.mention('stop')],
    ['a recipe', 'run upload', (_t, thread) => thread.mention('stop')],
    ['by a bare "cancel"', 'do it', (_t, thread) => thread.say('cancel')],
    ['by someone else', 'do it', (_t, thread) => thread.mention('stop', { user: 'ops' })],
    ['by a slash command', 'do it', (t) => t.slash('stop')],
    ['from outside the thread', 'run upload', (t) => t.mention('stop')],
  ])('%s', async (_what, text, stop) => {
    const { t, file, downloading, stopped, finish } = await withSlowFiles();
    const thread = await t.mention(text, { files: [file] });
    await downloading;
    await thread.mention('run go');
    await stop(t, thread);
    await stopped(thread.replies);
    await finish();
    await t.restart();
    await t.idle();
    expect(thread.texts()).toEqual([expect.stringContaining('stopped 2 requests')]);
    expect([t.ops.calls, t.model.requests]).toEqual([[], []]);

    await thread.mention('run go');
    await thread.shown('Finished: go');
  });

  test('also when the download ends before the Stop is acted on', async () => {
    const { t, file, downloading, finish } = await withSlowFiles();
    const thread = await t.mention('run upload', { files: [file] });
    await downloading;
    await thread.mention('stop');
    await finish();
    expect(thread.texts()).toContain('Stopped by dev.');
    expect(t.ops.calls).toEqual([]);
  });

  test("a form's, which then gets no thread", async () => {
    const { t, file, downloading, finish } = await withSlowFiles();
    await t.slash('upload');
    await t.fill({ notes: file });
    await downloading;
    await t.slash('stop');
    await until(() => t.clock.advance(SECOND) ?? t.inboxIsEmpty());
    await finish();
    expect([t.ops.calls, t.chat.roots()]).toEqual([[], []]);
  });

  test('but not by someone without access', async () => {
    const { t, file, downloading, finish } = await withSlowFiles();
    const thread = await t.mention('run upload', { files: [file] });
    await downloading;
    await thread.mention('stop', { user: 'guest' });
    await finish();
    expect(t.ops.calls).toHaveLength(1);
  });
});

test('Stop covers the recipes that are queued, and a message that was held writes only on a new word', async () => {
  const { t } = await withSlowFiles();
  const thread = await t.run('slow');
  await until(() => t.ops.held[0]);
  await thread.mention('run go', { user: 'ops' });
  await thread.mention('start the job');
  await thread.click('Stop');
  expect((await thread.card('Approve')).shown).toContain('asked for before a stop');
  expect(t.ops.callsTo('job')).toEqual([]);
  await thread.click('Approve');
  await t.idle();
  expect(t.ops.callsTo('job')).toHaveLength(1);
});

test('a held message that the model failed to answer still asks first when a later run takes it up', async () => {
  const { t } = await withSlowFiles();
  const thread = await t.run('slow');
  await until(() => t.ops.held[0]);
  t.model.script({ status: 400 });
  await thread.mention('start the job');
  await thread.click('Stop');
  await thread.card('Retry');
  await thread.mention('are you there?');
  expect((await thread.card('Approve')).shown).toContain('asked for before a stop');
  expect(t.ops.callsTo('job')).toEqual([]);
});

test("from outside the thread it covers that person's own requests, and nobody else's", async () => {
  const { t } = await withSlowFiles();
  const thread = await t.run('slow');
  await until(() => t.ops.held[0]);
  await thread.mention('run go', { user: 'ops' });
  await thread.mention('run go', { user: 'sre1' });
  await t.slash('stop', { user: 'ops' });
  await thread.shown('ops stopped 1 request');
  t.ops.held[0].finish();
  await t.idle();
  const starts = (await t.audit()).filter(({ event, tool }) => event === 'call_started' && tool === 'ops__job');
  expect(starts).toMatchObject([{ requester: 'slack:USRE1' }]);
  expect(thread.texts()).toContain('Finished: slow.');
});

test('no call starts while a Stop that has come in is being looked up', async () => {
  const t = await startCore({ config: { mode: 'auto' } });
  const [reply, asked, known] = [deferred(), deferred(), deferred()];
  t.model.script(reply.promise);
  const thread = await t.mention('do it');
  await until(() => t.model.requests[0]);
  t.fake.before.identify = (name) => name === 'ops' && (asked.resolve() ?? known.promise);
  await thread.mention('stop', { user: 'ops' });
  await asked.promise;
  reply.resolve({ text: 'Starting.', ...call('ops__job') });
  await thread.shown('Starting.');
  known.resolve();
  await thread.shown('Stopped by ops.');
  expect(t.ops.calls).toEqual([]);
});

test('a Stop does not wait behind a vote that waits out a rate limit', async () => {
  const t = await startCore({ config: { default_approve: { by: 'sre' } } });
  t.model.script(call('ops__job'));
  const thread = await t.ask('go');
  let limited = false;
  t.fake.before.identify = async (name) => {
    limited ||= name === 'sre1';
    if (name === 'sre1') throw new ChatError('busy', 'Slow down.', 60 * SECOND);
  };
  await thread.click('Approve', 'sre1');
  await until(() => limited);
  await thread.mention('stop');
  await thread.shown('Stopped by dev');
});
