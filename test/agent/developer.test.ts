// These use the developer extension, whose tools run in child processes.

import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { startCore } from '../support/core.ts';
import { SLACK } from '../support/drivers.ts';
import { jsonLines } from '../support/process.ts';
import { call, parameter, prepare, toolResults } from '../support/scenario.ts';

const hasBubblewrap = spawnSync('bwrap', ['--ro-bind', '/', '/', 'true']).status === 0;

const ending = async (cli, ...args) => {
  const { code, stdout } = await cli('run', ...args, '--json');
  const { ending, reason } = jsonLines(stdout).at(-1);
  return { code, ending, reason };
};

describe.skipIf(!hasBubblewrap)('retry (needs bubblewrap)', () => {
  const retry = {
    max_retries: 1,
    checks: [{ type: 'shell', command: 'grep -qxF -- {{ word }} out' }],
    on_failure: 'mv out rejected',
  };
  const setup = ({ ops }) => ({
    make: {
      ...{ prompt: 'Write it.', retry, parameters: [parameter('word')], response: { json_schema: { type: 'object' } } },
      extensions: [
        { type: 'builtin', name: 'developer' },
        { name: 'ops', ...ops.extension },
      ],
    },
  });
  const attempt = (content) => [
    call('ops__job'),
    call('write', { path: 'out', content }),
    call('recipe__final_output', { n: 1 }),
  ];

  test('checks run after a final output, and a repeated attempt starts afresh and asks again', async () => {
    const t = await startCore({ recipes: setup, env: { PATH: process.env.PATH } });
    const word = '$(echo x); echo "y';
    t.model.script(...attempt('wrong'), call('shell', { command: 'ls' }), ...attempt(word));
    await t.slash('make');
    const thread = await t.opened(() => t.fill({ word }));
    await thread.click('Allow for this thread');
    await thread.shown('this is attempt 2');
    await thread.click('Approve');
    await t.idle();
    expect((await t.audit()).filter(({ event }) => event === 'approval_requested')).toHaveLength(2);
    expect(thread.text()).toMatch(/this is attempt 2.*Checked and passed/s);
    expect(toolResults(t.model.requests[4])).toEqual(['rejected']);
    expect(t.ops.callsTo('job')).toHaveLength(2);
  });

  test('spent retries end as checked and failed', async () => {
    const { model, cli } = await prepare({ recipes: setup });
    model.script(...attempt('wrong'), ...attempt('wrong'));
    expect(await ending(cli, 'make', '--yes', '--param', 'word=right')).toMatchObject({
      code: 1,
      ending: 'check_failed',
    });
  });
});

describe.skipIf(!hasBubblewrap)('files (needs bubblewrap)', () => {
  test("the session's folder has its workspace, its hints and the thread's uploads", async () => {
    const t = await startBot(SLACK, {
      files: { 'site/AGENTS.md': 'Always use tabs.' },
      config: {
        extensions: { developer: { type: 'builtin' } },
        workspaces: { site: { source: 'site', channels: 'slack:CGENERAL' } },
      },
    });
    t.model.script(
      call('shell', { command: 'cat AGENTS.md my_notes.zip > both; rm my_notes.zip' }),
      call('shell', { command: 'test ! -e my_notes.zip || rm both' }),
      call('share_file', { path: 'both' }),
    );
    await (
      await t.mention('join them', {
        files: [t.chat.file({ name: '../my notes.zip', type: 'application/zip', content: ' Or not.' })],
      })
    ).shown(/^ok/);
    expect(t.model.requests[0].messages[0].content).toContain('Always use tabs.');
    expect(`${t.fake.files[0].content}`).toBe('Always use tabs. Or not.');
  });

  test("a file over the platform's limit is not said to be shared", async () => {
    const t = await startBot('Discord', { config: { extensions: { developer: { type: 'builtin' } } } });
    t.model.script(call('shell', { command: 'truncate -s 11M dump' }), call('share_file', { path: 'dump' }));
    await (await t.mention('send the dump')).shown(/^ok/);
    expect(toolResults(t.model.requests.at(-1)).at(-1)).toContain('limit of 10 MiB, so it was not shared');
    expect(t.fake.files).toEqual([]);
  });
});

test("a workspace may be the configuration's own folder, without Skein's data, and a thread holds only one", async () => {
  const look = {
    extensions: [{ type: 'builtin', name: 'developer' }],
    steps: [{ id: 'see', tool: 'tree', args: { path: '.' } }],
  };
  const workspaces = { here: { source: '.', recipes: 'a' }, there: { source: 'recipes', recipes: 'b' } };
  const t = await startCore({ recipes: { a: look, b: look }, config: { workspaces } });
  const thread = await t.ask('run a');
  await thread.mention('run b');
  await t.idle();
  const output = thread.text();
  expect(output).toMatch(/a\.yaml.*Finished: a.*holds another workspace/s);
  expect(output).not.toContain('skein.db');
});

test('a step that reads more output than is kept fails, and names the limit', async () => {
  const steps = [
    { id: 'a', tool: 'shell', args: { command: 'seq 2000000' }, show: false, assert: 'steps.a.text | default(1)' },
  ];
  const extensions = [{ type: 'builtin', name: 'developer', sandbox: 'none' }];
  const t = await startCore({ config: { mode: 'auto' }, recipes: { big: { extensions, steps } } });
  await (await t.run('big')).shown('over the limit of 10000000 bytes');
  expect(await t.ending()).toMatchObject({ ending: 'check_failed' });
});
