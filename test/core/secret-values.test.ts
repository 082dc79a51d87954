import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { MINUTE } from '../support/clock.ts';
import { exitsOf, placesWith } from '../support/leaks.ts';
import { until } from '../support/process.ts';
import { call, toolResults } from '../support/scenario.ts';
import { ASKS_TWO, BROKEN, FAIL, get, PREVIEWS, set, startTargets, TWO } from '../support/targets.ts';

const PASSWORD = `Zq8v'Lm2"Xw9 Rt4/Kp7&Hs3\\Nb6`;
const OTHER = 'Yc1Jd5Fg0UaMx7Vb2Qw';
const LABEL = '‹secret from new›';
const NEW = { ...get('new', 'vault'), secret: true };
const USE = { id: 'use', ...set('db', '{{ steps.new.text }}') };
const WAIT = { wait: '5m' };
const VAULT = { values: { vault: `${PASSWORD}\n` } };

const withTools = (tools) => ({ extensions: { own: { type: 'custom', tools } } });
const rows = (t) => t.app.database.db.selectFrom('sealed').select('id').execute();
const leaks = (t, value = PASSWORD) => placesWith(value, exitsOf(t));

function scratch() {
  const dir = mkdtempSync(join(tmpdir(), 'skein-secret-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  return dir;
}

test('the check for leaks finds a result that is not marked secret', async () => {
  const { t } = await startTargets({ steps: [get('new', 'vault'), USE] }, VAULT);
  await t.idle();
  expect(leaks(t)).toEqual(expect.arrayContaining(['chat', expect.stringContaining('skein.db')]));
});

test('a secret reaches its tool across a restart, is shown by its name, cannot be edited, and is then erased', async () => {
  const { t, thread, world, press } = await startTargets(
    { steps: [NEW, USE], prompt: 'Report on {{ steps.new.text }}.', outputs: { password: '{{ steps.new.text }}' } },
    { ...VAULT, rules: ASKS_TWO },
  );
  t.model.script('Done.');
  const card = await thread.card('Approve');
  expect([card.shown.includes(LABEL), card.buttons.includes('Edit')]).toEqual([true, false]);
  await t.fake.click({ ...card, buttonIds: { Edit: card.buttonIds.Approve.replace('approve', '?edit') } }, 'Edit');
  await t.toldPrivately('dev', 'cannot be edited');
  await t.restart();
  await press('Approve', 'sre1', 'sre2');

  expect([(await t.ending()).ending, world.get('db')]).toEqual(['finished', PASSWORD]);
  expect(JSON.stringify(t.model.requests)).toContain(`Report on ${LABEL}.`);
  expect((await t.audit()).find(({ write }) => write).args).toEqual({ name: 'db', value: LABEL });
  expect(thread.texts().at(-1)).toContain(LABEL);
  expect(JSON.stringify([t.fake.drawn, t.model.requests, await t.audit()])).not.toMatch(/[\uFDD0-\uFDEF]/);
  expect([leaks(t), await rows(t)]).toEqual([[], []]);
});

test('each field of its data is a secret, keeps its type, and is concealed before it is first used', async () => {
  const data = { user: 'reporting', login: { password: PASSWORD }, port: 543_210 };
  const steps = [
    NEW,
    get('config', 'config'),
    set('db', 'url {{ steps.new.data.login.password }}'),
    set('port', '{{ steps.new.data.port }}'),
  ];
  const { t, thread, world } = await startTargets(
    { steps },
    { values: { vault: data, config: `user=reporting password=${PASSWORD}` } },
  );
  await t.idle();
  expect([world.get('db'), world.get('port')]).toEqual([`url ${PASSWORD}`, 543_210]);
  expect(thread.text()).toContain(`user=reporting password=${LABEL}`);
  expect(leaks(t)).toEqual([]);
});

test.each([
  ['a field that is not there', { a: 'x' }, 'data.password', 'has nothing at "data.password"'],
  ['an empty text', '\n', 'text', 'has nothing at "text"'],
  ['a letter of its text', PASSWORD, 'text[0]', 'has nothing at "text.0"'],
])('%s fails its step before anyone is asked', async (_name, vault, field, reason) => {
  const steps = [NEW, set('db', `{{ steps.new.${field} }}`)];
  const { t, writes } = await startTargets({ steps }, { values: { vault }, rules: ASKS_TWO });
  expect([(await t.ending()).reason, writes()]).toEqual([expect.stringContaining(reason), []]);
});

test.each([
  ['as it is', PASSWORD],
  ['in JSON', JSON.stringify({ password: PASSWORD })],
  ['in a URL', `postgres://app:${encodeURIComponent(PASSWORD)}@db/app`],
  ['in base64', Buffer.from(`app:${PASSWORD}`).toString('base64')],
  ['in hex', Buffer.from(PASSWORD).toString('hex')],
  ['in a long text', `${'x\n'.repeat(700_000)}${PASSWORD}\n${'y\n'.repeat(1000)}`],
])('a later result that has it %s is stored without it, and is written back exactly', async (_name, config) => {
  const steps = [NEW, WAIT, get('config', 'config'), WAIT, set('copy', '{{ steps.config.text }}')];
  const { t, world } = await startTargets({ steps }, { values: { vault: PASSWORD, config } });
  await t.skip(5 * MINUTE);
  await t.restart();
  await t.skip(5 * MINUTE);
  expect([world.get('copy') === config, leaks(t)]).toEqual([true, []]);
});

test('an error and a preview that repeat it are stored without it, and a preview is never given it', async () => {
  const faults = { [`db=${PASSWORD}`]: { ...BROKEN, content: [{ type: 'text', text: `"${PASSWORD}" is too weak` }] } };
  const options = { values: { vault: PASSWORD, db: PASSWORD }, faults, rules: ASKS_TWO, previews: PREVIEWS };
  const { t, thread, press } = await startTargets({ steps: [NEW, USE] }, options);
  expect((await thread.card('Approve')).shown).toContain(`db: ${LABEL} becomes ${LABEL}`);
  await press('Approve', 'sre1', 'sre2');
  expect((await t.ending()).reason).toContain('is too weak');
  expect(t.ops.callsTo('diff').map(({ value }) => value)).toEqual([LABEL, LABEL]);
  expect(leaks(t)).toEqual([]);
});

test('a result that repeats a secret can still be checked for its other words', async () => {
  const check = "'welcome' in steps.login.text and 'secret' not in steps.login.text and steps.login.text != 'denied'";
  const steps = [NEW, { ...get('login', 'login'), assert: check }];
  const { t } = await startTargets({ steps }, { values: { vault: PASSWORD, login: `welcome, ${PASSWORD}` } });
  expect((await t.ending()).ending).toBe('passed');
});

test.each([
  { args: { name: 'a', value: '{{ steps.new.text | upper }}' } },
  { args: { name: 'a', value: '{{ steps.new.text | length }}' } },
  { args: { name: 'a', value: '{{ steps.new.text | reverse }}' } },
  { args: { name: 'a', value: '{{ steps.new.text[0:4] }}' } },
  { args: { name: 'a', value: '{{ steps.new.data.port + 1 }}' } },
  { args: { name: 'a', value: '{{ steps.new.data.x | default("y") }}' } },
  { args: { name: 'a', value: '{{ {"password": steps.new.text} | tojson }}' } },
  { args: { name: 'a', value: 'all: {{ [steps.new.text] }}' } },
  { args: { name: 'a', value: '{{ [steps.new.text] | map("upper") }}' } },
  { args: { name: 'a', value: '{% for c in steps.new.text %}{{ c }} {% endfor %}' } },
  { if: 'steps.new.text == "guess"' },
  { if: '"Z" in steps.new.text' },
  { if: 'steps.new.text > "M"' },
  { if: 'steps.new.data.isSet' },
  { if: 'steps.new.data.x is defined' },
  { for_each: 'steps.new.data' },
])('%j is refused when the recipe is read', async (fields) => {
  const { t } = await startTargets(
    { steps: [FAIL] },
    { recipes: { bad: { steps: [NEW, { ...set('a', 'b'), ...fields }] } } },
  );
  await t.slash('bad');
  await t.toldPrivately('dev', /works on a secret|is a secret, and a loop/);
});

test('a filter on a later result that holds it fails its step, and sends nothing mangled', async () => {
  const steps = [NEW, get('config', 'config'), set('copy', '{{ steps.config.text | urlencode }}')];
  const { t, writes } = await startTargets({ steps }, { values: { vault: PASSWORD, config: `pw=${PASSWORD}` } });
  expect([(await t.ending()).reason, writes()]).toEqual([expect.stringContaining('works on a secret'), []]);
});

test('what a person types or a model writes is only text, even the very reference', async () => {
  const ask = { id: 'ask', ask: 'Which?', parameters: [{ key: 'value' }] };
  const { t, thread, world } = await startTargets(
    { steps: [NEW, ask, set('typed', '{{ steps.ask.data.value }}')], prompt: 'Go on.' },
    VAULT,
  );
  await thread.card('Continue');
  const { text: reference } = (await t.events()).find(({ isSecret }) => isSecret);
  t.model.script(call('ops__set', { name: 'written', value: reference }), 'Done.');
  await thread.click('Continue');
  await t.fill({ value: LABEL }).then(t.idle);
  expect([world.get('typed'), world.get('written')]).toEqual([LABEL, LABEL]);
});

test.each([
  [[{ tool: 'ops__set', when: { value: 'hunter*' }, deny: 'Too weak.' }], 'auto', 'denied'],
  [[{ tool: 'ops__set', when: { value: '*' }, allow: true }], 'approve', undefined],
  [[{ tool: 'ops__set', when: { name: 'other' }, deny: 'Not that.' }], 'auto', 'finished'],
])('a "when" on a secret takes the stricter reading: %j', async (rules, mode, ending) => {
  const { t } = await startTargets(
    { steps: [NEW, USE] },
    { ...VAULT, mode, rules: [...rules, { tool: 'ops__get', allow: true }] },
  );
  expect((await t.ending())?.ending).toBe(ending);
});

test('one plan covers calls whose secret is still to come, also in a called recipe and an undo', async () => {
  const child = {
    parameters: [{ key: 'password', input_type: 'secret', requirement: 'required' }],
    steps: [set('replica', '{{ password }}')],
  };
  const steps = [
    { ...get('old', 'db'), secret: true },
    WAIT,
    NEW,
    { ...USE, undo: set('db', '{{ steps.old.text }}') },
    { recipe: 'child', values: { password: '{{ steps.new.text }}' } },
    FAIL,
  ];
  const options = { values: { vault: PASSWORD, db: OTHER }, rules: ASKS_TWO, recipes: { child } };
  const { t, thread, writes, press } = await startTargets({ approve: 'together', steps }, options);
  expect((await thread.card('Approve')).shown).toMatch(/(‹secret from new›.*){2}‹secret from old›/s);
  expect(thread.text()).not.toContain('hides');
  await press('Approve', 'sre1', 'sre2');
  await t.skip(5 * MINUTE);
  expect(writes()).toEqual([`db=${PASSWORD}`, `replica=${PASSWORD}`, `db=${OTHER}`]);
  expect([leaks(t), leaks(t, OTHER)]).toEqual([[], []]);
});

test('a vote binds to the value: an undo whose secret was changed meanwhile asks anew', async () => {
  const steps = [
    { ...get('old', 'db'), secret: true },
    WAIT,
    { ...set('db', 'x'), undo: set('db', '{{ steps.old.text }}') },
    FAIL,
  ];
  const options = { values: { db: OTHER }, rules: ASKS_TWO };
  const { t, writes, press, world } = await startTargets({ approve: 'together', steps }, options);
  await press('Approve', 'sre1', 'sre2');
  world.set('db', PASSWORD);
  await t.skip(5 * MINUTE);
  expect(writes()).toEqual(['db=x']);
  await press('Approve', 'sre1', 'sre2');
  expect([world.get('db'), leaks(t)]).toEqual([PASSWORD, []]);
});

test("a plan's votes do not cover a secret whose step was edited", async () => {
  const steps = [
    { id: 'which', ask: 'Which?', parameters: [{ key: 'name' }] },
    { ...get('new', '{{ steps.which.data.name }}'), secret: true },
    USE,
  ];
  const rules = [...ASKS_TWO, { tool: 'ops__get', approve: { count: 1 } }];
  const { t, thread, writes, press } = await startTargets(
    { approve: 'together', steps },
    { values: { vault: PASSWORD, root: OTHER }, rules },
  );
  await press('Approve', 'sre1', 'sre2');
  await thread.click('Continue');
  await t.fill({ name: 'vault' }).then(t.idle);
  await thread.click('Edit');
  await t.fill({ json: '{ "name": "root" }' }).then(t.idle);
  await press('Approve');
  expect([writes(), (await thread.card('Approve')).shown]).toEqual([[], expect.stringContaining('0 of 2')]);
});

test.each([
  ['failed', { run: ['false'] }, [USE]],
  ['is said to have taken effect', { run: ['sh', '-c', 'kill -9 $$'] }, [USE]],
  ['failed, in an undo', { run: ['false'] }, [{ ...set('db', 'x'), undo: set('db', '{{ steps.new.text }}') }, FAIL]],
])("after a secret step that %s, Skein's own words are not sent in its place", async (name, tool, later) => {
  const steps = [{ id: 'new', tool: 'make', continue_on_error: true }, ...later];
  const { t, press, writes } = await startTargets({ steps }, withTools({ make: { ...tool, secret: true } }));
  if (name.includes('effect')) await press('It took effect');
  expect([(await t.ending()).reason, writes()]).toEqual([expect.stringContaining('"new" gave no secret'), []]);
});

test('it is kept for a Retry, which sends the same value, and erased after that', async () => {
  const faults = { [`db=${PASSWORD}`]: BROKEN };
  const { t, world, press } = await startTargets({ steps: [NEW, USE] }, { ...VAULT, faults });
  await t.idle();
  expect(await rows(t)).toHaveLength(1);
  delete faults[`db=${PASSWORD}`];
  world.set('vault', OTHER);
  await t.restart();
  await press('Retry');
  expect([world.get('db'), await rows(t)]).toEqual([PASSWORD, []]);
});

test('under another key it cannot be read, and its step fails unsent', async () => {
  const { t, writes } = await startTargets({ steps: [NEW, WAIT, USE] }, VAULT);
  await t.idle();
  const file = join(t.app.settings.current.dataDir, 'secrets.key');
  expect(statSync(file).mode & 0o777).toBe(0o600);
  rmSync(file);
  await t.restart();
  await t.skip(5 * MINUTE);
  expect([(await t.ending()).reason, writes()]).toEqual([expect.stringContaining('under another key'), []]);
});

test('under another key it cannot be looked for, so later calls are sent and their results are not kept', async () => {
  const steps = [NEW, USE, WAIT, get('back', 'db'), set('role', 'dropped'), set('copy', '{{ steps.back.text }}')];
  const { t, thread, writes } = await startTargets({ steps }, VAULT);
  await t.idle();
  rmSync(join(t.app.settings.current.dataDir, 'secrets.key'));
  await t.restart();
  await t.skip(5 * MINUTE);
  expect((await t.ending()).reason).toContain('under another key');
  expect([writes(), leaks(t)]).toEqual([[`db=${PASSWORD}`, 'role=dropped'], []]);

  t.model.script(call('ops__get', { name: 'role' }), 'Done.');
  await thread.mention('and the role?').then(t.idle);
  expect(toolResults(t.model.requests.at(-1)).at(-1)).toBe('dropped');
});

test('a run that waits while SKEIN_ENCRYPTION_KEY is first set keeps its secret', async () => {
  const { t, world } = await startTargets({ steps: [NEW, WAIT, USE] }, VAULT);
  await t.idle();
  t.options.env.SKEIN_ENCRYPTION_KEY = 'k'.repeat(32);
  await t.restart();
  await t.skip(5 * MINUTE);
  expect(world.get('db')).toBe(PASSWORD);
});

test('with a key that cannot be used, nothing runs', async () => {
  const { t, writes } = await startTargets({ steps: [FAIL] }, { recipes: { late: { steps: [set('a', 'b'), NEW] } } });
  await t.idle();
  t.options.env.SKEIN_ENCRYPTION_KEY = 'short';
  await t.restart();
  await t.skip(MINUTE);
  await t.run('late');
  expect([(await t.ending()).reason, writes()]).toEqual([expect.stringContaining('shorter than 32'), []]);
});

test('a secret tool shows no progress and no error of its own, and its pattern is checked against the value', async () => {
  const print = `printf '%s\\n' "$1"; printf '%s\\n' "$1" >&2`;
  const dir = scratch();
  const tools = {
    make: { secret: true, run: ['sh', '-c', print, '-', OTHER] },
    broken: { secret: true, run: ['sh', '-c', `${print}; exit 3`, '-', PASSWORD] },
    save: {
      parameters: [{ key: 'value', pattern: '\\w+' }],
      run: ['tee', join(dir, 'saved')],
      stdin: '{{ value | lower }}',
    },
    pin: { parameters: [{ key: 'value', pattern: '\\d+' }], run: ['true'] },
  };
  const steps = [
    { id: 'new', tool: 'own__make' },
    { tool: 'own__save', args: { value: '{{ steps.new.text }}' }, secret: true },
    { id: 'bad', tool: 'own__broken', continue_on_error: true },
    { tool: 'own__pin', args: { value: '{{ steps.new.text }}' } },
  ];
  const { t, thread } = await startTargets({ steps }, { extensions: { own: { type: 'custom', tools } } });
  expect((await t.ending()).reason).toMatch(/do not fit own__pin.*pattern/);
  expect(thread.text()).toContain('Exit code 3. What it said is not shown');
  expect(readFileSync(join(dir, 'saved'), 'utf8')).toBe(OTHER.toLowerCase());

  t.model.script(call('own__make', {}), 'Done.');
  await thread.mention('make one').then(t.idle);
  expect(toolResults(t.model.requests.at(-1)).at(-1)).toBe('‹secret from own__make›');
  expect([leaks(t), leaks(t, OTHER)]).toEqual([[], []]);
});

test("a server's last words are not shown when it dies during a secret call, nor at the next call", async () => {
  const file = join(scratch(), 'server.mjs');
  const server = `
    import { createInterface } from 'node:readline';
    const results = {
      initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 'vault', version: '1' } },
      'tools/list': { tools: [{ name: 'make', inputSchema: { type: 'object' } }] },
    };
    for await (const line of createInterface({ input: process.stdin })) {
      const { id, method } = JSON.parse(line);
      if (method === 'tools/call') throw new Error('could not store ${OTHER}');
      const answer = results[method] ? { result: results[method] } : { error: { code: -32601, message: 'Unknown' } };
      if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
    }`;
  writeFileSync(file, server);
  const make = { tool: 'vault__make', secret: true };
  const extensions = { vault: { type: 'stdio', cmd: process.execPath, args: [file] } };
  const { t, press } = await startTargets({ steps: [make, { id: 'again', ...make }] }, { extensions });
  await press('It took effect');
  expect([(await t.ending()).reason, leaks(t, OTHER)]).toEqual([expect.stringContaining('Outcome unknown'), []]);
});

test("no line of it shows in a command's progress", async () => {
  const done = join(scratch(), 'done');
  const run = ['sh', '-c', 'cat; until [ -e "$1" ]; do sleep 0.1; done', '-', done];
  const { t } = await startTargets(
    { steps: [NEW, { tool: 'own__echo', args: { value: '{{ steps.new.text }}' } }] },
    {
      values: { vault: `user: app\n  password: ${OTHER}` },
      ...withTools({ echo: { parameters: [{ key: 'value' }], run, stdin: '{{ value }} is set\n' } }),
    },
  );
  await until(async () => {
    await t.clock.advance(1000);
    return JSON.stringify(t.fake.drawn).includes('is set');
  });
  writeFileSync(done, '');
  expect([(await t.ending()).ending, leaks(t, OTHER)]).toEqual(['finished', []]);
});

test("a custom tool's own templates can take it apart", async () => {
  const out = join(scratch(), 'out');
  const run = ['sh', '-c', 'echo "$2" "$(cat)" > "$1"', '-', out, '{{ (login | fromjson).user }}'];
  const { t } = await startTargets(
    { steps: [NEW, { tool: 'own__save', args: { login: '{{ steps.new.text }}' } }] },
    {
      values: { vault: JSON.stringify({ user: 'app', password: OTHER }) },
      ...withTools({ save: { parameters: [{ key: 'login' }], run, stdin: '{{ (login | fromjson).password }}' } }),
    },
  );
  expect([(await t.ending()).ending, readFileSync(out, 'utf8')]).toEqual(['finished', `app ${OTHER}\n`]);
});

test.each([
  { tool: 'memory__remember_memory', args: { category: 'db', data: '{{ steps.config.text }}' } },
  { tool: 'platform__manage_schedule', args: { action: 'create', name: '{{ steps.config.text }}' } },
])('$tool would store it in the clear, and is not given it', async (step) => {
  const { t } = await startTargets(
    { steps: [NEW, get('config', 'config'), step] },
    { values: { vault: OTHER, config: `pw=${OTHER}` }, extensions: { memory: { type: 'builtin' } } },
  );
  expect([(await t.ending()).reason, leaks(t, OTHER)]).toEqual([expect.stringContaining('takes no secret'), []]);
});

test('in a shell command it is one word, whatever it holds', async () => {
  const dir = scratch();
  const value = `a'; touch ${dir}/ran; echo '$(touch ${dir}/ran) "b`;
  const steps = [NEW, { tool: 'developer__shell', args: { command: `printf %s {{ steps.new.text }} > ${dir}/out` } }];
  const developer = { type: 'builtin', sandbox: 'none' };
  const { t } = await startTargets({ steps }, { values: { vault: value }, extensions: { developer } });
  await t.idle();
  expect([readFileSync(join(dir, 'out'), 'utf8'), statSync(join(dir, 'ran'), { throwIfNoEntry: false })]).toEqual([
    value,
    undefined,
  ]);
});

test("a sub-recipe's steps get the value, and its model only the name", async () => {
  const child = {
    parameters: [{ key: 'password', input_type: 'secret', requirement: 'required' }],
    steps: [set('db', '{{ password }}')],
    prompt: 'Check {{ password }}.',
  };
  const delegate = {
    tool: 'summon__delegate',
    args: { source: 'child', parameters: { password: '{{ steps.new.text }}' } },
  };
  const { t, world } = await startTargets(
    { sub_recipes: [{ name: 'child', path: 'child.yaml' }], steps: [NEW, WAIT, delegate] },
    { ...VAULT, recipes: { child } },
  );
  t.model.script('Fine.');
  await t.skip(5 * MINUTE);
  expect([world.get('db'), JSON.stringify(t.model.requests).includes(`Check ${LABEL}.`), leaks(t)]).toEqual([
    PASSWORD,
    true,
    [],
  ]);
});

const TYPED = {
  parameters: [
    { key: 'password', input_type: 'secret', requirement: 'required', pattern: '.{12,}' },
    { key: 'name', input_type: 'string', requirement: 'required' },
  ],
  steps: [WAIT, set('{{ name }}', '{{ password }}'), get('back', '{{ name }}')],
};

test('a secret parameter comes from the form, which checks its pattern', async () => {
  const { t, world } = await startTargets({ steps: [FAIL] }, { recipes: { typed: TYPED } });
  await t.slash('typed db');
  expect(await t.fill({ password: 'short' })).toEqual({ password: expect.stringContaining('pattern') });
  const thread = await t.opened(() => t.fill({ password: PASSWORD }));
  await t.idle();
  await t.restart();
  await t.skip(5 * MINUTE);
  expect([world.get('db'), thread.root.shown]).toEqual([PASSWORD, expect.stringContaining('‹secret from password›')]);
  expect([leaks(t), await rows(t)]).toEqual([[], []]);
});

test.each([`db ${OTHER}`, `name=db password=${OTHER}`])(
  'typed as "%s", it is refused and not stored',
  async (words) => {
    const { t, writes } = await startTargets({ steps: [FAIL] }, { recipes: { typed: TYPED } });
    await t.slash(`typed ${words}`);
    await t.toldPrivately('dev', 'taken only from a form');
    const thread = await t.ask(`run typed ${words}`);
    await thread.shown('taken only from a form');
    expect([writes(), placesWith(OTHER, { events: await t.events(), chat: t.fake.drawn })]).toEqual([[], []]);
  },
);

test("an ask's secret answer is stored nowhere in the clear, also when it comes too late", async () => {
  const ask = { id: 'ask', ask: 'The code?', by: ['sre'], parameters: [{ key: 'code', input_type: 'secret' }] };
  const { t, thread, world } = await startTargets({ steps: [ask, set('db', '{{ steps.ask.data.code }}')] });
  await thread.click('Continue', 'sre1');
  await thread.click('Continue', 'sre2');
  await t.fill({ code: PASSWORD }, 'sre1').then(t.idle);
  await t.fill({ code: OTHER }, 'sre2').then(t.idle);
  expect([world.get('db'), leaks(t), leaks(t, OTHER)]).toEqual([PASSWORD, [], []]);
});

const LOGIN = withTools({ login: { parameters: [{ key: 'token', input_type: 'secret' }], run: ['true'] } });
const ASKS_LOGIN = { ...LOGIN, rules: [{ tool: 'own__login', approve: TWO }] };
const login = (token) => ({ tool: 'own__login', args: { token } });

test.each([
  ['a step', { steps: [login(OTHER)] }],
  ['a step of a plan', { approve: 'together', steps: [login(OTHER)] }],
  ['a result that is no secret', { steps: [{ ...get('new', 'vault'), show: false }, login('{{ steps.new.text }}')] }],
])("%s cannot fill a custom tool's secret parameter", async (_name, recipe) => {
  const { t } = await startTargets(recipe, { ...ASKS_LOGIN, values: { vault: OTHER } });
  expect((await t.ending()).reason).toContain('"token" of own__login is a secret');
  expect(placesWith(OTHER, { chat: t.fake.drawn, audit: await t.audit() })).toEqual([]);
});

test('nor can a model, while a secret step can', async () => {
  const { t, thread, press } = await startTargets(
    { approve: 'together', steps: [NEW, login('{{ steps.new.text }}')] },
    { ...ASKS_LOGIN, ...VAULT },
  );
  await press('Approve', 'sre1', 'sre2');
  expect((await t.ending()).ending).toBe('finished');
  t.model.script(call('own__login', { token: OTHER }), 'I cannot.');
  await thread.mention('log in').then(t.idle);
  expect(toolResults(t.model.requests.at(-1)).at(-1)).toContain('cannot be given as plain text');
  expect(placesWith(OTHER, { chat: t.fake.drawn, audit: await t.audit() })).toEqual([]);
});

test.each([
  ['a block', { for_each: [1], steps: [{ lock: 'db-{{ steps.back.text }}', steps: [set('a', 'b')] }] }],
  ['a called recipe', { recipe: 'locks', values: { name: '{{ steps.back.text }}' } }],
])('the lock of %s is refused when it turns out to hold a secret', async (_name, step) => {
  const name = { key: 'name', input_type: 'string', requirement: 'required' };
  const locks = { parameters: [name], lock: 'db-{{ name }}', steps: [set('a', 'b')] };
  const { t, writes } = await startTargets(
    { steps: [NEW, get('back', 'vault'), step] },
    { ...VAULT, recipes: { locks } },
  );
  expect([(await t.ending()).reason, writes()]).toEqual([expect.stringContaining('keeps no other run out'), []]);
});

test("an ask's form names a pattern as its author wrote it", async () => {
  const { t, thread } = await startTargets({
    steps: [{ ask: 'Which?', parameters: [{ key: 'path', pattern: '[a-z]+/[0-9]+' }] }],
  });
  await thread.click('Continue');
  expect(await t.fill({ path: '!' })).toEqual({ path: expect.stringMatching(/pattern \[a-z]\+\/\[0-9]\+\.?$/) });
});
