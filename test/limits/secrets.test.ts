import { expect, test } from 'vitest';
import { createSecrets } from '../../src/config/secrets.ts';
import { startCore } from '../support/core.ts';
import { call } from '../support/scenario.ts';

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
