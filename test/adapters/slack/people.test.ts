import { expect, onTestFinished, test, vi } from 'vitest';
import { callsTo, start } from './harness.ts';

test.each([
  [{}, true],
  [{ team_id: 'T2', enterprise_user: { teams: ['T2', 'T1'] } }, true],
  [{ team_id: 'T2', enterprise_user: { teams: ['T2'] } }, false],
  [{ team_id: 'T2' }, false],
  ...['is_restricted', 'is_ultra_restricted', 'is_stranger', 'is_bot', 'deleted'].map((key) => [
    { [key]: true },
    false,
  ]),
])('a person with %j is trusted: %s', async (fields, trusted) => {
  const { slack, adapter, place } = await start();
  Object.assign(slack.users.get('UDEV'), fields);
  expect(await adapter.identify('slack:UDEV', place, [])).toEqual({
    name: 'dev',
    active: !fields.deleted,
    isEmailHidden: true,
    timeZone: 'Etc/UTC',
    email: { missing: expect.stringContaining('users:read.email') },
    trusted,
    groups: [],
  });
});

test.each(['slack:BALERT', 'slack:UNOBODY', 'discord:42'])('%s is not trusted', async (user) => {
  const { adapter, place } = await start();
  expect(await adapter.identify(user, place, ['slack:SSRE'])).toMatchObject({ trusted: false, groups: [] });
});

test('a profile is shared and kept for five minutes, but a failure is not', async () => {
  const { slack, adapter, place } = await start();
  const identify = () => adapter.identify('slack:UDEV', place, []);
  slack.fail('users.info', { status: 429 });
  await expect(identify()).rejects.toMatchObject({ kind: 'busy' });
  await Promise.all([identify(), identify()]);
  await identify();
  expect(callsTo(slack, 'users.info')).toHaveLength(2);

  slack.users.get('UDEV').deleted = true;
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 300_001 });
  onTestFinished(() => vi.useRealTimers());
  expect(await identify()).toMatchObject({ trusted: false });
});

test("a group's members are shared unless they are wanted afresh, and a failed look-up rejects", async () => {
  const { slack, adapter, place } = await start();
  const identify = (fresh = true) =>
    adapter.identify('slack:USRE1', place, ['slack:SSRE', 'slack:SGONE', 'discord:role:7'], fresh);
  expect((await identify()).groups).toEqual(['slack:SSRE']);
  slack.groups.set('SSRE', []);
  expect((await identify(false)).groups).toEqual(['slack:SSRE']);
  expect((await identify()).groups).toEqual([]);
  slack.fail('usergroups.users.list', { error: 'plan_upgrade_required' });
  await expect(identify()).rejects.toThrow('paid plan');
});
