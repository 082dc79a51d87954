// Each thread that release 0.1.0 left half-way goes on. These tests look only at the chat, the servers and the ending.

import { describe, expect, test } from 'vitest';
import { listEarlierRuns } from '../../src/runtime/run-list.ts';
import { listRuns } from '../../src/store/runs.ts';
import { HOUR, MINUTE } from '../support/clock.ts';
import { call, sent, toolNames, toolResults } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';
import { resume } from './stored-runs.ts';

describe('a plan', () => {
  test('at 1 of 2 keeps its vote, and needs a second person', async () => {
    const { thread, press, sets, ending } = await resume('plan-at-1-of-2');
    await press('Approve', { user: 'sre1' });
    expect(sets()).toEqual([]);
    await press('Approve', { user: 'sre2' });
    expect(sets()).toEqual(['eu new', 'us new', 'ap new']);
    expect(await ending()).toBe('passed');
    await thread.shown('Changed: deploy (eu), deploy (us), deploy (ap)');
  });

  test('at 1 of 2 covers its undos too', async () => {
    const { t, press, sets, ending } = await resume('plan-at-1-of-2');
    t.ops.tools.status.run = ({ region }) => say({ healthy: region !== 'us' });
    await press('Approve', { user: 'sre2' });
    expect(sets()).toEqual(['eu new', 'us new', 'us old', 'eu old']);
    expect(await ending()).toBe('check_failed');
  });

  test('at 1 of 2 expires when it was to', async () => {
    const { t, press, sets, ending } = await resume('plan-at-1-of-2');
    await t.skip(HOUR);
    await press('Approve', { user: 'sre2' });
    expect([sets(), await ending()]).toEqual([[], 'denied']);
  });

  test('that is under way covers the rest of its calls, while their previews hold', async () => {
    const { t, thread, sets } = await resume('plan-under-way');
    await t.skip(5 * MINUTE);
    t.ops.tools.echo.run = () => say('It has moved.');
    await t.skip(5 * MINUTE);
    expect(sets()).toEqual(['us new']);
    expect((await thread.card('Approve')).shown).toMatch(/ap new.*It has moved.*0 of 2/s);
  });
});

describe('a rollback', () => {
  test('whose next undo waits on a card makes only that undo', async () => {
    const { thread, press, sets, ending } = await resume('undo-on-a-card');
    expect(sets()).toEqual([]);
    await press('Approve');
    expect([sets(), await ending()]).toEqual([['a old'], 'failed']);
    await thread.shown('Undone: a, b');
  });

  test('that crashed between two undos makes the second', async () => {
    const { thread, sets, ending } = await resume('undo-after-a-crash');
    expect([sets(), await ending()]).toEqual([['a old'], 'failed']);
    await thread.shown('Undone: a, b');
  });

  test('that is over is retried from the first step that was undone', async () => {
    const { press, sets, ending } = await resume('rolled-back');
    await press('Retry');
    expect([sets(), await ending()]).toEqual([['eu new', 'us new', 'ap new'], 'passed']);
  });

  test.each([
    ['Undo', ['b old', 'a old', 'after stopped'], 'Undone: a, b'],
    ['Leave as is', ['after stopped'], 'left in place: a, b'],
    ['an hour', ['after stopped'], 'left in place: a, b'],
  ])('that is on offer takes %s for an answer', async (choice, calls, said) => {
    const { t, thread, press, sets, ending } = await resume('offer');
    expect(sets()).toEqual([]);
    await (choice === 'an hour' ? t.skip(HOUR) : press(choice));
    expect([sets(), await ending()]).toEqual([calls, choice === 'an hour' ? 'needs_attention' : 'stopped']);
    await thread.shown(said);
  });

  test.each([
    ['offer-taken', ['b old', 'a old', 'after stopped'], 'Undone: a, b'],
    ['offer-declined', ['after stopped'], 'left in place: a, b'],
  ])('keeps the answer that its offer got: %s', async (name, calls, said) => {
    const { thread, press, sets, ending } = await resume(name);
    await press('Approve');
    expect([sets(), await ending()]).toEqual([calls, 'stopped']);
    await thread.shown(said);
  });
});

