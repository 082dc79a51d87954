import { expect, test } from 'vitest';
import { createSecrets } from '../../src/config/secrets/index.ts';
import { startCore } from '../support/core.ts';
import { call, parameter } from '../support/scenario.ts';

const SECRET = 'p@ss/w<rd> &é?123';
const base64 = (text) => Buffer.from(text).toString('base64');

test.each([
  String.raw`p@ss/w\u003crd\u003e \u0026é?123`,
  String.raw`p@ss\/w<rd> &\u00e9?123`,
  'p%40ss%2Fw%3Crd%3E+%26%C3%A9%3F123',
  ...['', 'u:', 'user:'].map((before) => base64(`${before}${SECRET}\n`)),
  base64(`u${SECRET}`),
])('%s is masked', (text) => {
  expect(createSecrets({ X_API_KEY: SECRET }).mask(text)).toMatch(/^.{0,8}\[secret\].{0,5}$/);
});

test('megabytes of base64 JSON are masked without harm', () => {
  const text = base64(JSON.stringify({ data: 'abc'.repeat(2_000_000) }));
  expect(createSecrets({}).mask(text).length).toBe(text.length);
});

test("a tool's description, its schema and its file of text are masked", async () => {
  const t = await startCore({ env: { X_API_KEY: SECRET } });
  const resource = { uri: 'file:///env.txt', mimeType: 'text/plain', blob: base64(`KEY=${SECRET}`) };
  Object.assign(t.ops.tools.status, {
    description: `Uses ${SECRET}`,
    inputSchema: { type: 'object', properties: { key: { default: SECRET } } },
    run: () => ({ content: [{ type: 'resource', resource }] }),
  });
  t.model.script(call('ops__status'));
  await t.ask('go');
  expect(t.fake.files.map(({ content }) => `${content}`)).toEqual(['KEY=[secret]']);
  expect(JSON.stringify(t.model.requests)).not.toContain(SECRET);
});

test('a tool that was already offered is masked for a secret that is learnt later', async () => {
  const t = await startCore();
  Object.assign(t.ops.tools.status, {
    description: `Uses ${SECRET}`,
    inputSchema: { type: 'object', properties: { key: { default: SECRET } } },
  });
  await t.ask('one');
  t.app.secrets.add(SECRET);
  await t.ask('two');
  expect(t.model.requests.map((request) => JSON.stringify(request).split(SECRET).length - 1)).toEqual([2, 0]);
});

const LONG = 'Zq8vN2kLw5Rt7YxB4mHc9JdF3sGa6PeU1oTiVb0XnQzKy2WrEl5MhCg8ADfS7uIj4pO';

test.each([
  ['wrapped base64', base64(`token: ${LONG}\n`).replace(/.{20}/g, '$&\n  '), /^.{0,20}\s*\[secret\][\s\w=]{0,9}$/],
  ['a clipped secret', `key ${LONG.slice(0, 9)}…`, /^key \[secret\]…$/],
  ['hex', Buffer.from(LONG).toString('hex'), /^\[secret\]$/],
  ['JSON in JSON', JSON.stringify(JSON.stringify('a"b\\c"d')), /^"\\"\[secret\]\\""$/],
  ['a slice boundary', `${' '.repeat(2 ** 20 - 9)}${LONG}!`, /^ +(\[secret\])+!$/],
])('%s is masked', async (_, text, masked) => {
  const secrets = createSecrets({ X_API_KEY: LONG, Y_API_KEY: 'a"b\\c"d' });
  expect(secrets.mask(text)).toMatch(masked);
  expect(await secrets.maskLong(text)).toMatch(masked);
});

test.each(['latin1', 'utf16le'])('a file in %s keeps its length, and loses the secret', async (encoding) => {
  const masked = await createSecrets({ X_API_KEY: LONG }).maskFile(Buffer.from(`é=${LONG};`, encoding));
  expect(Buffer.from(masked).toString(encoding)).toMatch(/^é=[*⨪]{67};$/);
});

test('a long secret, among thousands, is masked', () => {
  const secrets = createSecrets({ X_API_KEY: LONG.repeat(700) });
  for (let index = 0; index < 3000; index++) secrets.add(`${index}${LONG}`);
  expect(secrets.mask(`a ${LONG.repeat(700)} b 2999${LONG}`)).toBe('a [secret] b [secret]');
});

test.each([
  ['Zq8v+N2kL/w5Rt7YxB4mHc9=', 'Zq8v+N2kL/w5Rt7YxB4mHc9\\u003d'],
  ['Zq8v+N2kL/w5Rt7YxB4mHc9=', 'Zq8v%252BN2kL%252Fw5Rt7YxB4mHc9%253D'],
  [`pa'ss"w0rd`, `pa''ss"w0rd`],
  [LONG, `Zq8v\n${LONG.slice(4)}`],
  [LONG, `${LONG.slice(0, 30)}...`],
  [LONG, base64(`{"auth":"${base64(`me:${LONG}`)}"}`).slice(12, -4)],
  ['postgres://app:S3cr3t%21Pw@db/app', 'S3cr3t!Pw'],
  ['unknown', `\\nghp_${'a'.repeat(36)}`],
  ['secret', '[secret]'],
])('%s is masked in %j', (value, text) => {
  expect(createSecrets({ X_API_KEY: value }).mask(text)).toMatch(/^[^[]{0,12}\[secret\][^\]]{0,8}$/);
});

test('a wrapped secret is held back while it streams', () => {
  expect(createSecrets({ X_API_KEY: LONG }).safePrefix(`key ${LONG.slice(0, 28)}\n`)).toBe('key ');
});

test("a recipe's secret is masked before that recipe has run", async () => {
  const extensions = [{ type: 'stdio', name: 'crm', cmd: 'crm', env_keys: ['CRM'] }];
  const t = await startCore({ env: { CRM: LONG }, recipes: { go: { prompt: 'Go', extensions } } });
  t.model.script(LONG);
  expect((await t.ask('hello')).texts()).toEqual(['[secret]']);
});

test('a plain word under env_keys leaves tools, cards and forms working', async () => {
  const environment = { ...parameter('environment', 'select'), options: ['staging', 'production'] };
  const t = await startCore({
    env: { STAGE: 'production', KIND: 'approval' },
    config: ({ ops }) => ({ extensions: { ops: { ...ops.extension, env_keys: ['STAGE', 'KIND'] } } }),
    recipes: { go: { parameters: [environment], steps: [{ tool: 'ops__echo', args: { at: '{{ environment }}' } }] } },
  });
  t.model.script(call('ops__deploy', { service: 'api' }));
  await (await t.ask('go')).card('Approve');
  expect(JSON.stringify(t.model.requests[0].tools)).toContain('["staging","production"]');
  await t.slash('go');
  await t.opened(() => t.fill({ environment: 'production' }));
  await expect.poll(() => t.ops.callsTo('echo')).toEqual([{ at: 'production' }]);
});

test('a form does not send the mask of a secret that was typed before it opened', async () => {
  const parameters = [parameter('key'), parameter('why')];
  const t = await startCore({
    env: { X_API_KEY: LONG },
    recipes: { go: { parameters, prompt: '{{ key }} {{ why }}' } },
  });
  await t.slash(`go key=${LONG}`);
  expect(await t.fill({ why: 'test' })).toEqual({ key: '[secret] stands for a hidden value. Type it again.' });
});
