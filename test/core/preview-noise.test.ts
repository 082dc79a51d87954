import { expect, test } from 'vitest';
import { steadyLines, withoutNoise } from '../../src/agent/calls/preview-noise.ts';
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
  ['at: 2027-01-03 10:57:47.589181382 +0900 JST m=+0.222385565', 'at: <now>'],
  ['at: 1798941467, 1798941467600, since 1798941400', 'at: <now>, <now>, since 1798941400'],
  ['runs at 2027-01-03T01:58:47Z', 'runs at 2027-01-03T01:58:47Z'],
])('%s', (line, expected) => {
  expect(steady(line)).toBe(expected);
});

test('a file that is still there is no scratch file', () => {
  const line = `--- ${folderWith({ live: '' }).dir}/live`;
  expect(steady(line)).toBe(line);
});

const refresh = (name, id = name) => `aws_instance.${name}: Refreshing state... [id=${id}]`;
const read = (time) => `module.net.data.aws_vpc.main["a b"]: Read complete after ${time} [id=vpc-1]`;
const STILL = 'data.aws_vpc.main: Still reading... [10s elapsed]';
const task = (name, ...results) => [`TASK [${name}] *****`, ...results, ''].join('\n');
const edit = (host, port) => `--- before\n+++ after\n@@ -0,0 +1 @@\n+port=${port}\n\nchanged: [${host}]`;
const debug = (host, text) => `ok: [${host}] => {\n    "msg": "${text}"\n}`;
const item = (host, name) => `changed: [${host}] => (item=${name})`;
const LOCAL_TIME = new Date(NOW).toLocaleString('sv').replaceAll('-', '/');
const notice = (text) => `${LOCAL_TIME} NOTICE: ${text}`;
const skipped = (file, verb = 'copy') => notice(`${file}: Skipped ${verb} as --dry-run is set (size 3)`);
const statistics = (time) => `${notice('')}\nTransferred:   \t 6 B / 6 B, 100%\nElapsed time:   ${time}\n`;
const deleted = (count) => `${notice('')}\nDeleted:   ${count} (files), 0 (dirs)\nElapsed time:   0.1s\n`;
const FOUND = 'NOTICE: S3 bucket site: 2 differences found';
const object = (digit, at = '2027-01-03T01:57:47Z') => {
  const uid = `${digit}2af8646-90d8-4ce7-8d53-6afeae3d596b`;
  return [`+  creationTimestamp: "${at}"`, '+  labels:', `+    controller-uid: ${uid}`, `+  uid: ${uid}`];
};
const settled = (parts) => steadyLines(parts.join('\n').split('\n'), parts.join('\n'), NOW, NOW + 200);

test.each([
  ["a plan's reads", [refresh('a'), refresh('b'), read('0s')], [STILL, read('1m2s'), refresh('b'), refresh('a')]],
  ["Ansible's hosts", [task('x', edit('a', 1), edit('b', 2))], [task('x', edit('b', 2), edit('a', 1))]],
  ['their messages', [task('x', debug('a', 1), debug('b', 2))], [task('x', debug('b', 2), debug('a', 1))]],
  ['their warnings', [task('x'), '[WARNING]: a', '[WARNING]: b'], [task('x'), '[WARNING]: b', '[WARNING]: a']],
  [
    "rclone's files",
    [skipped('a'), skipped('b'), statistics('0.1s')],
    [skipped('b'), statistics('1m0.0s'), skipped('a'), statistics('1m2.0s')],
  ],
  [
    "rclone's speed and progress",
    [skipped('a'), notice(''), 'Transferred: 6 B / 6 B, 100%, 0 B/s, ETA -', 'Checks: 2 / 2', 'Elapsed time: 59.1s'],
    [
      ...[notice(''), 'Deleted: 1 (files)', 'Elapsed time: 1m0.4s', 'Checking:', ' * a: checking', '', skipped('a')],
      ...[notice(''), 'Transferred: 6 B / 6 B, 100%, 3 B/s, ETA 0s', 'Checks: 3 / 3', 'Elapsed time: 1m3.0s'],
    ],
  ],
  ["rclone's report", ['+ a', '* b', FOUND], ['* b', '+ a', FOUND]],
  ['the uid of a new object', object(1), object(2)],
])('no change: %s', async (_name, one, other) => {
  expect(await settled(one)).toEqual(await settled(other));
});

test.each([
  ['the order of statements', ['COPY a;', 'DROP a;'], ['DROP a;', 'COPY a;']],
  ['the order of a log', [notice('copy'), notice('drop')], [notice('drop'), notice('copy')]],
  ['the order of a diff', ['@@ -0,0 +1,2 @@', '+ a', '+ b', FOUND], ['@@ -0,0 +1,2 @@', '+ b', '+ a', FOUND]],
  ['a resource that was replaced', [refresh('a', 'i-1')], [refresh('a', 'i-2')]],
  ['hosts that swap diffs', [task('x', edit('a', 1), edit('b', 2))], [task('x', edit('b', 1), edit('a', 2))]],
  ['hosts that swap messages', [task('x', debug('a', 1), debug('b', 2))], [task('x', debug('b', 1), debug('a', 2))]],
  ['the order of tasks', [task('x', 'ok: [a]'), task('y', 'ok: [a]')], [task('y', 'ok: [a]'), task('x', 'ok: [a]')]],
  ["the order of a host's loop", [task('x', item('a', 1), item('a', 2))], [task('x', item('a', 2), item('a', 1))]],
  ['what rclone does to a file', [skipped('a'), skipped('b', 'delete')], [skipped('b'), skipped('a', 'delete')]],
  [
    'which of two runs of rclone deletes a file',
    [skipped('a'), skipped('b', 'delete'), statistics('0.1s'), skipped('c'), statistics('0.1s')],
    [skipped('a'), statistics('0.1s'), skipped('b', 'delete'), skipped('c'), statistics('0.1s')],
  ],
  ["rclone's totals, after `tail`", [skipped('z', 'delete'), deleted(3)], [skipped('z', 'delete'), deleted(3000)]],
  ["a script's own list after rclone's", [skipped('a'), ' * restart api'], [skipped('a'), ' * restart db']],
  ['the uid of an older object', object(1, '2026-01-01T00:00:00Z'), object(2, '2026-01-01T00:00:00Z')],
])('a change: %s', async (_name, one, other) => {
  expect(await settled(one)).not.toEqual(await settled(other));
});

test('votes hold when lines that came in order by chance come in another', async () => {
  const t = await startCore({ config: { previews: { ops__deploy: { tool: 'ops__plan' } } } });
  const lines = [refresh('a'), refresh('b')];
  t.ops.tools.plan = { annotations: { readOnlyHint: true }, run: () => say(lines.join('\n')) };
  t.model.script(call('ops__deploy', { service: 'api' }), 'over');
  const thread = await t.ask('go');
  lines.reverse();
  await thread.click('Approve');
  await t.idle();
  expect(t.ops.callsTo('deploy')).toHaveLength(1);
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