describe('a step', () => {
  test('of finally that waits on a card is followed by the rest', async () => {
    const { press, sets, ending } = await resume('finally-on-a-card');
    await press('Approve');
    expect([sets(), await ending()]).toEqual([['after finished', 'very_last'], 'finished']);
  });

  test('that waits ends on time, and the next reads the results from before', async () => {
    const { t, sets, ending } = await resume('wait');
    await t.skip(4 * MINUTE);
    expect(sets()).toEqual([]);
    await t.skip(MINUTE);
    expect([sets(), await ending()]).toEqual([['done false'], 'finished']);
  });

  test('that waits can be stopped', async () => {
    const { t, press, sets, ending } = await resume('wait');
    await press('Stop');
    await t.skip(5 * MINUTE);
    expect([sets(), await ending()]).toEqual([[], 'stopped']);
  });

  test('that polls looks again when it is due', async () => {
    const { t, sets, ending } = await resume('poll');
    expect(t.ops.calls).toEqual([]);
    await t.skip(MINUTE);
    expect([sets(), await ending()]).toEqual([['z'], 'finished']);
  });

  test('that polls counts its timeout from its first look', async () => {
    const { t, sets, ending } = await resume('poll');
    t.ops.tools.status.run = () => say({ healthy: false });
    for (let minute = 1; minute < 10; minute++) await t.skip(MINUTE);
    expect([sets(), await ending()]).toEqual([[], 'check_failed']);
  });

  test('that asks is still for its group, and an earlier answer is kept', async () => {
    const { t, press, sets, ending } = await resume('ask');
    await press('Cancel');
    await t.toldPrivately('dev', 'not for you');
    await press('Continue', { user: 'sre2' });
    await t.fill({ count: '9' }, 'sre2');
    expect([await ending(), sets()]).toEqual(['finished', ['4 and 9']]);
  });

  test('that failed twice is where Retry goes on', async () => {
    const { press, sets, ending } = await resume('failed-twice');
    await press('Retry');
    expect([sets(), await ending()]).toEqual([['b', 'z'], 'finished']);
  });

  test('reads large and structured results from before', async () => {
    const { t, press, ending } = await resume('large-result');
    await press('Continue');
    const text = Array.from({ length: 900 }, (_, line) => `setting_${line} = ${7 * line}`).join('\n');
    expect(t.ops.calls).toEqual([{ name: 'job', args: { text, middle: 'host-600.lan', replicas: 3 } }]);
    expect(await ending()).toBe('finished');
  });

  test('in a loop with at_once goes on in each turn that had begun', async () => {
    const { press, sets, ending } = await resume('at-once');
    expect(sets()).toEqual([]);
    await press('Approve', { on: 'ap new' });
    expect(sets()).toEqual(['ap new', 'sa new']);
    await press('Approve', { on: 'us new' });
    expect([sets(), await ending()]).toEqual([['ap new', 'sa new', 'us new', '4 regions'], 'finished']);
  });
});

describe('a write whose outcome is unknown', () => {
  test('is not sent again, if it was under way', async () => {
    const { thread, sets } = await resume('write-under-way');
    await thread.card('It took effect');
    expect(sets()).toEqual([]);
  });

  test.each([
    ['unknown', 'It took effect', ['z'], 'finished'],
    ['unknown', 'Run again…', ['b new', 'z'], 'finished'],
    ['unknown-with-offer', 'It took effect', ['z'], 'finished'],
    ['unknown-with-offer', 'Run again…', ['b new', 'z'], 'finished'],
    ['unknown-with-offer', 'Undo', ['a old'], 'failed'],
  ])('waits for a word: %s, %s', async (name, choice, calls, end) => {
    const { t, press, sets, ending } = await resume(name);
    await press(choice);
    if (choice === 'Run again…') await t.fill({});
    expect([await ending(), sets()]).toEqual([end, calls]);
  });

  test('counts as done once someone has said so, and is undone with the rest', async () => {
    const { press, sets, ending } = await resume('unknown-resolved');
    await press('Deny');
    expect([sets(), await ending()]).toEqual([['b old', 'a old'], 'denied']);
  });
});

describe('a lock', () => {
  test('of a sub-recipe is held until that ends, and its caller goes on', async () => {
    const { t, thread, press, sets } = await resume('sub-recipe-with-lock');
    const other = await t.run('other', { user: 'ops' });
    await other.shown('"db" is held by dev');
    await press('Approve');
    await thread.shown('Finished: go');
    await other.click('Retry', 'ops');
    await other.shown('Finished: other');
    expect(sets()).toEqual(['b new', 'z', 'other']);
  });

  test('passes to the run that was queued, ahead of a later one', async () => {
    const { t, threads, press, sets } = await resume('lock-queue');
    await (await t.run('go', { user: 'sre2' })).shown('Queued');
    await press('Continue', { user: 'ops' });
    await t.sweep();
    await threads[2].card('Continue');
    expect(sets()).toEqual(['sre1']);
  });

  test('is given up on in time', async () => {
    const { t, threads, sets } = await resume('lock-queue');
    await t.skip(30 * MINUTE);
    await threads[2].shown('the lock "api" is held by ops');
    expect(sets()).toEqual([]);
  });
});

