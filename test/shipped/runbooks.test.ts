import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, skein } from '../support/process.ts';
import { lacks } from '../support/programs.ts';
import { EXAMPLE } from '../support/runbooks-example.ts';

const run = (...args) =>
  skein(args, { dir: folderWith().dir, ownProcess: true, env: { SKEIN_CONFIG: join(EXAMPLE, 'skein.yaml') } });

test("the runbook examples' own cases pass", async () => {
  expect((await run('test', EXAMPLE)).stdout).toContain('18 of 18 cases pass.');
});

test('their rules have no fault', async () => {
  expect(await run('policy', 'list', '--strict')).toMatchObject({ code: 0 });
});

test('they load with no warning', async () => {
  const { stdout, stderr } = await run('recipe', 'check', join(EXAMPLE, 'recipes'));
  expect(stdout + stderr).toMatch(/^(ok .+\n){5}5 of 5 recipes load\.\n$/);
});

test.skipIf(lacks('psql', 'openssl', 'kubectl', 'ssh'))('doctor finds no fault in them', async () => {
  const { stdout, code } = await run('doctor');
  expect(stdout.match(/^\w+(?= +(recipe|extension|rules)\b)/gm)).toEqual(Array(9).fill('ok'));
  expect(code).toBe(0);
});
