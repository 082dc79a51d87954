import { createRequire } from 'node:module';
import { expect, onTestFinished, test } from 'vitest';
import { ChatError } from '../../../src/chat/port.ts';
import { ID } from '../../support/discord/index.ts';
import { card, fresh, MENTION, running } from './harness.ts';

const HELLO = { markdown: 'hello' };
const shown = (discord, { thread }) => discord.replies(thread).map((message) => message.shown);

test("the first posts create the thread, named from the starter's text", async () => {
  const { discord, adapter, placeUnder } = await running();
  const place = placeUnder({ text: `${MENTION} why is\nthe build ${'very '.repeat(30)}slow?` });
  await Promise.all([adapter.post(place, HELLO, fresh()), adapter.post(place, HELLO, fresh())]);
  expect(shown(discord, place)).toEqual(['hello', 'hello']);
  expect(discord.channels.get(place.thread).name).toMatch(/^why is the build very.*…$/);
});

test('a post that may have arrived is brought up to date, not repeated', async () => {
  const { discord, adapter, placeUnder } = await running();
  const place = placeUnder({ channel: ID.forum });
  const once = fresh();
  discord.fail('create_message', { drop: 'after' });
  expect(await adapter.post(place, HELLO, once).catch((error) => error)).not.toBeInstanceOf(ChatError);
  const id = await adapter.post(place, { markdown: 'hello again' }, { ...once, unsure: true });
  expect(discord.replies(place.thread)).toMatchObject([{ id, shown: 'hello again' }]);
});

test.each([
  ['text that Discord trims', { markdown: 'hello\n' }],
  ['a card in an embed', { card: card('x'.repeat(2500)) }],
  ['a file', { file: { name: 'a.txt', bytes: Buffer.from('text') } }],
])('once its nonce has lapsed, %s is found by what it holds', async (_, content) => {
  const { discord, adapter, placeUnder } = await running();
  discord.limits.nonceMs = 0;
  const place = placeUnder();
  const after = await adapter.post(place, content, fresh());
  const retry = { ...fresh(), unsure: true, after };
  const id = await adapter.post(place, content, retry);
  await adapter.post(place, { markdown: 'something else' }, fresh());
  discord.seed({ ...place, text: 'hello' });
  expect(await adapter.post(place, content, retry)).toBe(id);
  expect(shown(discord, place)).toHaveLength(3);
});

test("a session's first post is not mistaken for an earlier session's", async () => {
  const { discord, adapter } = await running();
  for (const once of [fresh(), fresh()]) {
    const place = await adapter.open(ID.dm, 'Release', card('Starting'), { ...once, unsure: true });
    await adapter.post(place, HELLO, { ...fresh(), unsure: true });
  }
  expect(discord.replies(ID.dm)).toHaveLength(4);
});

test.each(['general', 'forum'])('a doubtful open in %s finds its own card among others like it', async (name) => {
  const { discord, adapter } = await running();
  discord.limits.nonceMs = 0;
  const open = (once, text = 'Starting') => adapter.open(ID[name], 'Release', card(text), once);
  const once = { ...fresh(), unsure: true };
  const places = [await open(fresh()), await open(once), await open(fresh())];
  expect(new Set(places.map(({ thread }) => thread)).size).toBe(3);
  expect(await open(once, 'Could not start')).toEqual(places[1]);
  expect(discord.messages.find(({ id }) => id === places[1].thread).shown).toMatch(/^Could not start/);
});

test.each(['general', 'forum'])('the card that opened a thread in %s can be edited', async (name) => {
  const { discord, adapter } = await running();
  const place = await adapter.open(ID[name], 'Approval', card('Waiting'), fresh());
  await adapter.edit(place, place.thread, { card: card('Approved') });
  expect(discord.messages[0].shown).toBe('Approved');
});

