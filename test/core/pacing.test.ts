import { expect, onTestFinished, test } from 'vitest';
import { SECOND } from '../support/clock.ts';
import { runCore } from '../support/core.ts';
import { createMemoryChat } from '../support/memory-chat.ts';
import { until } from '../support/process.ts';
import { call, prepare, toolResults } from '../support/scenario.ts';

const THREADS = 10;
const POSTS_A_MINUTE = 12;

async function startWithLimits(limits) {
  const chat = createMemoryChat();
  const { createAdapter } = chat;
  chat.createAdapter = () => {
    const adapter = createAdapter();
    return { ...adapter, limits: { ...adapter.limits, ...limits } };
  };
  const t = await runCore(await prepare({}, chat), chat);
  onTestFinished(t.kill);
  return t;
}

test("no status takes a post that a card needs, while a crowd's runs come to wait one after another", async () => {
  const t = await startWithLimits({ channelPosts: POSTS_A_MINUTE });
  let release;
  const allAsked = new Promise((resolve) => (release = resolve));
  t.model.respond(async (request) => {
    if (t.model.requests.length >= THREADS) release();
    await allAsked;
    return [call('ops__watch'), call('ops__job')][toolResults(request).length];
  });
  await Promise.all(Array.from({ length: THREADS }, () => t.mention('work')));
  await until(() => t.ops.held.length === THREADS);
  t.clock.advance(10 * SECOND);

  const cards = () => t.fake.messages.filter(({ buttons }) => buttons.includes('Approve'));
  for (const [index, held] of t.ops.held.entries()) {
    held.finish();
    await until(() => cards().length > index);
  }
  await t.idle();
  expect(t.fake.messages).toEqual(cards());
});

test('a status that has waited for its turn shows what is true when that comes', async () => {
  const t = await startWithLimits({ progress: { everyMs: SECOND, perMinute: 60 } });
  t.model.respond(call('ops__watch'));
  const thread = await t.mention('work');
  await thread.shown('Running');
  t.fake.drawn.length = 0;
  for (let done = 0; done < 3; done++) (await until(() => t.ops.held[done])).finish();
  await until(() => t.ops.held[3]);
  expect(t.fake.drawn).toEqual([]);
  t.clock.advance(SECOND);
  await until(() => t.fake.drawn.length > 0);
  expect(t.fake.drawn[0].match(/Done|Running/g)).toEqual(['Done', 'Done', 'Done', 'Running']);
});
