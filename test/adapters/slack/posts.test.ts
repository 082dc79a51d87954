import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ChatError } from '../../../src/chat/port.ts';
import { again, callsTo, card, connect, first, start } from './harness.ts';

const streaming = (markdown) => ({ markdown, streamingTo: 'slack:UDEV' });
const chatCalls = (slack) => slack.calls.map(({ method }) => method).filter((method) => method.startsWith('chat.'));

describe('cards', () => {
  test('text is literal, and only mentions notify', async () => {
    const { slack, adapter, place } = await start();
    const lines = [
      [{ strong: '<!channel>' }, '', ' @he', 're ', { code: '<@UOPS> &amp;' }],
      [],
      ['*a*'],
      { block: 'x'.repeat(2000) },
      [{ mention: 'slack:USRE1' }, { mention: 'slack:SSRE' }, { mention: 'discord:1' }],
    ];
    const buttons = Array.from({ length: 25 }, (_, n) => ({ id: `${n}`, label: 'L'.repeat(80) }));
    await adapter.post(place, { card: { lines, buttons } }, first());
    const [{ shown, text }] = slack.replies(place.thread);
    expect(shown).toBe(`<!channel> @here <@UOPS> &amp;\n\n*a*\n${'x'.repeat(2000)}\n<@USRE1><!subteam^SSRE>discord:1`);
    expect(text).toMatch(/^[^<]{0,300}<@USRE1> <!subteam\^SSRE>$/);
    expect(slack.pings.map(({ target }) => target)).toEqual(['USRE1', 'SSRE']);
  });

  test('an edit drops the buttons, and a removal can be repeated', async () => {
    const { slack, adapter, place } = await start();
    const id = await adapter.post(place, { card: card('Deploy?', 'yes') }, first());
    await adapter.edit(place, id, { card: card('Done') });
    expect(slack.replies(place.thread)).toMatchObject([{ shown: 'Done', buttons: [] }]);
    await adapter.edit(place, id, null);
    await adapter.edit(place, id, null);
    await expect(adapter.edit(place, id, { card: card('Late') })).rejects.toMatchObject({ kind: 'gone' });
    expect(chatCalls(slack)).not.toContain('chat.stopStream');
  });

  test('opening a thread says whether its channel is private', async () => {
    const { adapter } = await start();
    expect(await adapter.open('CGENERAL', 'T', card('a'), first())).toMatchObject({ private: false });
    expect(await adapter.open('DDEV', 'T', card('a'), first())).toMatchObject({ private: true });
  });
});

describe('errors', () => {
  test.each([
    [{ status: 429, retryAfter: 7 }, { kind: 'busy', retryAfterMs: 7000 }, 'rate'],
    [{ error: 'not_in_channel' }, { kind: 'refused' }, '/invite'],
    [{ error: 'channel_not_found' }, { kind: 'refused' }, '/invite'],
    [{ error: 'missing_scope', needed: 'chat:write' }, { kind: 'refused' }, 'chat:write'],
    [{ error: 'restricted_action' }, { kind: 'refused' }, 'restricted_action'],
  ])('%o is a refusal', async (fault, expected, words) => {
    const { slack, adapter, place } = await start();
    slack.fail('chat.postMessage', fault);
    const posting = adapter.post(place, { markdown: 'hi' }, first());
    await expect(posting).rejects.toMatchObject({ ...expected, message: expect.stringContaining(words) });
    expect(chatCalls(slack)).toHaveLength(1);
  });

  test.each([{ status: 503 }, { error: 'internal_error' }, { drop: 'after' }])('%o is left in doubt', async (fault) => {
    const { slack, adapter, place } = await start();
    slack.fail('chat.postMessage', fault);
    await expect(adapter.post(place, { markdown: 'hi' }, first())).rejects.not.toBeInstanceOf(ChatError);
    expect(chatCalls(slack)).toHaveLength(1);
  });
});