test('an edit replaces everything, and a deleted message is gone', async () => {
  const { discord, adapter, placeUnder } = await running();
  const place = placeUnder();
  const id = await adapter.post(place, { card: card('x'.repeat(2500), { id: 'a', label: 'Stop' }) }, fresh());
  await adapter.edit(place, id, { ...HELLO, streamingTo: `discord:${ID.dev}` });
  expect(discord.replies(place.thread)).toMatchObject([{ shown: 'hello', buttons: [], embeds: [], flags: 4 }]);
  await adapter.edit(place, id, null);
  await adapter.edit(place, id, null);
  await expect(adapter.edit(place, id, HELLO)).rejects.toMatchObject({ kind: 'gone' });
});

test('an archived thread is reopened, and a locked one is explained', async () => {
  const { discord, adapter, placeUnder } = await running();
  const place = placeUnder();
  const id = await adapter.post(place, HELLO, fresh());
  discord.archive(place.thread);
  await adapter.edit(place, id, { markdown: 'later' });
  expect(shown(discord, place)).toEqual(['later']);
  discord.archive(place.thread, { locked: true });
  await expect(adapter.edit(place, id, HELLO)).rejects.toThrow('locked');
  await expect(adapter.post(place, HELLO, fresh())).rejects.toThrow('locked');
});

test("a file is uploaded, even if Slack's newer undici has set the process's dispatcher", async () => {
  const undici = createRequire(createRequire(import.meta.url).resolve('@slack/socket-mode'))('undici');
  const before = undici.getGlobalDispatcher();
  undici.setGlobalDispatcher(new undici.Agent());
  onTestFinished(() => undici.setGlobalDispatcher(before));

  const { discord, adapter, placeUnder } = await running();
  const place = placeUnder();
  await adapter.post(place, { file: { name: 'a.txt', bytes: Buffer.from('text') } }, fresh());
  expect(discord.files).toEqual([{ name: 'a.txt', content: Buffer.from('text'), ...place }]);
});

test('a 429 is busy, with the wait', async () => {
  const { discord, adapter, placeUnder } = await running();
  discord.fail('create_message', { status: 429, retryAfter: 2 });
  const error = await adapter.post(placeUnder(), HELLO, fresh()).catch((error) => error);
  expect(error.kind).toBe('busy');
  expect(error.retryAfterMs).toBeGreaterThanOrEqual(2000);
});

test.each([
  ['ViewChannel', 'View Channels', HELLO],
  ['ReadMessageHistory', 'Read Message History', HELLO],
  ['CreatePublicThreads', 'Create Public Threads', HELLO],
  ['SendMessagesInThreads', 'Send Messages in Threads', HELLO],
  ['EmbedLinks', 'Embed Links', { card: card('x'.repeat(2500)) }],
  ['AttachFiles', 'Attach Files', { file: { name: 'a.txt', bytes: Buffer.from('text') } }],
])('without %s the refusal names the switch', async (permission, name, content) => {
  const { discord, adapter, placeUnder } = await running();
  discord.deny(ID.general, permission);
  const refusal = { kind: 'refused', message: expect.stringContaining(name) };
  await expect(adapter.post(placeUnder(), content, fresh())).rejects.toMatchObject(refusal);
});

test.each([
  ['general', false],
  ['private', true],
  ['forum', false],
  ['dm', true],
])('open starts a thread in %s', async (name, isPrivate) => {
  const { discord, adapter } = await running();
  const place = await adapter.open(ID[name], 'Release', card('Starting'), fresh());
  expect(place).toMatchObject({ channel: ID[name], private: isPrivate });
  await adapter.post(place, HELLO, fresh());
  expect(discord.messages[0].shown).toMatch(/^Starting\nRef key-\d+$/);
  expect(shown(discord, place).at(-1)).toBe('hello');
});

test('open can be tried again, and says how to let the bot in', async () => {
  const { discord, adapter } = await running();
  const once = fresh();
  discord.fail('create_thread_from_message', { drop: 'after' });
  await expect(adapter.open(ID.general, 'Release', card('Starting'), once)).rejects.toThrow();
  const { thread } = await adapter.open(ID.general, 'Release', card('Starting'), { ...once, unsure: true });
  expect(discord.messages.filter((message) => message.shown)).toMatchObject([{ id: thread }]);
  await expect(adapter.open(ID.outside, 'Release', card('Starting'), fresh())).rejects.toThrow('View Channels');
});
