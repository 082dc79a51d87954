import { expect, test } from 'vitest';
import { startGroup } from '../../src/extensions/processes.ts';
import { folderWith } from '../support/process.ts';

test.each([
  ['flush.sh', 'For the file of that name, write "./flush.sh".'],
  ['git status', 'No shell splits it'],
  ['absent', 'Install it, or fix PATH.'],
])('the command %j is not found, and the error has its fix', async (cmd, fix) => {
  const { dir } = folderWith({ 'flush.sh': '' });
  await expect(startGroup({ cmd, args: [], cwd: dir, env: { PATH: '/usr/bin' } })).rejects.toThrow(fix);
});
