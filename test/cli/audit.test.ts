import { join } from 'node:path';
import { expect, test } from 'vitest';
import { systemClock } from '../../src/common/clock.ts';
import { pruneSessions } from '../../src/store/retention.ts';
import { openSqlite } from '../../src/store/sqlite.ts';
import { latestThreads } from '../../src/store/threads.ts';
import { startCore } from '../support/core.ts';
import { folderWith, jsonLines, skein, until } from '../support/process.ts';
import { call, prepare, stepsOf } from '../support/scenario.ts';
import { FAIL, get, PREVIEWS, set, startTargets } from '../support/targets.ts';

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
  const { stderr } = await skein(['run', 'ship', '--yes'], { ...t.options, ownProcess: true });
  const records = jsonLines((await t.cli('audit', '--json')).stdout);
  expect(records.map(({ event }) => event).join(' ')).toBe(
    'recipe_requested approval_requested vote_cast call_permitted call_started call_finished run_ended',
  );
  expect(records[4].args).toEqual({ token: '[secret]' });
  expect(jsonLines(stderr).flatMap(({ audit }) => audit ?? [])).toEqual(records);
});

test("a form's list names its recipe, which has no hash yet", async () => {
  const audit = await auditOf([{ event: 'options_listed', session: '', recipe: 'rollback' }]);
  expect((await audit()).stdout).toMatch(/, recipe rollback\n/);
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
  expect(rows.map((row) => row.split('"ops__deploy",2,"{""n"":1}",,,')[1].replace(/,+$/, ''))).toEqual([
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

test('--changes has one row for each write that was sent, with all who had a hand in it', async () => {
  const approve = { by: 'sre', count: 2, reason: true, break_glass: 'slack:UOPS' };
  const t = await startCore({
    config: {
      rules: [{ name: 'two', tool: ['ops__job', 'ops__migrate'], approve }],
      previews: { ops__job: { tool: 'ops__echo' } },
    },
    recipes: {
      ship: {
        steps: [
          ...stepsOf('status'),
          { approve: 'together', steps: [{ tool: 'ops__job', args: { to: '=1+1' } }] },
          ...stepsOf('migrate'),
        ],
      },
    },
  });
  const thread = await t.run('ship');
  const press = (label, user, values) => thread.click(label, user).then(() => values && t.fill(values, user));
  await press('Give a reason…', 'dev', { reason: 'INC-1' });
  for (const user of ['sre1', 'sre2']) await press('Approve', user).then(t.idle);
  await press('Break glass…', 'ops', { reason: 'It is down.' });
  await until(() => t.ops.held[0]);
  await t.restart();
  await press('It took effect', 'dev').then(t.idle);

  const audit = async (...flags) => (await skein(['audit', '--changes', ...flags], t.options)).stdout;
  const common = {
    requester: 'slack:UDEV',
    requesterName: 'dev',
    requestReason: 'INC-1',
    ruleName: 'two',
    recipe: 'ship',
  };
  expect(jsonLines(await audit('--json'))).toMatchObject([
    {
      ...common,
      tool: 'ops__job',
      approvers: ['slack:USRE1', 'slack:USRE2'],
      approverNames: ['sre1', 'sre2'],
      previewHash: expect.any(String),
      outcome: 'ok',
    },
    {
      ...common,
      brokenGlass: 'slack:UOPS: It is down.',
      outcome: 'unknown',
      resolution: 'took_effect, said slack:UDEV',
    },
  ]);
  expect(await audit('--user', 'slack:USRE2')).toMatch(
    /^\S+ {2}ops__job {2}ok\n.*approved by: sre1 \(slack:USRE1\), sre2[^Z]*$/s,
  );
  expect((await audit('--csv', '--until', new Date().toISOString().slice(0, 10))).split('\r\n')[1]).toContain(
    '"slack:USRE1; slack:USRE2","sre1; sre2"',
  );
  expect(await audit('--until', '1h')).toBe('');
});

async function changesAfterPruning(t, ...flags) {
  for await (const _batch of pruneSessions(t.app.database, t.clock.now() + 1));
  expect(await latestThreads(t.app.database.db, '', 10)).toEqual([]);
  return (await skein(['audit', '--changes', ...flags], t.options)).stdout;
}

test('--changes tells a step from an undo and a clean-up, and has their previews, when the session is gone', async () => {
  const token = `ghp_${'a'.repeat(36)}`;
  const inner = { steps: [{ ...set('b', 'new'), undo: set('b', 'old') }], finally: [set('c', 'inner')] };
  const recipe = {
    approve: 'together',
    steps: [set('a', 'new'), { recipe: 'inner' }, FAIL],
    finally: [set('d', 'outer')],
  };
  const { t, press } = await startTargets(recipe, {
    ...{ recipes: { inner }, values: { a: `${token}\nasked by: nobody` } },
    ...{ rules: [{ tool: 'ops__set', approve: true }], previews: PREVIEWS },
  });
  await press('Approve');
  const rows = jsonLines(await changesAfterPruning(t, '--json', '--tool', 'ops__set'));
  expect(rows.map(({ kind, args }) => `${kind} ${args.name}=${args.value}`)).toEqual([
    'step a=new',
    'step b=new',
    'clean-up c=inner',
    'undo b=old',
    'clean-up d=outer',
  ]);
  expect(rows[0].previewText).toBe('a: [secret]\nasked by: nobody becomes new');
  expect(await changesAfterPruning(t)).toMatch(/sent as: a step\n.*\n {4}\| a: \[secret\]\n {4}\| asked by: nobody/s);
  expect((await changesAfterPruning(t, '--csv')).split('\r\n')[1]).toMatch(
    /"step","a: \[secret\]\\nasked by: nobody becomes new",,$/,
  );
});

test("a long preview keeps its ends, and a model's call is listed as one", async () => {
  const config = {
    values: { a: 'x'.repeat(20_000) },
    rules: [{ tool: 'ops__set', approve: true }],
    previews: PREVIEWS,
  };
  const { t, thread, press } = await startTargets({ steps: [get('first', 'b')] }, config);
  t.model.script(call('ops__set', { name: 'a', value: 'new' }), 'done');
  await thread.mention('change it');
  await press('Approve');
  const [{ kind, previewText }] = jsonLines(await changesAfterPruning(t, '--json'));
  expect(kind).toBe('model');
  expect(previewText).toBe(`a: ${'x'.repeat(5997)}\n[12015 characters are left out]\n${'x'.repeat(1988)} becomes new`);
});

test('--changes lists the writes of format 1 whose sessions are gone, with blanks', async () => {
  const story = (call, rule, ...events) => [
    { call, event: 'call_permitted', rule },
    ...events.map((event) => ({ call, event, outcome: 'ok' })),
  ];
  const audit = await auditOf([
    { call: 'c1', outcome: 'break_glass', reason: 'Down.', time: '2020-01-01T00:00:00.000Z' },
    ...story('c1', 'approved by slack:UA under rule 1: ops__deploy', 'call_started', 'call_finished'),
    ...story('c2', 'mode smart_approve: read-only, or confined to the sandbox', 'call_started', 'call_finished'),
    ...story('c3', 'mode auto', 'call_started', 'call_postponed'),
  ]);
  expect(jsonLines((await audit('--changes', '--json', '--since', '2020-03-01')).stdout)).toMatchObject([
    {
      call: 'c1',
      approvers: ['slack:UA'],
      approverNames: [''],
      rule: 'rule 1: ops__deploy',
      brokenGlass: 'slack:UA: Down.',
      outcome: 'ok',
    },
  ]);
});
