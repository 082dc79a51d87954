import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { checkArguments, checkValue, success } from '../../src/extensions/index.ts';
import { modelNameOf } from '../../src/extensions/names.ts';
import { everything, stdioServer } from '../support/servers/index.ts';
import { startHost } from './harness.ts';

const frontend = (name: string, ...tools: string[]) => ({
  type: 'frontend',
  name,
  tools: tools.map((name) => ({ name })),
});

describe('the table', () => {
  test('lists every page of every server, sorted, and leaves out the one that cannot connect', async () => {
    const { open } = startHost();
    const table = await open([stdioServer(), everything, { type: 'stdio', name: 'gone', cmd: 'no-such-program' }]);
    const names = table.tools.map(({ name }) => name);
    expect(names).toEqual(names.toSorted());
    expect(names).toEqual(expect.arrayContaining(['everything__get-sum', 'ops__echo', 'ops__files.read/all']));
    expect(table.extensions).toMatchObject([
      { key: 'ops', server: 'legacy 1.0.0', protocol: '2025-11-25', instructions: 'Use with care.' },
      { key: 'everything' },
      { key: 'gone', error: expect.stringContaining('"no-such-program" was not found') },
    ]);
    expect(table.resolve('gone__deploy')).toEqual({ error: expect.stringContaining('gone is not connected') });
    expect((await table.run('get-sum', { a: 2, b: 3 })).text).toContain('5');
    expect((await table.run(modelNameOf('ops__files.read/all'))).text).toBe('odd name');
  });

  test('resolves exact names first, then by extension, then short names that only one tool has', async () => {
    const table = await startHost().open([frontend('My Team', 'ask', 'a__b'), frontend('other', 'ask', 'pick')]);
    expect(table.resolve('myteam__ask')).toMatchObject({ extension: 'myteam', ownName: 'ask', frontend: true });
    expect(table.resolve('My Team__a__b')).toMatchObject({ name: 'myteam__a__b' });
    expect(table.resolve('a__b')).toMatchObject({ name: 'myteam__a__b' });
    expect(table.resolve('pick')).toMatchObject({ name: 'other__pick' });
    expect(table.resolve('myteam__pick')).toHaveProperty('error');
    expect(table.resolve('ask')).toEqual({ error: '"ask" is ambiguous. Use myteam__ask or other__ask.' });
    expect(table.resolve('other__pik')).toEqual({ error: expect.stringContaining('Did you mean "other__pick"?') });
  });

  test('gives a name to its first owner only', async () => {
    const table = await startHost().open([frontend('a', 'b__c'), frontend('a__b', 'c'), frontend('A', 'd')]);
    expect(table.tools).toMatchObject([{ name: 'a__b__c', extension: 'a' }]);
    expect(table.extensions[1].filtered).toEqual([{ name: 'a__b__c', reason: 'another tool has the same name' }]);
    expect(table.extensions[2].error).toBe('another extension has this name.');
  });

  test.each([
    [{ available_tools: ['echo'] }, 'fail', 'not in available_tools'],
    [{ read_only: true }, 'fail', 'not marked read-only'],
    [{}, 'refresh_view', 'to its app only'],
  ])('hides a tool from listing and from calling: %j %s', async (settings, name, reason) => {
    const table = await startHost().open([{ ...stdioServer(), ...settings }]);
    expect(table.extensions[0].filtered).toContainEqual({
      name: `ops__${name}`,
      reason: expect.stringContaining(reason),
    });
    expect(table.resolve(name)).toEqual({ error: expect.stringContaining(reason) });
    const hidden = { ...table.tools[0], name: `ops__${name}`, ownName: name };
    expect(await table.call(hidden, {}, {} as never)).toEqual({
      outcome: 'error',
      text: `ops__${name} is not available.`,
    });
  });

  test.each(['legacy', 'modern'] as const)('lists afresh after list_changed from a %s server', async (kind) => {
    const { open } = startHost();
    await (await open([stdioServer(kind)])).run('change');
    await expect.poll(async () => (await open([stdioServer(kind)])).resolve('added')).toHaveProperty('name');
  });

  test('does not send arguments that were checked against an older schema', async () => {
    const table = await startHost().open([stdioServer()]);
    await table.run('change');
    expect(await table.run('echo', { text: 'hi' })).toEqual({
      outcome: 'error',
      text: 'The schema of ops__echo has changed, so the call was not sent.',
    });
  });

  test.each(['platform', 'builtin'])('runs a %s extension that the agent hands in', async (type) => {
    const tool = { description: '', inputSchema: {}, readOnly: true };
    const tools = [
      { ...tool, name: 'list', run: async () => success('[1]') },
      { ...tool, name: 'break', run: () => Promise.reject(new Error('No luck.')) },
    ];
    const table = await startHost().open(
      [
        { type, name: 'To Do' },
        { type, name: 'constructor' },
      ],
      { localExtensions: { todo: { tools } } },
    );
    expect(await table.run('list')).toEqual({ outcome: 'ok', text: '[1]', data: [1] });
    expect(await table.run('break')).toEqual({ outcome: 'error', text: 'No luck.' });
    expect(table.extensions[1].error).toContain('no built-in extension named "constructor"');
  });

  test('maps any name to one that providers accept, and different names to different ones', () => {
    const name = fc.string({ unit: 'binary', maxLength: 100, size: 'max' });
    fc.assert(
      fc.property(name, name, (a, b) => {
        expect(modelNameOf(a)).toMatch(/^[a-zA-Z_][\w-]{0,63}$/);
        expect(modelNameOf(a) === modelNameOf(b)).toBe(a === b);
      }),
    );
  });
});

