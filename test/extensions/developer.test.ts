import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findBubblewrap } from '../../src/extensions/builtin/sandbox.ts';
import { listen } from '../support/servers/index.ts';
import { isAlive, processes, startHost } from './harness.ts';

const developer = { type: 'builtin', name: 'developer' };
const { problem: noSandbox } = await findBubblewrap(process.env);
const harmless = (table) => table.tools.filter((tool) => tool.harmless).map((tool) => tool.ownName);

describe('file tools', () => {
  test('write, edit, read, list and share', async () => {
    const { run } = await startHost().open([developer]);
    await run('write', { path: 'src/deep/a.txt', content: 'one\ntwo\nthree\n' });
    await Promise.all([
      run('edit', { path: 'src/deep/a.txt', before: 'one', after: '$& 1' }),
      run('edit', { path: '/workspace/src/deep/a.txt', before: 'two', after: '2' }),
    ]);
    expect((await run('read', { path: 'src/deep/a.txt' })).text).toBe('$& 1\n2\nthree\n');
    expect((await run('read', { path: 'src/deep/a.txt', line: 2, limit: 1 })).text).toBe('2\n');
    expect((await run('edit', { path: 'src/deep/a.txt', before: 'e', after: '' })).text).toContain('more than once');
    expect((await run('edit', { path: 'src/deep/a.txt', before: 'four', after: '' })).text).toContain('does not hold');
    expect((await run('tree')).text).toBe('src/\n  deep/');
    expect((await run('tree', { path: 'src', depth: 0 })).text).toBe('deep/\n  a.txt');
    expect((await run('share_file', { path: 'src/deep/a.txt' })).files).toMatchObject([
      { name: 'a.txt', mediaType: 'text/plain', share: true },
    ]);
    expect(await run('read', { path: 'b.txt' })).toEqual({ outcome: 'error', text: 'b.txt does not exist.' });
    expect((await run('read', { path: 'src' })).text).toBe('src is a folder.');
  });

  test('stay in the folder, by link too', async () => {
    const { open, dir, folderOf } = startHost();
    const { run } = await open([developer]);
    await run('write', { path: 'own.txt', content: 'own' });
    const outside = join(dir, 'outside.txt');
    writeFileSync(outside, 'private');
    symlinkSync(outside, join(folderOf(), 'file'));
    symlinkSync(dir, join(folderOf(), 'folder'));
    symlinkSync(join(dir, 'new.txt'), join(folderOf(), 'dangling'));
    symlinkSync('own.txt', join(folderOf(), 'inner'));
    execFileSync('mkfifo', [join(folderOf(), 'pipe')]);

    const paths = [
      outside,
      '../../../outside.txt',
      '../one-more/a',
      'file',
      'folder',
      'folder/new.txt',
      'dangling',
      'pipe',
    ];
    for (const path of paths) {
      for (const tool of ['read', 'write', 'edit', 'tree', 'share_file']) {
        const result = await run(tool, { path, content: 'x', before: 'private', after: 'x' });
        expect(result.outcome, `${tool} ${path}`).toBe('error');
      }
    }
    expect(readFileSync(outside, 'utf8')).toBe('private');
    expect(existsSync(join(dir, 'new.txt'))).toBe(false);
    expect((await run('tree')).text).not.toContain('outside');
    expect((await run('read', { path: 'inner' })).text).toBe('own');
  });
});

describe('workspaces', () => {
  test.each(['folder', 'repository'])('each session gets its own copy of a %s, once', async (kind) => {
    const { open, dir, folderOf } = startHost();
    const workspace = join(dir, 'site');
    mkdirSync(workspace);
    writeFileSync(join(workspace, 'index.html'), 'original');
    if (kind === 'repository') {
      const git = (...args: string[]) =>
        execFileSync('git', ['-C', workspace, '-c', 'user.name=a', '-c', 'user.email=a@example.com', ...args]);
      git('init', '--quiet');
      git('add', '.');
      git('commit', '--quiet', '--message=Start');
    }
    writeFileSync(join(workspace, '.env'), 'TOKEN=1');
    mkdirSync(folderOf('a'), { recursive: true });
    writeFileSync(join(folderOf('a'), 'upload.txt'), 'uploaded');

    const [a, b] = await Promise.all(['a', 'b'].map((id) => open([developer], { id, workspace })));
    await Promise.all([a.run('tree'), a.run('write', { path: 'index.html', content: 'changed' })]);
    expect((await a.run('read', { path: 'index.html' })).text).toBe('changed');
    expect((await a.run('tree')).text).toBe(`${kind === 'repository' ? '.git/\n' : ''}index.html\nupload.txt`);
    expect((await b.run('read', { path: 'index.html' })).text).toBe('original');
  });

  test('one that is missing fails the call, with the cause', async () => {
    const { open, dir } = startHost();
    const { run } = await open([developer], { workspace: join(dir, 'missing') });
    expect(await run('tree')).toEqual({
      outcome: 'error',
      text: expect.stringContaining('workspace could not be copied'),
    });
  });
});

