import { expect, test } from 'vitest';
import { withoutNoise } from '../../src/agent/preview-noise.ts';
import { MINUTE } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { folderWith } from '../support/process.ts';
import { call } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';
import { FAIL, set, startTargets } from '../support/targets.ts';

const NOW = Date.UTC(2027, 0, 3, 1, 57, 47, 500);
const steady = (line) => withoutNoise(line, NOW, NOW + 200);

test.each([
  ['LAST DEPLOYED: Sun Jan  3 01:57:47 UTC 2027', 'LAST DEPLOYED: <now>'],
  ['Date: Sun, 03 Jan 2027 01:57:47 GMT', 'Date: <now>'],
  ['at 2027-01-03T10:57:47.6+09:00, since 2027-01-03T01:57:40Z', 'at <now>, since 2027-01-03T01:57:40Z'],
  ['+++ /dev/stdin\t2027-01-03 01:57:47.566611737 +0000', '+++ /dev/stdin\t<now>'],
  ['+++ after: /home/a/.ansible/tmp/local-27x/tmpkm/t.j2', '+++ after: <scratch>/t.j2'],
  ['diff -u /etc/app.conf /tmp/tmp.Xa81', 'diff -u /etc/app.conf <scratch>/'],
  ['+log_dir: /tmp/gone/a', '+log_dir: /tmp/gone/a'],
  ['runs at 2027-01-03T01:58:47Z', 'runs at 2027-01-03T01:58:47Z'],
])('%s', (line, expected) => {
  expect(steady(line)).toBe(expected);
});

test('a file that is still there is no scratch file', () => {
  const line = `--- ${folderWith({ live: '' }).dir}/live`;
  expect(steady(line)).toBe(line);
});

test('a preview that prints the time holds its votes, until something else in it moves', async () => {
  const t = await startCore({ config: { previews: { ops__deploy: { tool: 'ops__plan' } } } });
  let replicas = 2;
  const run = () => say(`LAST DEPLOYED: ${new Date(t.clock.now()).toISOString()}\nreplicas: ${replicas}`);
  t.ops.tools.plan = { annotations: { readOnlyHint: true }, run };
  t.model.script(call('ops__deploy', { service: 'api' }), 'over');
  const thread = await t.ask('go');
  const approveLater = () => t.skip(MINUTE).then(() => thread.click('Approve').then(t.idle));
  replicas = 3;
  await approveLater();
  expect(t.ops.callsTo('deploy')).toEqual([]);
  await approveLater();
  expect(t.ops.callsTo('deploy')).toHaveLength(1);
});

test("nor does it make an undo take its target for someone else's", async () => {
  const steps = [{ ask: 'Go?' }, { ...set('a', 'new'), undo: set('a', 'old') }, { wait: '5m' }, FAIL];
  const { t, press, writes } = await startTargets({ steps }, { previews: { ops__set: { tool: 'ops__diff' } } });
  t.ops.tools.diff.run = () => say(new Date(t.clock.now()).toUTCString());
  await press('Continue');
  await t.skip(5 * MINUTE);
  expect(writes()).toEqual(['a=new', 'a=old']);
});
