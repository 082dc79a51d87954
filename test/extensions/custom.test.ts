import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { call, parameter, toolResults } from '../support/scenario.ts';
import { listen } from '../support/servers/index.ts';

const ENV = { PATH: process.env.PATH, SVC_TOKEN: 'tok-0123456789', OTHER: 'not for tools' };
const script = (code, more = {}) => ({ run: ['sh', '-c', code], ...more });

function startWith(tools, config = {}) {
  const svc = { type: 'custom', env_keys: ['SVC_TOKEN'], tools };
  return startCore({ env: ENV, config: { mode: 'auto', extensions: { svc }, ...config } });
}

/** The event that ends one call by the model. */
async function finished(t, tool, args = {}) {
  t.model.script(call(`svc__${tool}`, args), 'over');
  t.clock.advance(1);
  await t.ask('go');
  return (await t.events()).findLast(({ type }) => type === 'call_finished');
}

const isAlive = (pid) => !/^$|\) Z /.test(attempt(() => readFileSync(`/proc/${pid}/stat`, 'utf8')));
function attempt(read) {
  try {
    return read();
  } catch {
    return '';
  }
}

test('a script is a slash command with a form, passes the gate with its defaults, and gets only its own variables', async () => {
  const parameters = [
    { key: 'env', input_type: 'select', options: ['staging', 'prod'] },
    { key: 'size', input_type: 'number', default: 3 },
  ];
  const t = await startWith(
    { flush: { parameters, run: ['./flush.sh', '{{ env }}', '{{ size }}'] } },
    { mode: 'smart_approve', commands: { flush: 'svc__flush' } },
  );
  t.write(
    'flush.sh',
    '#!/bin/sh\necho "{\\"flushed\\": \\"$1\\", \\"size\\": $2, \\"token\\": \\"$SVC_TOKEN$OTHER\\"}"',
  );
  chmodSync(join(t.dir, 'flush.sh'), 0o755);
  await t.slash('', { command: '/flush' });
  const thread = await t.opened(() => t.fill({ env: 'prod' }));
  expect((await thread.card('Approve')).shown).toMatch(/svc__flush.*env: "prod"\nsize: 3/s);
  await thread.click('Approve');
  await thread.shown('flush\nflushed: prod\nsize: 3\ntoken: [secret]');
  expect(t.model.requests).toEqual([]);
});

test("a command can name a server's tool too", async () => {
  const t = await startCore({ config: { mode: 'auto', commands: { ship: 'ops__deploy' } } });
  await (await t.run('api canary=5', { command: '/ship' })).shown('deployed api');
  expect(t.ops.callsTo('deploy')).toEqual([{ service: 'api', canary: 5 }]);
});

test('what cannot be sent is refused before anyone is asked', async () => {
  const t = await startWith(
    { show: { parameters: [{ key: 'name' }], run: ['echo', '{{ name }}'] } },
    { mode: 'approve' },
  );
  expect(await finished(t, 'show', { name: '--all' })).toMatchObject({
    outcome: 'not_run',
    text: expect.stringContaining('an option'),
  });
  expect(await finished(t, 'show', { name: 'a', more: 1 })).toMatchObject({ outcome: 'not_run' });
});

test('exit codes, standard input and timeouts', async () => {
  const t = await startWith({
    differs: script('cat; exit 1', { parameters: [{ key: 'text' }], stdin: '{{ text }}', ok_exit: [0, 1] }),
    fails: script('echo out; echo why >&2; exit 3'),
    write: script('echo begun; sleep 60', { timeout: 0.2 }),
    read: script('sleep 60', { timeout: 0.2, read_only: true }),
    absent: { run: ['./nothing.sh'] },
  });
  expect(await finished(t, 'differs', { text: '$(id) {{ 1 }}' })).toMatchObject({
    outcome: 'ok',
    text: '$(id) {{ 1 }}',
  });
  expect(await finished(t, 'fails')).toMatchObject({ outcome: 'error', text: 'out\nwhy\nExit code 3.' });
  expect(await finished(t, 'write')).toMatchObject({
    outcome: 'unknown',
    text: expect.stringMatching(/Timed out.*begun/s),
  });
  expect(await finished(t, 'read')).toMatchObject({ outcome: 'error', text: expect.stringContaining('Timed out') });
  expect(await finished(t, 'absent')).toMatchObject({ outcome: 'error', text: expect.stringContaining('not found') });
});

test.runIf(process.platform === 'linux')('its latest line is its progress, and Stop leaves no process', async () => {
  const t = await startWith({ slow: script('setsid sleep 60 & echo "child $!"; wait') });
  t.model.script(call('svc__slow'));
  const thread = await t.mention('go');
  const [, pid] = (await thread.showing(/Running: svc__slow · child/)).shown.match(/child (\d+)/);
  expect(isAlive(pid)).toBe(true);
  await thread.click('Stop');
  await thread.shown('Outcome unknown');
  await until(() => !isAlive(pid));
});

test('a request, and what its answers mean for a write', async () => {
  const elsewhere = await listen((_, response) => response.end());
  const got = [];
  const api = await listen(async (request, response) => {
    const name = request.url.split('/').at(-1);
    got.push([request.method, request.url, request.headers.authorization, await text(request)]);
    const location = { away: elsewhere.url, moved: '/flags/ok' }[name];
    if (name === 'drop') request.socket.destroy();
    else response.writeHead(location ? 307 : Number(name) || 200, location && { location }).end('{"on": true}');
  });
  const http = {
    method: 'PUT',
    url: `${api.url}/flags/{{ name }}`,
    headers: { Authorization: 'Bearer $SVC_TOKEN' },
    json: { on: '{{ on }}' },
  };
  const t = await startWith({ flag: { parameters: [{ key: 'name' }, { key: 'on', input_type: 'boolean' }], http } });
  const outcomes = {};
  for (const name of ['a/b', 'moved', 'away', '403', '502', '504', 'drop', '..'])
    outcomes[name] = (await finished(t, 'flag', { name, on: true })).outcome;
  expect(outcomes).toEqual({
    'a/b': 'ok',
    moved: 'ok',
    away: 'error',
    403: 'error',
    502: 'unknown',
    504: 'unknown',
    drop: 'unknown',
    '..': 'not_run',
  });
  expect(got[0]).toEqual(['PUT', '/flags/a%2Fb', 'Bearer tok-0123456789', '{"on":true}']);
  expect(toolResults(t.model.requests[1])).toEqual(['HTTP 200\n\n{"on": true}']);
  expect(elsewhere.requests).toEqual([]);
});

test("in a recipe, a tool starts in the recipe's folder, and a value from chat never becomes its template", async () => {
  const tools = {
    show: {
      read_only: true,
      parameters: [{ key: 'word' }],
      run: ['sh', '-c', 'echo "$1 in $(basename "$PWD")"', 'sh', '{{ word }}'],
    },
  };
  const recipe = {
    parameters: [parameter('word')],
    steps: [{ id: 'go', tool: 'own__show', args: { word: '{{ word }}' } }],
  };
  const t = await startCore({
    env: ENV,
    recipes: {
      show: { ...recipe, extensions: [{ type: 'custom', name: 'own', tools }] },
      leak: { ...recipe, extensions: [{ type: 'custom', name: 'own', tools, envs: { BASH_ENV: '{{ word }}' } }] },
    },
  });
  await (await t.run('show {{7*7}}')).shown('go: {{7*7}} in recipes');
  await t.slash('leak x');
  await t.toldPrivately('dev', 'cannot be free text');
});
