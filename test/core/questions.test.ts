import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { call, toolResults } from '../support/scenario.ts';

test("a multiple-choice question is buttons, and the choice is the tool's result", async () => {
  const t = await startCore();
  t.model.script(call('user__ask', { question: 'Which region?', choices: ['eu', 'us'] }), 'going with us');
  const thread = await t.mention('deploy somewhere');
  expect((await thread.card('eu')).buttons).toEqual(['eu', 'us', 'Reply…', 'Decline']);
  await t.restart();
  await thread.click('us', 'guest');
  await t.toldPrivately('guest', 'do not have access');
  await thread.click('us', 'ops');
  await thread.shown('going with us');
  expect(JSON.parse(toolResults(t.model.requests[1])[0])).toMatchObject({ status: 'answered', answer: 'us' });
});

test("a server's question outlives a neighbouring call, and a restart leaves one live card", async () => {
  const t = await startCore();
  const requestedSchema = { type: 'object', properties: {} };
  t.ops.tools.echo.run = async (_args, { requestId }, server) => {
    await until(() => t.ops.held[0]);
    const { action } = await server.elicitInput({ message: 'Sure?', requestedSchema }, { relatedRequestId: requestId });
    return { content: [{ type: 'text', text: action }] };
  };
  t.model.script({ calls: [{ name: 'ops__echo' }, { name: 'ops__watch' }] });
  const thread = await t.mention('both');
  const live = () => thread.replies().filter(({ buttons }) => buttons.includes('Done'));
  await thread.card('Done');
  t.ops.held[0].finish();
  await thread.shown('Done: ops__watch');
  const before = await thread.card('Done');
  await t.restart();
  await until(() => live().length === 1 && live()[0] !== before);
  await thread.click('Done');
  await until(() => t.model.requests[1]);
  expect(toolResults(t.model.requests[1])[0]).toBe('accept');
});
