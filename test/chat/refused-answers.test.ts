// Whatever the platform refuses, the text arrives.
import { expect, test } from 'vitest';
import { ChatError } from '../../src/chat/port.ts';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { deferred, stepsOf } from '../support/scenario.ts';

const formOf = (content) =>
  'file' in content ? 'file' : 'card' in content ? 'card' : content.plain ? 'plain' : 'markdown';

async function refusing(forms) {
  const t = await startCore({ recipes: { ask: { prompt: 'Report.' }, look: { steps: stepsOf('status') } } });
  t.fake.before.post = async (content) => {
    if (forms.includes(formOf(content))) throw new ChatError('refused', 'Not that.');
  };
  t.model.respond('The *answer*.');
  return t;
}

test.each([
  [['markdown'], ['The *answer*.']],
  [['markdown', 'plain'], ['answer.md']],
  [['markdown', 'plain', 'file'], ['The *answer*.']],
])('with %j refused, it comes before the ending', async (forms, shown) => {
  const t = await refusing(forms);
  const thread = await t.run('ask');
  await t.idle();
  expect(thread.texts()).toEqual([...shown, 'Finished: ask.']);
  expect(t.fake.ephemerals.filter(({ shown }) => !shown.includes('Start'))).toEqual([]);
});

test('with its text refused in every form, it comes in private, and the thread says so', async () => {
  const t = await refusing([]);
  t.fake.before.post = async (content) => {
    if ('file' in content || JSON.stringify(content).includes('answer'))
      throw new ChatError('refused', 'It was blocked.');
  };
  const thread = await t.run('ask');
  await t.toldPrivately('dev', 'The *answer*.');
  await t.idle();
  expect(thread.texts()).toEqual(['I could not show a message here. It was blocked.', 'Finished: ask.']);
});

test("with cards refused, a step's result comes as a file", async () => {
  const t = await refusing(['card']);
  await t.run('look');
  await t.idle();
  expect(t.fake.files.map(({ content }) => `${content}`).join()).toContain('healthy: true');
});

test('it goes to the one who asked, though another run has begun since', async () => {
  const t = await refusing([]);
  const locked = deferred();
  t.fake.before.post = () => locked.promise.then(() => Promise.reject(new ChatError('refused', 'It is locked.')));
  t.model.script('For dev.', 'For ops.');
  const thread = await t.mention('one');
  await until(() => t.model.requests[0]);
  await thread.mention('two', { user: 'ops' });
  await until(() => t.model.requests[1]);
  locked.resolve();
  await Promise.all([t.toldPrivately('dev', 'For dev.'), t.toldPrivately('ops', 'For ops.')]);
});