describe('checkArguments', () => {
  test('names each problem, and changes nothing', async () => {
    const properties = { env: { enum: ['prod'] }, n: { type: 'integer' }, at: { format: 'date' }, x: { default: 1 } };
    const schema = { type: 'object', properties, required: ['job'], additionalProperties: false };
    const args = Object.freeze({ env: 'dev', n: '1', at: 'soon', extra: true });
    expect((await checkArguments(schema, args))?.split('; ')).toEqual([
      'job is required',
      'extra is not a known field',
      'env must be one of ["prod"]',
      'n must be integer',
      'at must match format "date"',
    ]);
  });

  test.each([
    { $schema: 'http://json-schema.org/draft-07/schema#', items: [{ type: 'string' }] },
    { $schema: 'https://json-schema.org/draft/2020-12/schema', prefixItems: [{ type: 'string' }] },
    { items: [{ type: 'string' }] },
    { prefixItems: [{ type: 'string', format: 'of-its-own', 'x-order': 1 }] },
    { $id: 'same', $async: true, items: { type: 'string' } },
    { $id: 'same', items: { type: 'string', pattern: '^[\\w\\_]+$' } },
  ])('understands %j', async (schema) => {
    expect(await checkArguments(schema, ['a'])).toBeUndefined();
    expect(await checkArguments(schema, [1])).toBe('0 must be string');
  });

  test.each([
    [{ type: 'int' }, 'properties.a.type'],
    [{ $ref: 'http://127.0.0.1/other.json' }, 'properties.a.$ref'],
    [{ $ref: '#/$defs/gone' }, 'properties.a.$ref'],
    [{ type: 'integer', required: true }, 'properties.a.required'],
    [{ pattern: '(?i)x' }, 'properties.a.pattern'],
    [{ pattern: '^[a-z]+\\Z' }, 'properties.a.pattern'],
    [{ pattern: '^[[:alnum:]]+$' }, 'properties.a.pattern'],
    [{ not: { type: 'int' } }, 'properties.a.not'],
    [{ oneOf: [{ type: 'int' }, { type: 'float' }] }, 'properties.a.oneOf.0.type'],
  ])('leaves %j to the server, and checks the rest', async (a, place) => {
    const schema = { properties: { a, b: { type: 'string' } } };
    expect(await checkValue(schema, { a: 1 })).toMatchObject({
      errors: [],
      unchecked: expect.arrayContaining([place]),
    });
    expect(await checkArguments(schema, { a: 1, b: 1 })).toBe('b must be string');
  });

  test('reads a pattern of draft-07 as its author meant it', async () => {
    const schema = { $schema: 'http://json-schema.org/draft-07/schema#', pattern: '^https\\:' };
    expect(await checkValue(schema, 'https://a')).toEqual({ errors: [] });
    expect(await checkArguments(schema, 'ftp://a')).toContain('must match pattern');
  });
});
