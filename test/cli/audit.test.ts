import { join } from 'node:path';
import { expect, test } from 'vitest';
import { systemClock } from '../../src/common/clock.ts';
import { openSqlite } from '../../src/store/sqlite.ts';
import { folderWith, jsonLines, skein } from '../support/process.ts';
import { prepare } from '../support/scenario.ts';

const RECORD = {
  time: '2020-03-01T09:30:00.000Z',
  event: 'vote_cast',
  actor: 'slack:UA',
  requester: 'slack:UB',
  channel: 'slack:C1',
  session: 'abcdef012345',
  tool: 'ops__deploy',
};

/** Runs `skein audit` on a database that holds these records. */
async function auditOf(records) {
  const { dir } = folderWith();
  const { write, close } = await openSqlite(join(dir, '.skein'), systemClock);
  const rows = records
    .map((more) => ({ ...RECORD, ...more }))
    .map((record) => ({ at: Date.parse(record.time), body: JSON.stringify(record) }));
  await write((db) => db.insertInto('audit').values(rows).execute());
  await close();
  return (...flags) => skein(['audit', ...flags], { dir });
}

test('a run is on record, masked, and audit_log copies each record to the log', async () => {
  const token = `ghp_${'a'.repeat(36)}`;
  const t = await prepare({
    env: { LOG_LEVEL: 'info' },
    config: { audit_log: true },
    recipes: { ship: { steps: [{ id: 'go', tool: 'ops__job', args: { token } }] } },
  });
  const { stderr } = await t.cli('run', 'ship', '--yes');
  const records = jsonLines((await t.cli('audit', '--json')).stdout);
  expect(records.map(({ event }) => event).join(' ')).toBe(
    'recipe_requested approval_requested vote_cast call_permitted call_started call_finished',
  );
  expect(records[4].args).toEqual({ token: '[secret]' });
  expect(jsonLines(stderr).flatMap(({ audit }) => audit ?? [])).toEqual(records);
});

test('filters combine, over many pages', async () => {
  const filler = Array.from({ length: 1200 }, (_, index) => ({ call: `c${index}`, tool: 'crm__find' }));
  const audit = await auditOf([
    { call: 'first' },
    ...filler,
    { call: 'toolless', tool: undefined, actor: 'slack:UC' },
    { call: 'recent', time: new Date().toISOString(), requester: 'slack:UC' },
  ]);
  const calls = async (...flags) => jsonLines((await audit('--json', ...flags)).stdout).map(({ call }) => call);
  expect(await calls()).toEqual(['first', ...filler.map(({ call }) => call), 'toolless', 'recent']);
  expect(await calls('--user', 'slack:UC')).toEqual(['toolless', 'recent']);
  expect(await calls('--tool', 'ops__*', '--since', '2020-03-01T10:30+01:00')).toEqual(['first', 'recent']);
  expect(await calls('--since', '2020-03-01 09:31')).toEqual(['recent']);
  expect(await calls('--since', '7d')).toEqual(['recent']);
  expect(await audit('--user', 'webhook:alerts')).toMatchObject({ code: 0, stderr: 'No audit record matches.\n' });
});

test('what people wrote cannot drive the terminal or pass for a record', async () => {
  const more = { reason: 'ok\x1b[2J\n2020 forged\x9b', args: { to: 'a\u202eb "c"' } };
  const audit = await auditOf([more]);
  expect((await audit()).stdout.split('\n')).toEqual([
    '2020-03-01T09:30:00Z  vote_cast  ops__deploy  by slack:UA',
    '    asked by slack:UB, in slack:C1, session abcdef012345',
    '    reason: ok\\u001b[2J\\n2020 forged\\u009b',
    '    args: {"to":"a\\u202eb \\"c\\""}',
    '',
  ]);
  const { stdout } = await audit('--json');
  expect(stdout).toMatch(/^[ -~]+\n$/);
  expect(JSON.parse(stdout)).toEqual({ ...RECORD, ...more });
});

test('CSV cells stay text in a spreadsheet', async () => {
  const guarded = ['=1+1', '+1', '-x', '@SUM(A1)', '  =1', '123456789012345678', '12e345678901', '3/4'];
  const reasons = [...guarded, 'a, "b"\n=c'];
  const audit = await auditOf(reasons.map((reason) => ({ reason, revision: 2, args: { n: 1 } })));
  const [header, ...rows] = (await audit('--csv')).stdout.trimEnd().split('\r\n');
  expect(header).toMatch(/^time,event,actor,requester,.*,tool,revision,args,rule,outcome,reason,ruleName,/);
  expect(rows.map((row) => row.split('"ops__deploy",2,"{""n"":1}",,,')[1])).toEqual([
    ...guarded.map((reason) => `"'${reason}"`),
    '"a, ""b""\\n=c"',
  ]);
});

test.each([
  [['--since', 'yesterday'], 'Write it as 7d'],
  [['--since', '2020-02-30'], 'is not a time'],
  [['--user', 'U0123'], 'slack:U0123'],
  [['--json', '--csv'], 'not both'],
])('%j is refused, with the fix', async (flags, fix) => {
  const result = await skein(['audit', ...flags], folderWith());
  expect(result).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(fix) });
});
