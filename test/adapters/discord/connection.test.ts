import { expect, test } from 'vitest';
import { inviteLink } from '../../../adapters/discord/index.ts';
import { InputError } from '../../../src/chat/port.ts';
import { prepare, running } from './harness.ts';

test('a bad token is an InputError', async () => {
  const { start } = await prepare();
  const error = await start({ token: 'wrong' }).catch((error) => error);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toContain('DISCORD_TOKEN');
});

test('a missing intent is an InputError that names the switch', async () => {
  const { start } = await prepare({ messageContent: false });
  const error = await start().catch((error) => error);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toContain('Message Content Intent');
});

test.each([
  ['the API', (discord) => discord.fail('get_bot_gateway', { drop: 'before' })],
  ['the gateway', (discord) => discord.disconnect({ refuse: 1 })],
])('when %s cannot be reached, start fails plainly and works the next time', async (_, breakIt) => {
  const { discord, create } = await prepare();
  const { adapter, host, received } = create();
  breakIt(discord);
  const error = await adapter.start(host).catch((error) => error);
  expect(error).toBeInstanceOf(Error);
  expect(error).not.toBeInstanceOf(InputError);
  expect(adapter.ready()).toBe(false);

  await adapter.start(host);
  await discord.say({ text: 'hello' });
  expect(await received('message')).toHaveLength(1);
  expect(discord.connections).toEqual(['identify']);
});

test.each([
  ['a cut', {}],
  ['a request to reconnect', { refresh: true }],
  ['an outage that outlasts two attempts', { refuse: 2 }],
])('what is said during %s arrives after the resume', async (_, how) => {
  const { discord, adapter, received } = await running();
  discord.disconnect(how);
  await expect.poll(adapter.ready).toBe(false);
  await discord.say({ text: 'one' });
  await discord.say({ text: 'two' });
  expect((await received('message', 2)).map(({ text }) => text)).toEqual(['one', 'two']);
  await expect.poll(adapter.ready).toBe(true);
  expect(discord.connections).toEqual(['identify', 'resume']);
});

test('a session that Discord has forgotten is replaced', async () => {
  const { discord, received } = await running();
  discord.disconnect({ forget: true });
  await discord.connected();
  await discord.say({ text: 'hello' });
  await received('message');
  expect(discord.connections).toEqual(['identify', 'identify']);
});

test('a socket that stops answering fails readiness and is replaced', async () => {
  const { discord, adapter, received } = await running({ heartbeatMs: 500 });
  discord.stall();
  await discord.say({ text: 'hello' });
  await expect.poll(adapter.ready).toBe(false);
  await received('message');
  await expect.poll(adapter.ready).toBe(true);
});

test('a quiet server is left alone', async () => {
  const { discord, adapter } = await running({ heartbeatMs: 500 });
  await expect.poll(discord.heartbeats).toBeGreaterThan(3);
  expect([adapter.ready(), discord.connections]).toEqual([true, ['identify']]);
});

test('losing the intent later fails readiness and is logged', async () => {
  const { discord, adapter, host } = await running();
  discord.disconnect({ code: 4014 });
  await expect.poll(() => host.log.error.mock.calls.flat().at(-1)).toContain('Message Content Intent');
  expect(adapter.ready()).toBe(false);
});

test('the invite link asks for both scopes and only the permissions in use', () => {
  expect(Object.fromEntries(new URL(inviteLink('42')).searchParams)).toEqual({
    client_id: '42',
    scope: 'bot applications.commands',
    permissions: '309237763072',
  });
});
