import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { VERSION } from '../../src/config/files.ts';
import { folderWith, launch, ROOT } from '../support/process.ts';

test.each(['dist', 'skein-dist'])('Skein starts from a folder named %s', async (name) => {
  const { dir } = folderWith();
  const checkout = join(dir, name);
  for (const path of ['dist/bin', 'package.json']) cpSync(join(ROOT, path), join(checkout, path), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(checkout, 'node_modules'));
  const { code, stdout } = await launch(['--version'], { dir, checkout }).exited;
  expect([code, stdout]).toEqual([0, expect.stringContaining(VERSION)]);
});