describe.each(['before', 'after'])('a post whose connection broke %s it arrived appears once', (drop) => {
  const file = { file: { name: 'a.txt', bytes: new Uint8Array([1, 2]) } };

  test.each([
    ['chat.postMessage', { card: card('old') }, { card: card('new') }, 'new'],
    ['chat.postMessage', { markdown: 'same' }, { markdown: 'same too' }, 'same too'],
    ['chat.startStream', streaming('same '), streaming('same too '), 'same too '],
    ['files.completeUploadExternal', file, file, ''],
  ])('through %s', async (method, content, later, shown) => {
    const { slack, adapter, place } = await start();
    await adapter.edit(place, await adapter.post(place, streaming('same'), first('earlier')), { markdown: 'same' });
    slack.fail(method, { drop });
    await expect(adapter.post(place, content, first())).rejects.toThrow();
    const restarted = await connect(slack);
    await restarted.adapter.post(place, later, again());
    expect(slack.replies(place.thread)).toMatchObject([{ shown: 'same' }, { shown }]);
  });

  test('at the top of a channel', async () => {
    const { slack, adapter } = await start();
    slack.fail('chat.postMessage', { drop });
    await expect(adapter.open('CGENERAL', 'T', card('old'), first())).rejects.toThrow();
    const { thread } = await adapter.open('CGENERAL', 'T', card('new'), again());
    expect(slack.replies(undefined)).toMatchObject([{ ts: thread, shown: 'new' }]);
  });
});

describe('a doubtful post that carries no key', () => {
  const file = { file: { name: 'a.txt', bytes: new Uint8Array([1, 2]) } };

  test('is found behind a later message', async () => {
    const { slack, adapter, place } = await start();
    const after = await adapter.post(place, file, first('earlier'));
    slack.fail('chat.startStream', { drop: 'after' });
    await expect(adapter.post(place, streaming('same '), first())).rejects.toThrow();
    await adapter.post(place, { card: card('Working') }, first('status'));
    await adapter.post(place, { markdown: 'same ' }, { ...again(), after });
    expect(slack.replies(place.thread)).toMatchObject([{}, { shown: 'same ', streaming: false }, { shown: 'Working' }]);
  });

  test.each([
    ['file', file, file],
    ['stream', streaming('part one'), { markdown: 'part two' }],
  ])('is not mistaken for the %s before it', async (_, earlier, content) => {
    const { slack, adapter, place } = await start();
    const after = await adapter.post(place, earlier, first('earlier'));
    slack.expireStreams();
    await (await connect(slack)).adapter.post(place, content, { ...again(), after });
    expect(slack.replies(place.thread)).toHaveLength(2);
  });
});