describe("a model's call", () => {
  test('keeps its edit, its reason, its vote and its preview', async () => {
    const { t, thread, press, sets } = await resume('preview');
    t.model.script('It is set.', 'As I said.');
    await press('Approve', { user: 'sre2' });
    expect(sets()).toEqual(['edited']);
    await thread.shown('It is set.');
    // What someone else asked under the card reaches the model only once that run is over.
    await thread.mention('and now?').then(t.idle);
    expect(t.model.requests.map((request) => sent(request).includes('It sets one value.'))).toEqual([false, true]);
  });

  test('is not sent if its preview has moved since', async () => {
    const { t, thread, press, sets } = await resume('preview');
    t.ops.tools.echo.run = () => say('It has moved.');
    await press('Approve', { user: 'sre2' });
    expect(sets()).toEqual([]);
    expect((await thread.card('Approve')).shown).toMatch(/It has moved.*0 of 2/s);
  });

  test('that was approved and not sent can be tried again', async () => {
    const { press, sets, ending } = await resume('postponed');
    expect(sets()).toEqual([]);
    await press('Try again', { user: 'sre1' });
    expect([sets(), await ending()]).toEqual([['a'], 'finished']);
  });

  test('has a question under its card answered, and still waits', async () => {
    const { t, thread, press, sets } = await resume('aside-under-way');
    await thread.shown(/^ok/);
    expect(toolResults(t.model.requests[0]).at(-1)).toContain('healthy');
    expect(t.ops.calls).toEqual([]);
    await press('Approve');
    expect(sets()).toEqual(['a']);
  });

  test('in a subagent is answered to that subagent, and the subagent to its parent', async () => {
    const { t, thread, press, sets } = await resume('subagent');
    t.model.script('It is set.', 'The subagent says so.');
    await press('Approve');
    expect(sets()).toEqual(['a']);
    expect(t.model.requests.map(toolResults)).toEqual([['done'], ['It is set.']]);
    await thread.shown('The subagent says so.');
  });

  test('that asks a question gets the choice', async () => {
    const { t, press } = await resume('questions');
    await press('us');
    expect(JSON.parse(toolResults(t.model.requests[0]).at(-1))).toMatchObject({ answer: 'us' });
  });

  test('can search the part of a large result that was cut', async () => {
    const { t, thread } = await resume('large-result-for-the-model');
    const readMore = (request) => {
      const [, id] = toolResults(request)[0].match(/id "([^"]+)"/);
      return call('results__read', { id, search: 'setting_670 ' });
    };
    t.model.script(readMore);
    await thread.mention('what is setting 670?').then(t.idle);
    const results = toolResults(t.model.requests[1]);
    expect(results.map((text) => text.includes('setting_670 = 4690'))).toEqual([false, true]);
  });

  test.each(['signed-in', 'workspaces'])('goes on after what its thread set up: %s', async (name) => {
    const { press, sets, ending } = await resume(name);
    await press('Approve');
    expect([sets(), await ending()]).toEqual([['a'], 'finished']);
  });
});

test("a recipe's check in its second attempt runs, and the model is not asked again", async () => {
  const { t, press, ending } = await resume('checked-output');
  await press('Approve');
  expect([await ending(), t.model.requests]).toEqual(['passed', []]);
});

test('a long conversation keeps its summary, what was overheard and the extension that was switched on', async () => {
  const { t, thread } = await resume('conversation');
  await thread.mention('where were we?').then(t.idle);
  const [request] = t.model.requests;
  expect(sent(request)).toMatch(/They talked about a picture.*heron.*a remark on the side.*where were we/s);
  expect(sent(request)).not.toMatch(/before the renewal|I cannot see it/);
  expect(toolNames(request).join()).toContain('memory__');
});

test("a webhook's run waits for its group, and then hears of the latest post", async () => {
  const { t, press, sets } = await resume('webhook');
  await press('Approve');
  expect(sets()).toEqual([]);
  await press('Approve', { user: 'sre1' });
  expect(sets()).toEqual(['a']);
  expect(sent(t.model.requests[0])).toMatch(/one pod down.*two pods down.*three pods down/s);
});

test('a schedule stays paused until it is resumed', async () => {
  const { t, threads, sets } = await resume('schedule');
  await t.skip(HOUR);
  expect(sets()).toEqual([]);
  await threads[2].mention('schedules resume tick', { user: 'ops' });
  await t.skip(HOUR);
  expect(sets()).toEqual(['a']);
});

test.each([
  ['plan-at-1-of-2', [{ state: 'waiting', waiting_for: 'approval from sre (1 of 2)' }]],
  ['rolled-back', [{ state: 'ended', ending: 'check_failed' }]],
  ['failed-twice', [{ ending: 'failed' }, { ending: 'failed' }]],
  ['lock-queue', [{ lock: 'api' }, { waiting_for: 'the lock api' }, { ending: 'finished' }]],
])('the runs of %s are listed', async (name, runs) => {
  const { t } = await resume(name);
  await listEarlierRuns(t.app);
  expect(await listRuns(t.app.database.db, {})).toMatchObject(runs);
});
