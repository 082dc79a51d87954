import { join } from 'node:path';
import { expect, test } from 'vitest';
import { keywordOf } from '../../src/chat/keywords.ts';
import { loadRecipe, parseArguments } from '../../src/recipes/index.ts';
import { folderWith } from '../support/process.ts';

function parse(second, text) {
  const parameters = [
    { key: 'service', input_type: 'string', requirement: 'required', description: 'What to deploy' },
    { key: 'environment', requirement: 'optional', default: 'staging', description: 'Where', ...second },
  ];
  const { dir } = folderWith({
    'deploy.yaml': { title: 'Deploy', description: 'x', prompt: '{{ service }} {{ environment }}', parameters },
  });
  return parseArguments(loadRecipe(join(dir, 'deploy.yaml')), text);
}

const SELECT = { input_type: 'select', options: ['staging', 'production'] };
const TEXT = { input_type: 'string' };

test.each([
  [SELECT, 'api production', { service: 'api', environment: 'production' }],
  [SELECT, 'api prodution', { service: 'api', environment: 'prodution' }],
  [SELECT, 'billing api', { service: 'billing api' }],
  [TEXT, '"billing api" production', { service: 'billing api', environment: 'production' }],
  [TEXT, 'the new billing api', { service: 'the new billing api' }],
])('beside an optional %j, %j is %j', (second, text, values) => {
  expect(parse(second, text)).toEqual(values);
});

test.each([
  ['api production', 'put it in quotes. If not, write environment=production.'],
  ['api env=production', 'Did you mean "environment"?'],
  ['--help', 'service: What to deploy'],
])('%j is answered, and runs nothing', (text, message) => {
  expect(() => parse(TEXT, text)).toThrow(message);
});

test('stop is known as people type it, and only by itself', () => {
  expect(['STOP!', 'please stop', 'stop it', 'wait, cancel that'].map(keywordOf)).toEqual(Array(4).fill('stop'));
  expect(['stop the server', 'cancel order 7'].map(keywordOf)).toEqual([undefined, undefined]);
});