describe('streams', () => {
  async function begin() {
    const bot = await start();
    const id = await bot.adapter.post(bot.place, streaming('one '), first());
    const edit = (content) => bot.adapter.edit(bot.place, id, content);
    return { ...bot, id, edit, message: bot.slack.replies(bot.place.thread)[0] };
  }

  test('only what is new is sent, also after a 429', async () => {
    const { slack, edit, message } = await begin();
    await edit(streaming('one '));
    slack.fail('chat.appendStream', { status: 429 });
    await expect(edit(streaming('one two '))).rejects.toMatchObject({ kind: 'busy' });
    await edit(streaming('one two three '));
    await edit({ markdown: 'one two three four' });
    expect(message).toMatchObject({ shown: 'one two three four', streaming: false });
    expect(chatCalls(slack)).toEqual(['chat.startStream', 'chat.appendStream', 'chat.appendStream', 'chat.stopStream']);
  });

  function age() {
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 241_000 });
    onTestFinished(() => vi.useRealTimers());
  }
  const fill = (slack) => Object.assign(slack.limits, { streamChars: 5 });

  test.each([
    ['full', fill, streaming('one two ')],
    ['full at the end', fill, { markdown: 'one two' }],
    ['expired', (slack) => slack.expireStreams(), streaming('one two ')],
    ['old', age, streaming('one two ')],
  ])('one that is %s is stopped and sealed at what was confirmed', async (_, spoil, content) => {
    const { slack, edit, message } = await begin();
    spoil(slack);
    await expect(edit(content)).rejects.toMatchObject({ kind: 'sealed' });
    expect(message).toMatchObject({ shown: 'one ', streaming: false });
  });

  test('an expired one with nothing left to add just ends', async () => {
    const { slack, edit } = await begin();
    slack.expireStreams();
    await expect(edit({ markdown: 'one ' })).resolves.toBeUndefined();
  });

  test('a refused start is sealed, unless no post would do better', async () => {
    const { slack, adapter, place } = await start();
    slack.fail('chat.startStream', { error: 'channel_type_not_supported' });
    await expect(adapter.post(place, streaming('a'), first())).rejects.toMatchObject({ kind: 'sealed' });
    const outside = { ...place, channel: 'COUTSIDE' };
    await expect(adapter.post(outside, streaming('a'), first())).rejects.toMatchObject({ kind: 'refused' });
  });

  test.each(['before', 'after'])('an append that broke %s it arrived is not repeated', async (drop) => {
    const { slack, edit, message } = await begin();
    slack.fail('chat.appendStream', { drop });
    await expect(edit(streaming('one two '))).rejects.not.toBeInstanceOf(ChatError);
    await edit(streaming('one two '));
    await edit({ markdown: 'one two three' });
    expect(message).toMatchObject({ shown: 'one two three', streaming: false });
    expect(callsTo(slack, 'chat.stopStream')).toHaveLength(1);
  });

  test('after a restart the whole text is written', async () => {
    const { slack, place, id, message } = await begin();
    const markdown = 'long '.repeat(2000);
    await (await connect(slack)).adapter.edit(place, id, { markdown });
    expect(message).toMatchObject({ shown: markdown, streaming: false });
  });

  test.each([
    [streaming('other '), { shown: 'other ' }],
    [{ card: card('a card') }, { shown: 'a card' }],
    [null, { deleted: true }],
  ])('one that becomes %j is stopped first', async (content, expected) => {
    const { slack, edit, message } = await begin();
    await edit(content);
    expect(message).toMatchObject(expected);
    expect(chatCalls(slack)[1]).toBe('chat.stopStream');
  });

  test('an external recipient is named with their own team', async () => {
    const { slack, adapter, place } = await start();
    await adapter.post(place, { markdown: 'a', streamingTo: 'slack:UEXTERNAL' }, first());
    expect(callsTo(slack, 'chat.startStream')[0].args.recipient_team_id).toBe('TOTHER');
  });
});

describe('format', () => {
  const pings = ['<!channel>', '<!here|x>', '<!everyone>', '<@UOPS>', '<!subteam^SSRE>', '@here', '@Everyone'];
  const bits = [...pings, '<', '!', '@', '>', 'channel', 'UOPS', 'x', ' ', '\n', '`', '```\n'];
  const texts = fc.array(fc.constantFrom(...bits), { minLength: 1, maxLength: 8 }).map((parts) => `a${parts.join('')}`);

  test('no chunking of any text pings anyone', async () => {
    const { slack, adapter, place } = await start();
    const property = fc.asyncProperty(texts, fc.array(fc.nat(), { maxLength: 3 }), async (text, offsets) => {
      const cuts = offsets.map((offset) => 1 + (offset % text.length)).sort((a, b) => a - b);
      const whole = adapter.format(text);
      const id = await adapter.post(place, streaming('a'), first());
      for (const cut of cuts) await adapter.edit(place, id, streaming(adapter.format(text.slice(0, cut))));
      await adapter.edit(place, id, { markdown: whole });
      expect(slack.messages.at(-1).shown.replaceAll('\u200b', '')).toBe(text);

      const pieces = [0, ...cuts].map((cut, index) => whole.slice(cut, cuts[index]));
      for (const markdown of pieces.filter((piece) => piece.trim())) await adapter.post(place, { markdown }, first());
      expect(slack.pings).toEqual([]);
    });
    await fc.assert(property, { numRuns: 100 });
  });

  test('text that ends in white space starts any longer text, and ordinary code is untouched', async () => {
    const { format } = (await start()).adapter;
    fc.assert(fc.property(texts, texts, (head, tail) => format(`${head} ${tail}`).startsWith(format(`${head} `))));
    const code = '<!DOCTYPE html><!-- a@b.test ops@channel.io --> @slack/bolt a < b';
    expect(format(code)).toBe(code);
  });
});
