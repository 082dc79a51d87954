import { describe, expect, test } from 'vitest';
import { startBot } from '../../support/bot.ts';
import { SLACK } from '../../support/drivers.ts';
import { until } from '../../support/process.ts';
import { call } from '../../support/scenario.ts';
import { callsTo, received, start, TRANSPORTS } from './harness.ts';

const METHOD = 'agents.sessions.setStatus';

test('without the agent scope, no status is set', async () => {
  const { slack, adapter, place } = await start();
  await adapter.signal(place, 'working');
  expect(callsTo(slack, METHOD)).toEqual([]);
});

test('a workspace without the feature is asked once', async () => {
  const { slack, adapter, place, logs } = await start({ agent: true });
  slack.fail(METHOD, { error: 'feature_disabled' });
  await adapter.signal(place, 'working');
  await adapter.signal(place, 'idle');
  expect(callsTo(slack, METHOD)).toHaveLength(1);
  expect(logs.filter(({ level }) => level !== 'debug')).toEqual([]);
});

test('a refusal in one thread is dropped, and a rate limit is left to the caller to retry', async () => {
  const { slack, adapter, place } = await start({ agent: true });
  await adapter.signal({ channel: 'COUTSIDE', thread: '1.1' }, 'working');
  slack.fail(METHOD, { status: 429 });
  await expect(adapter.signal(place, 'idle')).rejects.toMatchObject({ kind: 'busy' });
  await adapter.signal(place, 'idle');
  expect(slack.statuses(place.thread)).toEqual(['active']);
});

describe.each(TRANSPORTS)('over %s', (transport) => {
  test('the stop control is a stop command in its thread, with one id however often it arrives', async () => {
    const { slack, adapter, host, place } = await start({ agent: true, transport });
    await adapter.signal(place, 'working');
    const { acked, payload } = await slack.pressStop(place, { user: 'UOPS' });
    expect(acked).toBe(true);
    await until(() => slack.statuses(place.thread).at(-1) === 'active');
    await slack.deliver(payload);
    const stop = { id: payload.event_id, user: 'slack:UOPS', where: place, name: 'skein', text: 'stop' };
    expect(received(host.command)).toEqual([stop, stop]);
  });
});

test('a stop that could not be stored is not acknowledged, and leaves the control in place', async () => {
  const { slack, adapter, host, place } = await start({ agent: true });
  await adapter.signal(place, 'working');
  host.command.mockRejectedValueOnce(new Error('disk full'));
  expect(await slack.pressStop(place)).toMatchObject({ acked: false });
  expect(slack.statuses(place.thread)).toEqual(['processing']);
});

test('a run shows as waiting and as working, and the stop control ends it', async () => {
  const t = await startBot(SLACK);
  t.fake.scopes.push('assistant:write');
  await t.restart();
  const status = (wanted) => until(() => t.fake.statuses(thread.id).at(-1) === wanted);
  t.model.script(call('ops__status'), call('ops__migrate'));
  const thread = await t.mention('migrate');
  await status('suspended');
  await thread.click('Approve');
  const migration = await until(() => t.ops.held[0]);
  await status('processing');

  await t.fake.pressStop(thread.said);
  await thread.shown(/^Stopped by/);
  await until(() => migration.cancelled);
  await status('active');
});
