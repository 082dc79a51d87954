import { expect, test } from 'vitest';
import { SECOND } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { call, sent } from '../support/scenario.ts';

test("the requester's messages join the run in order, and another person's starts the next", async () => {
  const t = await startCore();
  t.model.script(call('ops__watch'), 'first answer', 'second answer');
  const thread = await t.mention('watch it');
  const watch = await until(() => t.ops.held[0]);
  await thread.say('one more thing');
  await thread.mention('my turn', { user: 'ops' });
  await thread.mention('and another');
  await t.caughtUp(thread);
  watch.finish();
  await thread.shown('second answer');
  expect(sent(t.model.requests[1])).toMatch(/finished.*one more thing.*and another/s);
  expect(sent(t.model.requests[1])).not.toContain('my turn');
  expect(sent(t.model.requests[2])).toMatch(/first answer.*my turn/s);
});

test('"stop" outside the thread stops that person\'s run in the channel', async () => {
  const t = await startCore();
  t.model.script(call('ops__watch'));
  const thread = await t.mention('watch');
  await until(() => t.ops.held[0]);
  await t.mention('stop');
  await thread.shown(/^Stopped by/);
});

test('a slow model gets a Stop button, which hangs up on it', async () => {
  const t = await startCore();
  t.model.script({ chunks: ['Hmm', new Promise(() => {})] });
  const thread = await t.mention('think hard');
  await until(() => t.model.requests[0]);
  // `skip` would wait for the model.
  t.clock.advance(4 * SECOND);
  await thread.click('Stop');
  await thread.shown(/^Stopped by/);
  await until(() => t.model.aborted === 1 && thread.replies().length === 1);
});

test('mute silences it until it is mentioned', async () => {
  const t = await startCore();
  const thread = await t.mention('hello');
  await thread.shown('ok');
  await thread.say('mute');
  await thread.say('talking to myself');
  await t.caughtUp(thread);
  expect(t.model.requests).toHaveLength(1);
  await thread.say('unmute');
  await thread.say('back');
  await until(() => t.model.requests.length === 2);
});
