import { ChannelFlags } from 'discord.js';
import { expect, test } from 'vitest';
import { discordChannelProblem } from '../../../adapters/discord/check.ts';
import { ID } from '../../support/discord/index.ts';
import { card, fresh, prepare } from './harness.ts';

const tag = (id, name, moderated = false) => ({ id, name, moderated, emoji_id: null, emoji_name: null });

async function forumWith(available_tags, flags = ChannelFlags.RequireTag) {
  const { discord, start } = await prepare();
  Object.assign(discord.channels.get(ID.forum), { flags, available_tags });
  const { adapter } = await start();
  const settings = { token: discord.env.DISCORD_TOKEN, apiUrl: discord.env.DISCORD_API_URL };
  const open = async () => discord.channels.get((await adapter.open(ID.forum, 'A run', card('hi'), fresh())).thread);
  return { open, problem: await discordChannelProblem(settings, ID.forum) };
}

test.each([
  ['its own', [tag('1', 'Bug'), tag('2', 'skein')], ChannelFlags.RequireTag, ['2']],
  ['the first that anyone may apply', [tag('1', 'Staff', true), tag('2', 'Bug')], ChannelFlags.RequireTag, ['2']],
  ['none where none is required', [tag('1', 'Bug')], 0, undefined],
])('a forum post gets as its tag %s', async (_, tags, flags, applied) => {
  const { open, problem } = await forumWith(tags, flags);
  expect([(await open()).applied_tags, problem]).toEqual([applied, undefined]);
});

test('with only moderated tags, the post and the check both say what to add', async () => {
  const { open, problem } = await forumWith([tag('1', 'Staff', true)]);
  expect(problem).toContain('add one named Skein');
  await expect(open()).rejects.toMatchObject({ kind: 'refused', message: expect.stringContaining(problem) });
});
