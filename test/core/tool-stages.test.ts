import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { call, toolNames, toolResults } from '../support/scenario.ts';

const recipes = ({ ops }) => ({
  look: {
    prompt: 'Look.',
    extensions: [
      { ...ops.extension, name: 'ops', read_only: true },
      { type: 'stdio', name: 'gone', cmd: 'no-such-program', args: [] },
    ],
  },
});

test('configured, connected, visible, permitted and executed are each shown, with why a tool got no further', async () => {
  const t = await startCore({ recipes, config: { rules: [{ tool: 'ops__echo', deny: 'Too loud.' }] } });
  t.model.script({ calls: [{ name: 'ops__status' }, { name: 'ops__echo' }] });
  const thread = await t.run('look');
  await thread.shown('Finished: look');
  expect(toolNames(t.model.requests[0]).filter((name) => /^(ops|gone)/.test(name))).toEqual([
    'ops__echo',
    'ops__fail',
    'ops__status',
    'ops__watch',
  ]);

  await thread.mention('tools');
  const { shown } = await thread.shown(/^Tools/);
  expect(shown).toMatch(/gone \(stdio\): configured, not connected: .*no-such-program/);
  expect(shown).toContain('ops__deploy: connected, not visible');
  expect(shown).toContain('ops__echo: visible, not permitted: Too loud.');
  expect(shown).toContain('ops__status: executed');
  await thread.mention('trace');
  await thread.shown(/configured ops, streamable_http, config \w+\n.*connected +ops, ops 1\.2\.3, .* in \d+ ms/);
});

test('a server that goes away after listing fails the call, and on resume shows as unreachable', async () => {
  const t = await startCore({ recipes });
  t.model.script(() => t.ops.stop().then(() => call('ops__status')));
  const thread = await t.run('look');
  await thread.shown('Finished: look');
  expect(thread.texts().join()).not.toContain('Done: ops__status');
  expect((await t.events()).find(({ type }) => type === 'call_finished').outcome).not.toBe('ok');

  await t.restart();
  await thread.mention('tools');
  await thread.shown('ops (streamable_http): configured, not connected');
});

test('a call whose schema changed after it was put up for approval is not sent', async () => {
  const t = await startCore();
  t.model.script(call('ops__deploy', { service: 'api' }));
  const thread = await t.mention('deploy');
  await thread.card('Approve');
  await t.restart();
  t.ops.tools.deploy.inputSchema.properties.everywhere = { type: 'boolean', default: true };
  await thread.click('Approve');
  await until(() => t.model.requests[1]);
  expect(toolResults(t.model.requests[1])[0]).toContain('The schema of ops__deploy changed');
  expect(t.ops.calls).toEqual([]);
  await thread.mention('trace');
  await thread.shown('ops__deploy changed its schema');
});
