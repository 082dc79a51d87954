// Inbox rows and drawings, written as release 0.1.0 wrote them.
import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { call } from '../support/scenario.ts';

async function waiting(config = {}) {
  const t = await startCore({ config: { rules: [{ tool: 'ops__job', approve: { by: 'sre' } }], ...config } });
  t.model.script(call('ops__job', { set: 'a' }), 'over');
  const thread = await t.ask('go', { channel: 'dm' });
  const { id } = await t.app.database.db.selectFrom('threads').select('id').executeTakeFirstOrThrow();
  return { t, thread, id };
}

test('an unread denial with a reason still denies', async () => {
  const { t, thread, id } = await waiting();
  const { call: subject, revision, hash } = (await t.events()).find(({ type }) => type === 'approval_requested');
  await t.app.runtime.submit(id, 'earlier', {
    kind: 'press',
    user: 'slack:USRE1',
    where: { channel: 'CGENERAL' },
    target: { verb: 'reason', session: id, subject, version: revision, tag: hash },
    text: 'Not today.',
  });
  await thread.shown(/^Denied.*Not today/s);
  expect(t.ops.calls).toEqual([]);
});

test('an unread request from the command line still runs', async () => {
  const t = await startCore({ recipes: { go: { steps: [{ id: 'a', tool: 'ops__echo', args: { say: 'it' } }] } } });
  await (await t.run('go')).shown('Finished');
  const { from, recipe } = (await t.events()).find(({ type }) => type === 'recipe_requested');
  const { id } = await t.app.database.db.selectFrom('threads').select('id').executeTakeFirstOrThrow();
  await t.app.runtime.submit(id, 'earlier', { kind: 'frozen', from, recipe });
  await t.idle();
  expect(t.ops.callsTo('echo')).toEqual([{ say: 'it' }, { say: 'it' }]);
});

test("a card's copy in the approvals channel is still closed there", async () => {
  const { t, thread } = await waiting({ approvals_channel: 'slack:GSECRET' });
  const { db } = t.app.database;
  const { drawing } = await db.selectFrom('threads').select('drawing').executeTakeFirstOrThrow();
  expect(drawing).toContain('"elsewhere":');
  await db
    .updateTable('threads')
    .set({ drawing: drawing.replaceAll('"elsewhere":', '"aside":') })
    .execute();
  t.configure({ approvals_channel: undefined });
  await t.restart();
  await thread.click('Approve', 'sre1');
  await thread.shown('over');
  await t.idle();
  const copies = t.fake.messages.filter(({ channel }) => channel === 'GSECRET');
  expect(copies.map(({ shown, buttons }) => [shown.split('\n')[0], buttons])).toEqual([['Done: ops__job', []]]);
});
