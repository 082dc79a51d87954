import { expect, test } from 'vitest';
import { parseArguments, usage } from '../../src/recipes/index.ts';
import { parameter, recipeOf } from './support.ts';

const optional = [parameter('note', { default: '' }), parameter('dry_run', { input_type: 'boolean', default: false })];
const two = () => recipeOf({ parameters: [parameter('service'), ...optional, parameter('version')] });
const lone = () => recipeOf({ parameters: [parameter('question'), ...optional] });

test('usage puts required parameters first', () => {
  expect(usage(two())).toBe('demo <service> <version> [note=…] [dry_run=…]');
});

test.each([
  'api 1.2 note="it\'s ok"',
  'api 1.2 "it\'s ok"',
  "`api` version=`1.2` --note ```it's ok```",
  '```\napi 1.2 "it\'s ok"\n```',
  "version=1.2 api --note it\\'s\\ ok",
  '--service=api 1.2 NOTE=“it’s ok”',
  'api\u00a01.2 —Note ‘it’s ok’',
  ' api\n1.2 –note "it\'s ok" ',
])('%j', (text) => {
  expect(parseArguments(two(), text)).toEqual({ service: 'api', version: '1.2', note: "it's ok" });
});

test.each([
  ['', {}],
  ['--dry-run api', { dry_run: 'true', service: 'api' }],
  ['--dry_run no note=', { dry_run: 'no', note: '' }],
  ['"a=b" https://x.test/?a=b', { service: 'a=b', version: 'https://x.test/?a=b' }],
  ['C:\\dir -1 "say \\"hi\\""', { service: 'C:\\dir', version: '-1', note: 'say "hi"' }],
])('%j', (text, values) => {
  expect(parseArguments(two(), text)).toEqual(values);
});

test.each([
  ['why isn\'t  x=1 "true"?\nsee 5" disk', { question: 'why isn\'t  x=1 "true"?\nsee 5" disk' }],
  ['"all quoted"', { question: 'all quoted' }],
  ['a"b', { question: 'a"b' }],
  ['{"a":"b"}', { question: '{"a":"b"}' }],
  ['what now note="a b" --dry-run', { question: 'what now', note: 'a b', dry_run: 'true' }],
  ['Question="what now"', { question: 'what now' }],
])('a lone required parameter takes %j', (text, values) => {
  expect(parseArguments(lone(), text)).toEqual(values);
});

test.each([
  ['verison=1', /no parameter "verison". Did you mean "version"\?\nUsage: demo/],
  ['--colour red', /no parameter "colour"/],
  ['note="open', /not closed/],
  ['note=a note=b', /given twice/],
  ['api --note', /needs a value/],
  ['a b c true e', /"e" is one argument too many/],
])('%j is refused', (text, message) => {
  expect(() => parseArguments(two(), text)).toThrow(message);
});

test('a misspelt key is not swallowed by free text', () => {
  expect(() => parseArguments(lone(), 'ship it dryrun=true')).toThrow('Did you mean "dry_run"?');
});

test('backticks keep a pasted command one value', () => {
  expect(parseArguments(lone(), '`get pods -l note=x`')).toEqual({ question: 'get pods -l note=x' });
});
