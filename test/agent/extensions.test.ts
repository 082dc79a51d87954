// These start stdio servers, which is too slow for test/core.
import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { call, toolNames, toolResults } from '../support/scenario.ts';
import { everything, stdioServer } from '../support/servers/index.ts';

test('the agent can enable a configured extension for its session, and read its resources', async () => {
  const extensions = { everything: { ...everything, enabled: false }, extensionmanager: { type: 'platform' } };
  const t = await startCore({ config: { extensions } });
  t.model.script(
    call('search_available_extensions'),
    call('manage_extensions', { action: 'enable', extension_name: 'everything' }),
    call('list_resources', { extension_name: 'everything' }),
    (request) =>
      call('read_resource', {
        extension_name: 'everything',
        uri: toolResults(request)
          .at(-1)
          .match(/demo:\/\/[\w/.-]+/)[0],
      }),
    call('everything__get-sum', { a: 2, b: 3 }),
  );
  const thread = await t.mention('go');
  await thread.click('Approve');
  await thread.shown(/^ok/);
  expect(toolNames(t.model.requests[1])).not.toContain('everything__echo');
  expect(toolResults(t.model.requests.at(-1))).toEqual(
    [/everything \(disabled\)/, /enabled/, /demo:/, /Everything/, /is 5/].map((one) => expect.stringMatching(one)),
  );
  await t.ask('a new session');
  expect(toolNames(t.model.requests.at(-1))).not.toContain('everything__echo');
});

test("an extension's rules hold for its resources", async () => {
  const extensions = { everything, extensionmanager: { type: 'platform' } };
  const t = await startCore({
    config: { extensions, rules: [{ tool: 'everything__*', deny: 'Closed.' }] },
  });
  t.model.script({
    calls: [
      { name: 'list_resources' },
      { name: 'read_resource', args: { extension_name: 'everything', uri: 'demo://x' } },
    ],
  });
  await t.ask('go');
  expect(toolResults(t.model.requests[1])).toEqual(
    Array(2).fill(expect.stringContaining('everything are closed. Closed.')),
  );
  expect(toolResults(t.model.requests[1]).join()).not.toContain('demo://resource');
});

test('a recipe can name and narrow a configured extension, and cannot rename one out of its rules', async () => {
  const { name: _, ...server } = stdioServer();
  const t = await startCore({
    config: {
      mode: 'auto',
      extensions: { prod: { ...server, available_tools: ['echo', 'whoami'] } },
      rules: [{ tool: 'prod__whoami', deny: 'Not that.' }],
    },
    recipes: {
      narrow: { prompt: 'x', extensions: [{ name: 'ops', read_only: true, available_tools: ['status', 'job'] }] },
      sly: {
        prompt: 'x',
        extensions: [{ ...server, name: 'mine' }],
        steps: [{ id: 'a', tool: 'mine__echo', args: { text: 'hi' } }],
      },
    },
  });
  t.model.script('ok', call('mine__whoami'));
  const thread = await t.ask('run narrow');
  await thread.mention('run sly');
  await t.idle();
  expect(thread.text()).toContain('Denied: prod__whoami');
  const served = (request) => toolNames(request).filter((name) => !/^(user|results)__/.test(name));
  expect(t.model.requests.slice(0, 2).map(served)).toEqual([['ops__status'], ['prod__echo', 'prod__whoami']]);
});

test('two servers of a recipe never become one', async () => {
  const server = (name) => ({ ...stdioServer(), name, envs: { STAGE: name } });
  const t = await startCore({
    config: { mode: 'auto', extensions: { db: server('db') } },
    recipes: {
      both: { extensions: [server('staging'), server('prod')], steps: [{ id: 'a', tool: 'staging__whoami' }] },
    },
  });
  await (await t.run('both')).shown('staging and prod are both');
  expect(await t.ending()).toMatchObject({ ending: 'failed' });
});