describe('without bubblewrap', () => {
  test('the shell is not offered, and the reason names the fix', async () => {
    const table = await startHost({ env: { PATH: '' } }).open([developer]);
    expect(table.resolve('shell')).toEqual({ error: expect.stringMatching(/needs bubblewrap.*sandbox: none/) });
    expect(table.resolve('read')).toHaveProperty('name');
  });

  test('sandbox: none runs commands with a clean environment, and never unasked', async () => {
    const { open, folderOf } = startHost({ env: { SLACK_BOT_TOKEN: 'xoxb' } });
    const table = await open([{ ...developer, sandbox: 'none' }]);
    expect(harmless(table)).toEqual(['read', 'share_file', 'tree']);
    expect((await table.run('shell', { command: 'echo "$PWD$SLACK_BOT_TOKEN"' })).text).toBe(folderOf());
    const { text } = await table.run('shell', { command: 'sleep 600 & echo $!' });
    expect(isAlive(Number(text))).toBe(false);
  });
});

describe.skipIf(noSandbox)('the sandboxed shell (needs bubblewrap)', () => {
  test('returns output and the exit code, and shares the folder with the file tools', async () => {
    const table = await startHost().open([developer]);
    expect(harmless(table)).toHaveLength(6);
    const call = table.run('shell', { command: 'cat; pwd | tee where.txt; echo oops >&2; exit 3' });
    expect(await call).toMatchObject({
      outcome: 'error',
      text: '/workspace\noops\nExit code 3.',
      data: { stdout: '/workspace\n', stderr: 'oops\n', exit_code: 3 },
    });
    expect(call.logs).toContain('oops');
    expect((await table.run('read', { path: 'where.txt' })).text).toBe('/workspace\n');
    const flood = await table.run('shell', { command: 'yes | head -c 11000000; echo end' });
    expect(flood.text.slice(0, 10) + flood.text.slice(-3)).toBe('[The firstend');
  });

  test('reads the recipe’s folder but for our secrets, and cannot write to it', async () => {
    const { open, dir } = startHost({ env: { OPENAI_API_KEY: 'private' } });
    mkdirSync(join(dir, 'data'));
    for (const file of ['.env', 'skein.yaml', 'data/skein.db']) writeFileSync(join(dir, file), 'private');
    writeFileSync(join(dir, 'helper.sh'), 'public');
    const command = `env; cd ${dir} && cat helper.sh .env skein.yaml data/skein.db; touch new`;

    const { text } = await (await open([developer], { recipeDir: dir })).run('shell', { command });
    expect(text).toContain('public');
    expect(text).toContain('Read-only file system');
    expect(text).not.toContain('private');
    expect((await (await open([developer])).run('shell', { command })).text).not.toMatch(/public|private/);
  });

  test('has a network and variables only when given them, and is then not harmless', async () => {
    const { url } = await listen((_request, response) => response.end());
    const command = `echo "token=$TOKEN"; exec 3<>/dev/tcp/127.0.0.1/${new URL(url).port}`;
    const { open } = startHost({ env: { TOKEN: 't' } });
    expect(await (await open([developer])).run('shell', { command })).toMatchObject({
      outcome: 'error',
      data: { stdout: 'token=\n' },
    });
    const connected = await open([{ ...developer, network: true, env_keys: ['TOKEN'] }]);
    expect(await connected.run('shell', { command })).toMatchObject({ outcome: 'ok', text: 'token=t' });
    for (const setting of [{ network: true }, { env_keys: ['TOKEN'] }]) {
      expect(harmless(await open([{ ...developer, ...setting }]))).toEqual(['read', 'share_file', 'tree']);
    }
  });

  test('ends a command and all that it started on a timeout or a cancel', async () => {
    const { run } = await startHost().open([developer]);
    const sleep = `sleep 600.${process.pid}`;
    const command = `setsid ${sleep} & echo started; ${sleep}`;
    expect(await run('shell', { command, timeout_secs: 0.3 })).toMatchObject({
      outcome: 'unknown',
      text: expect.stringContaining('Timed out'),
    });
    const call = run('shell', { command });
    await expect.poll(() => call.logs).toEqual(['started']);
    call.cancel();
    expect((await call).outcome).toBe('unknown');
    await expect.poll(() => processes().filter(({ command }) => command.includes(sleep))).toEqual([]);
  });
});
