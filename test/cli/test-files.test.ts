import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findTestFiles } from '../../src/cli/test/cases.ts';
import { folderWith } from '../support/process.ts';

test('test files are found through links but for those that loop, and not in hidden folders or packages', () => {
  const paths = ['own/a.test.yaml', 'own/.old/b.test.yaml', 'own/node_modules/c.test.yaml', 'common/d.test.yaml'];
  const { dir } = folderWith(Object.fromEntries(paths.map((path) => [path, ''])));
  const links = { linked: '../common', loop: '.', again: '.', broken: 'absent' };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(dir, 'own', name));
  expect(findTestFiles(join(dir, 'own'))).toEqual([join(dir, 'own/a.test.yaml'), join(dir, 'own/linked/d.test.yaml')]);
});

test('a link to a folder of tests does not hide it', () => {
  const { dir } = folderWith({ 'tests/a.yaml': '' });
  symlinkSync('tests', join(dir, 'alias'));
  expect(findTestFiles(dir)).toEqual([join(dir, 'tests/a.yaml')]);
});
