import { describe, expect, test } from 'vitest';
import { ID } from '../../support/discord/index.ts';
import { fresh, MENTION, running } from './harness.ts';

const ALERT = {
  user: ID.otherBot,
  embeds: [{ title: 'CPU high', url: 'https://graphs.example/1', fields: [{ name: 'Host', value: 'web-1' }] }],
  components: [{ type: 1, components: [{ type: 2, style: 5, label: 'Runbook', url: 'https://wiki.example/cpu' }] }],
};
const SPELT = 'CPU high (https://graphs.example/1)\nHost: web-1\nRunbook (https://wiki.example/cpu)';

describe('messages', () => {
  test('each kind of channel gives its place', async () => {
    const { discord, received } = await running();
    const expectNext = async (fields, expected) => {
      const { id, channel, thread } = await discord.say({ text: 'hi', ...fields });
      const find = async () => (await received('message')).find((message) => message.id === id);
      await expect.poll(find).toMatchObject({ place: { channel, thread }, ...expected });
      return id;
    };
    const first = await expectNext({}, { addressed: false, reply: false, private: false, user: `discord:${ID.dev}` });
    await expectNext({ thread: first }, { place: { channel: ID.general, thread: first }, reply: true });
    const post = await expectNext({ channel: ID.forum }, { reply: false });
    await expectNext({ thread: post }, { place: { channel: ID.forum, thread: post }, reply: true });
    await expectNext({ channel: ID.private }, { private: true });
    await expectNext({ channel: ID.dm }, { place: { channel: ID.dm, thread: ID.dm }, addressed: true, private: true });
  });

  test.each([MENTION, `<@!${ID.bot}>`, `<@&${ID.botRole}>`])('%s addresses Skein and is removed', async (mention) => {
    const { discord, received } = await running();
    await discord.say({ text: `${mention} ask <@${ID.ops}> and <@&${ID.sre}> about <https://a.example/b>` });
    const text = `ask @${ID.ops} and @role:${ID.sre} about https://a.example/b`;
    expect(await received('message')).toMatchObject([{ addressed: true, text }]);
  });

  test('edits, deletions, system messages and own posts give nothing; bots are marked', async () => {
    const { discord, adapter, received, placeUnder } = await running();
    const old = discord.seed({ text: 'old' });
    discord.edit(old, `${MENTION} new`);
    discord.remove(old);
    await discord.say({ type: 7 });
    await adapter.post(placeUnder(), { markdown: 'mine' }, fresh());
    await discord.say(ALERT);
    await discord.say({ user: '100000000000000999', webhook_id: '100000000000000999', text: 'hook' });
    expect(await received('message', 2)).toMatchObject([
      { bot: true, text: SPELT },
      { bot: true, text: 'hook' },
    ]);
  });

  test('Components V2 and forwards are spelt out, and link previews are not', async () => {
    const { discord, received } = await running();
    await discord.say({
      components: [{ type: 17, components: [{ type: 10, content: 'Disk full' }] }],
      embeds: [{ type: 'article', title: 'A preview' }],
      message_reference: { type: 1, channel_id: ID.private, message_id: discord.seed({ channel: ID.private }).id },
      message_snapshots: [{ message: { content: 'passed on', embeds: [], attachments: [] } }],
    });
    expect(await received('message')).toMatchObject([{ text: 'Disk full\n> passed on' }]);
  });

  test('a message that cannot be stored is tried again, ahead of later ones', async () => {
    const { discord, host, received } = await running();
    host.message.mockRejectedValueOnce(new Error('disk')).mockRejectedValueOnce(new Error('disk'));
    await discord.say({ text: 'one' });
    await discord.say({ text: 'two' });
    expect((await received('message', 4)).map(({ text }) => text)).toEqual(['one', 'one', 'one', 'two']);
  });
});

describe('history', () => {
  const texts = (posts) => posts.map(({ text }) => text);

  test.each(['general', 'forum'])('in %s it is the starter and the latest, over several pages', async (name) => {
    const { discord, adapter, placeUnder } = await running();
    const place = placeUnder({ ...ALERT, text: '', channel: ID[name] });
    const said = Array.from({ length: 250 }, (_, index) => discord.seed({ ...place, text: `${index}` }));
    const posts = await adapter.history(place, said[240].id, 151);
    expect(texts(posts)).toEqual([SPELT, ...Array.from({ length: 150 }, (_, index) => `${90 + index}`)]);
    expect(texts(await adapter.history(place, said[1].id, 50))).toEqual([SPELT, '0']);
    expect(texts(await adapter.history(place, said[9].id, 1))).toEqual([SPELT]);
  });

  test('a reply in a channel sits under the message that it answers', async () => {
    const { discord, adapter, received } = await running();
    await discord.say({ text: `${MENTION} look`, replyTo: discord.seed(ALERT) });
    const [{ id, place, reply }] = await received('message');
    expect([reply, texts(await adapter.history(place, id, 10))]).toEqual([true, [SPELT]]);
  });

  test('a direct message has no starter, and a deleted one is passed over', async () => {
    const { discord, adapter, placeUnder } = await running();
    const place = placeUnder();
    for (const where of [place, { channel: ID.dm, thread: ID.dm }]) {
      const said = ['a', 'b'].map((text) => discord.seed({ ...where, text }));
      discord.remove({ id: place.thread });
      expect(texts(await adapter.history(where, said[1].id, 10))).toEqual(['a']);
    }
  });
});

describe('identify', () => {
  const SRE = `discord:role:${ID.sre}`;

  test('only Manage Server is trusted, and nobody by direct message', async () => {
    const { adapter } = await running();
    const trusted = async (name, channel) => (await adapter.identify(`discord:${ID[name]}`, { channel }, [])).trusted;
    const answers = await Promise.all(['owner', 'dev', 'guest'].map((name) => trusted(name, ID.general)));
    expect([...answers, await trusted('dev', ID.dm)]).toEqual([true, true, false, false]);
  });

  test.each(['general', 'dm'])('roles are looked up afresh in %s', async (name) => {
    const { discord, adapter } = await running();
    const ask = () =>
      adapter.identify(`discord:${ID.sre1}`, { channel: ID[name] }, [SRE, 'discord:role:1', 'slack:S1']);
    expect(await ask()).toMatchObject({ name: 'sre1', groups: [SRE] });
    discord.fail('get_guild_member', { status: 500 });
    await expect(ask()).rejects.toThrow();
    discord.users.get(ID.sre1).left = true;
    expect(await ask()).toEqual({ name: 'sre1', active: false, trusted: false, groups: [] });
  });
});

test("download takes only Discord's files, up to the size asked", async () => {
  const { discord, adapter, received } = await running();
  await discord.say({ files: [{ name: 'a.log', mimetype: 'text/plain; charset=utf-8', content: 'twelve bytes' }] });
  const [file] = (await received('message'))[0].files;
  expect(file).toMatchObject({ name: 'a.log', mediaType: 'text/plain', size: 12 });
  expect(String(await adapter.download(file, 12))).toBe('twelve bytes');
  await expect(adapter.download({ ...file, size: 1 }, 11)).rejects.toThrow('larger than 11');
  const elsewhere = file.url.replace('127.0.0.1', 'localhost');
  await expect(adapter.download({ ...file, url: elsewhere }, 99)).rejects.toThrow('not hosted by Discord');
});
