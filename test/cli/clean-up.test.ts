// A runbook under `skein run`, where the terminal may go at any time.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/app/config.ts';
import { openDatabase } from '../../src/store/open.ts';
import { folderWith, launch, skein, until } from '../support/process.ts';

const sh = (script, more = {}) => ({ description: 'A script.', run: ['sh', '-c', script], ...more });

function setUp(recipe) {
  const tools = {
    grant: sh('echo granted > access.log'),
    revoke: sh('test ! -e broken && echo revoked > access.log'),
    hotfix: sh('echo hotfix > access.log; exit 1'),
    show: sh('cat access.log', { read_only: true }),
  };
  const { dir, write } = folderWith({
    'skein.yaml': {
      mode: 'auto',
      extensions: { db: { type: 'custom', tools } },
      previews: { db__revoke: { tool: 'db__show' } },
    },
    'go.yaml': { title: 'Go', description: 'Goes.', ...recipe },
  });
  const options = { dir, env: { PATH: process.env.PATH } };
  const access = () => existsSync(join(dir, 'access.log')) && readFileSync(join(dir, 'access.log'), 'utf8').trim();
  return { write, options, access, cli: (...args) => skein(args, options) };
}

const GRANT = { tool: 'db__grant' };
const REVOKE = { tool: 'db__revoke' };

test('a terminal that hangs up stops the run, which still cleans up', async () => {
  const { options, access } = setUp({ steps: [GRANT, { wait: '1h' }], finally: [REVOKE] });
  const run = launch(['run', 'go.yaml'], options);
  await until(() => run.output.stdout.includes('Waiting until'));
  await run.kill('SIGHUP');
  expect(access()).toBe('revoked');
});

test('a second interruption skips the clean-up', async () => {
  const { options, access } = setUp({ steps: [GRANT], finally: [{ wait: '1h' }, REVOKE] });
  const run = launch(['run', 'go.yaml'], options);
  await until(() => run.output.stdout.includes('Waiting until'));
  run.child.kill('SIGINT');
  await until(() => run.output.stdout.includes('Only its clean-up is left'));
  await run.kill('SIGINT');
  expect([run.child.exitCode, access(), run.output.stdout]).toEqual([
    1,
    'granted',
    expect.stringContaining('Needs attention'),
  ]);
});

test("--yes does not undo over someone else's change, and the run can be marked as handled", async () => {
  const { cli, access } = setUp({ steps: [{ ...GRANT, undo: REVOKE }, { tool: 'db__hotfix' }] });
  const { code, stderr } = await cli('run', 'go.yaml', '--yes');
  const [, session] = /skein clean-up (\w+)/.exec(stderr);
  expect([code, access(), (await cli('clean-up')).stdout]).toEqual([1, 'hotfix', `${session} go\n`]);
  expect(await cli('clean-up', session, '--handled', 'The hotfix stays.')).toMatchObject({ code: 0 });
  expect((await cli('clean-up')).stdout).toContain('No run');
});

test('skein clean-up tries again what a run has left', async () => {
  const { cli, write, access, options } = setUp({ steps: [GRANT], finally: [REVOKE] });
  write('broken', '');
  const [, session] = /skein clean-up (\w+)/.exec((await cli('run', 'go.yaml')).stderr);
  expect(await cli('clean-up', session)).toMatchObject({ code: 1 });
  rmSync(join(options.dir, 'broken'));
  expect([(await cli('clean-up', session)).code, access()]).toEqual([0, 'revoked']);
});

test('skein clean-up finds a run that was killed, once it has been silent for a minute', async () => {
  const { cli, access, options } = setUp({ steps: [GRANT, { wait: '1h' }], finally: [REVOKE] });
  const run = launch(['run', 'go.yaml'], options);
  await until(() => run.output.stdout.includes('Waiting until'));
  expect((await cli('clean-up')).stdout).toContain('No run');
  await run.kill('SIGKILL');
  const database = await openDatabase(loadConfig(options.env, options.dir));
  await database.write((db) =>
    db
      .updateTable('threads')
      .set({ updated_at: Date.now() - 61_000 })
      .execute(),
  );
  await database.close();

  const [, session] = /^(\w+) go$/m.exec((await cli('clean-up')).stdout);
  expect(access()).toBe('granted');
  await cli('clean-up', session);
  expect([access(), (await cli('clean-up')).stdout]).toEqual(['revoked', expect.stringContaining('No run')]);
});
