import { describe, expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { BOTH, SLACK } from '../support/drivers.ts';
import { until } from '../support/process.ts';
import { call } from '../support/scenario.ts';

/** A point at which the model's stream waits for the test. */
function pause() {
  let resume;
  return Object.assign(
    new Promise((resolve) => {
      resume = resolve;
    }),
    { resume: () => resume() },
  );
}

const words = (from, to) => Array.from({ length: to - from }, (_, index) => `word${from + index} `).join('');
const wordsIn = (thread) =>
  thread
    .texts()
    .join(' ')
    .match(/word\d+/g)
    ?.join(' ');

describe.each(BOTH)('%s', (platform) => {
  test('an answer streams into one message', async () => {
    const t = await startBot(platform);
    const [first, second] = [pause(), pause()];
    t.model.script({ chunks: [words(0, 40), first, words(40, 50), second, 'The end.'] });
    const thread = await t.mention('tell me');
    const message = await thread.showing('word39');
    first.resume();
    expect(await thread.showing('word49')).toBe(message);
    second.resume();
    await thread.shown('The end.');
    await expect.poll(thread.texts).toEqual([`${words(0, 50)}The end.`]);
  });

  test('the model pings nobody, in an answer, a stream or a card', async () => {
    const t = await startBot(platform);
    const { ops } = t.chat.ids;
    const loud = `<!channel> <!here> <@${ops}> <@&${ops}> <!subteam^SSRE> @everyone @here`;
    const held = pause();
    t.model.script(
      {
        text: loud,
        calls: [
          { name: 'ops__fail', args: { message: loud } },
          { name: 'user__ask', args: { question: loud, choices: [loud] } },
        ],
      },
      { chunks: [`${words(0, 40)}<!chan`, held, `nel> ${loud} The end.`] },
    );
    const thread = await t.mention('shout');
    await thread.click('Decline');
    await thread.showing('word39');
    held.resume();
    await thread.shown('The end.');
    expect(new Set(t.fake.pings.map(({ target }) => target))).toEqual(new Set([t.chat.ids.dev]));
  });

  test('a long code block and a long line arrive whole, in pieces that fit', async () => {
    const t = await startBot(platform);
    const lines = Array.from(
      { length: 300 },
      (_, index) => `  const value${index} = compute(${index}); // as expected`,
    );
    t.model.script(`\`\`\`js\n${lines.join('\n')}\n\`\`\`\n${'y'.repeat(5000)}\nThe end.`);
    const thread = await t.mention('code please');
    await thread.shown('The end.');
    const pieces = thread.replies().map(t.chat.rawText);
    expect(pieces.length).toBeGreaterThan(1);
    for (const piece of pieces) expect((piece.match(/^```/gm) ?? []).length % 2).toBe(0);
    expect(
      pieces
        .join('\n')
        .split('\n')
        .filter((line) => line.includes('const')),
    ).toEqual(lines);
    expect(pieces.join('').match(/y/g)).toHaveLength(5000);
  });

  test('a very long answer is its opening and a file', async () => {
    const t = await startBot(platform);
    const held = pause();
    t.model.script({ chunks: [words(0, 1500), held, words(1500, 4000)] });
    const thread = await t.mention('everything');
    await thread.showing('word1499');
    held.resume();
    const file = await until(() => t.fake.files[0]);
    expect(`${file.content}`).toBe(words(0, 4000));
    await until(() => thread.texts().filter((text) => text.includes('word')).length === 1);
    await thread.shown(/^word0 .*answer\.md/s);
  });

  test('a post that is rate-limited, or whose answer is lost, appears once', async () => {
    const t = await startBot(platform);
    t.fake.fail(t.chat.postMethod, { status: 429, retryAfter: 1 });
    t.fake.fail(t.chat.postMethod, { drop: 'after' });
    t.model.script('just once');
    const thread = await t.mention('hello');
    await thread.shown('just once');
    await t.caughtUp(thread);
    expect(thread.texts().filter((text) => text === 'just once')).toHaveLength(1);
    expect(t.model.requests).toHaveLength(1);
  });

  test('an answer that was streaming when the bot died is replaced, not repeated', async () => {
    const t = await startBot(platform);
    t.model.script({ chunks: [words(0, 40), pause()] }, 'A fresh start.');
    const thread = await t.mention('tell me');
    await thread.showing('word39');
    await t.restart();
    await thread.shown('A fresh start.');
    await until(() => thread.replies().length === 1);
  });

  test('a stream that is cut keeps what was seen, and says so', async () => {
    const t = await startBot(platform);
    const held = pause();
    t.model.script({ chunks: [words(0, 40), held], cut: true });
    const thread = await t.mention('tell me');
    await thread.showing('word39');
    held.resume();
    expect((await thread.card('Retry')).shown).toMatch(/cut|broke|ended/);
    await thread.shown('word39 …');
  });

  test('a secret is masked in a stream, a card and an error, and the tool gets the real one', async () => {
    const secret = 'correct horse battery';
    const t = await startBot(platform, {
      env: { OPS_TOKEN: secret },
      config: ({ ops }) => ({ mode: 'approve', extensions: { ops: { ...ops.extension, env_keys: ['OPS_TOKEN'] } } }),
    });
    const held = pause();
    t.model.script(call('ops__fail', { message: `bad token ${secret}` }), {
      chunks: [`${words(0, 40)}correct horse `, held, 'battery. The end.'],
    });
    const thread = await t.mention('go');
    await thread.click('Approve');
    await thread.showing('word39');
    held.resume();
    await thread.shown('[secret]. The end.');
    expect(t.ops.callsTo('fail')).toEqual([{ message: `bad token ${secret}` }]);
    const exits = [
      JSON.stringify([t.fake.calls, t.model.requests[1].messages.at(-1)]),
      t.bot.output.stderr,
      (await t.cli('trace', '--json')).stdout,
    ];
    for (const text of exits) expect(text).not.toContain('correct horse');
  });
});

describe('a Slack stream', () => {
  test('is not used for a short answer, which is one post', async () => {
    const t = await startBot(SLACK);
    await (await t.mention('hello')).shown('ok');
    expect(t.fake.calls.map(({ method }) => method).filter((method) => method.startsWith('chat.'))).toEqual([
      'chat.postMessage',
    ]);
  });

  const TROUBLES = {
    expires: (fake) => fake.expireStreams(),
    'is full': (fake) => Object.assign(fake.limits, { streamChars: 400 }),
    'is rate-limited for a minute': (fake) => {
      for (const method of ['chat.appendStream', 'chat.stopStream'])
        fake.fail(method, { status: 429, retryAfter: 60, times: 9 });
    },
  };

  test.each(Object.keys(TROUBLES))('that %s goes on in a new message from the last confirmed word', async (trouble) => {
    const t = await startBot(SLACK);
    const [first, second] = [pause(), pause()];
    t.model.script({ chunks: [words(0, 40), first, words(40, 80), second, words(80, 90)] });
    const thread = await t.mention('tell me');
    await thread.showing('word39');
    TROUBLES[trouble](t.fake);
    first.resume();
    await thread.showing('word79');
    second.resume();
    await thread.showing('word89');
    expect(thread.texts().filter((text) => text.includes('word'))[1]).toMatch(/^word40 /);
    expect(wordsIn(thread)).toBe(words(0, 90).trim());
  });

  test.each([{ error: 'channel_type_not_supported' }, { status: 429, retryAfter: 60 }])(
    'that cannot start (%o) is one post',
    async (fault) => {
      const t = await startBot(SLACK);
      t.fake.fail('chat.startStream', { ...fault, times: 9 });
      const held = pause();
      t.model.script({ chunks: [words(0, 40), held, words(40, 50)] });
      const thread = await t.mention('tell me');
      await until(() => t.fake.calls.some(({ method }) => method === 'chat.startStream'));
      held.resume();
      await thread.shown('word49');
      expect(wordsIn(thread)).toBe(words(0, 50).trim());
    },
  );
});
