import { existsSync, readlinkSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { SLACK } from '../support/drivers.ts';
import { folderWith, jsonLines, ROOT, skein } from '../support/process.ts';
import { prepare } from '../support/scenario.ts';

describe('the first run, with no accounts', () => {
  test('start opens the terminal chat, says what is missing, and releases the sample site', async () => {
    const { dir } = folderWith();
    const { code, stdout } = await skein(['start'], {
      dir,
      input: '\ufeffhello\r\n/skein release\r\nFirst words\r\nyes\r\n',
    });
    expect(stdout).toMatch(
      /SLACK_BOT_TOKEN.*Set SKEIN_MODEL.*Nothing is published yet.*Approval needed.*Release 1 is current/s,
    );
    expect(readlinkSync(join(dir, '.skein/site/current'))).toMatch(/1$/);
    expect(code).toBe(0);
  });

  test('input that ends at an approval withdraws it, and exits 3', async () => {
    const { dir } = folderWith();
    expect((await skein(['chat'], { dir, input: '/skein release x\n' })).code).toBe(3);
    expect(existsSync(join(dir, '.skein/site/current'))).toBe(false);
  });
});

describe('skein run', () => {
  const recipes = {
    go: { steps: [{ id: 'job', tool: 'ops__job' }] },
    bad: {
      steps: [
        { id: 'no', tool: 'ops__fail' },
        { id: 'job', tool: 'ops__job' },
      ],
    },
  };

  test('exits 3 when a person is needed, and 0 with --yes, printing events with --json', async () => {
    const { cli, ops, options } = await prepare({ recipes });
    options.ownProcess = true;
    expect((await cli('run', 'go')).code).toBe(3);
    expect(ops.calls).toEqual([]);
    const { code, stdout } = await cli('run', 'recipes/go.yaml', '--yes', '--json');
    const events = jsonLines(stdout);
    expect(events.filter(({ type }) => /^(call|vote|approval)/.test(type)).map(({ type }) => type)).toEqual([
      'approval_requested',
      'vote_cast',
      'call_permitted',
      'call_started',
      'call_finished',
    ]);
    expect(events.at(-1)).toMatchObject({ type: 'run_ended', ending: 'finished', v: 2, run: 'r2' });
    expect(code).toBe(0);
  });

  test('--yes approves only what this user may', async () => {
    const rules = [{ tool: 'ops__job', approve: { by: 'sre' } }];
    const { cli, ops, configure } = await prepare({ recipes, config: { rules, groups: { sre: ['slack:U1'] } } });
    expect((await cli('run', 'go', '--yes')).code).toBe(3);
    expect(ops.calls).toEqual([]);
    configure({ groups: { sre: [`terminal:${userInfo().username}`] } });
    expect((await cli('run', 'go', '--yes')).code).toBe(0);
  });

  test('stops at a failed step, and exits 1', async () => {
    const { cli, ops } = await prepare({ recipes });
    expect(await cli('run', 'bad', '--yes')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('Step "no" failed. The disk is full.'),
    });
    expect(ops.callsTo('job')).toEqual([]);
  });

  test('works beside a running start, which a second start may not', async () => {
    const t = await startBot(SLACK, { recipes });
    expect((await t.cli('run', 'go', '--yes')).code).toBe(0);
    expect(await t.cli('start')).toMatchObject({ code: 2, stderr: expect.stringContaining('Another "skein start"') });
    expect(t.ops.calls).toHaveLength(1);
  });
});

test('recipe check names what is wrong with one recipe, and goes on to the rest', async () => {
  const { cli } = await prepare({ recipes: { bad: { prompt: '{{ nobody }}' }, good: { prompt: 'Hello' } } });
  expect(await cli('recipe', 'check', 'recipes')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/bad\.yaml:\d+: prompt: .*nobody.*ok +recipes\/good/s),
  });
});

test('recipe render prints the effective recipe and its hash', async () => {
  const { stdout } = await skein(
    ['recipe', 'render', join(ROOT, 'recipes/release.yaml'), '--param', 'note=a=b', '--json'],
    folderWith(),
  );
  expect(JSON.parse(stdout)).toMatchObject({ title: 'Release the site', hash: expect.stringMatching(/^[0-9a-f]{12}/) });
});

test.each([
  [['run', 'relase'], {}, 'Did you mean "release"?'],
  [['run', 'release'], {}, 'note: is missing'],
  [['run', 'release', '--param', 'note'], {}, 'write it as key=value'],
  [['run', 'missing.yaml'], {}, 'missing.yaml: no such file'],
  [['strat'], {}, 'Did you mean start?'],
  [['chat'], { 'skein.yaml': 'modle: x' }, 'skein.yaml:1: modle: unknown key'],
  [['chat'], { '.env': 'SKEIN_MODEL=antropic/x' }, 'Did you mean "anthropic"?'],
])('%j with %j exits 2 with the fix and no stack', async (args, files, message) => {
  const { code, stderr } = await skein(args, { ...folderWith(files), ownProcess: true });
  expect(stderr).toContain(message);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(code).toBe(2);
});
