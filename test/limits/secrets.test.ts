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
