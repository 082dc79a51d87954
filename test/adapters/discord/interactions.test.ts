import { describe, expect, test } from 'vitest';
import { ID } from '../../support/discord/index.ts';
import { card, fresh, gate, running } from './harness.ts';

const DEV = `discord:${ID.dev}`;
const field = (key, kind = 'text', extra = {}) => ({ key, label: key.toUpperCase(), kind, required: false, ...extra });
const formOf = (...fields) => ({ form: { id: `a:${'f'.repeat(78)}`, title: 'Release', submit: 'Run', fields } });

const DEPLOY = {
  name: 'Deploy',
  description: '',
  fields: [
    field('dry run', 'boolean'),
    field('Env', 'select', { required: true, options: ['prod', 'test'] }),
    ...[field('env'), field('count', 'number'), field('plan', 'file')],
  ],
};

async function withButtons() {
  const bot = await running();
  const place = bot.placeUnder();
  const buttons = [
    { id: 'yes:1', label: 'Approve' },
    { id: '?edit', label: 'Edit' },
  ];
  const id = await bot.adapter.post(place, { card: card('Deploy?', ...buttons) }, fresh());
  return { ...bot, place, message: { id } };
}

describe('commands', () => {
  test('are registered only when they changed', async () => {
    const shortcuts = [DEPLOY, { name: 'bare', description: 'No options', fields: [] }];
    const { discord, start } = await running({ shortcuts });
    const writes = () => discord.calls.filter(({ method }) => method === 'bulk_set_application_commands').length;
    await start({ shortcuts });
    expect(writes()).toBe(1);
    await start();
    expect([writes(), discord.commands.length]).toEqual([2, 1]);
  });

  test('/skein joins its options, knows its place, and is acknowledged once', async () => {
    const { discord, host, received, placeUnder } = await running();
    const place = placeUnder();
    discord.deliver((await discord.command({ text: 'release v=1 "a b"' })).event);
    await discord.command(place);
    await discord.command({ channel: ID.dm });
    const [first, ...others] = await received('command', 3);
    expect(first).toEqual({
      id: first.id,
      user: DEV,
      name: 'skein',
      text: 'release v=1 "a b"',
      where: { channel: ID.general },
    });
    expect(others.map(({ where }) => where)).toEqual([place, { channel: ID.dm, thread: ID.dm }]);
    expect(discord.ephemerals.map(({ shown }) => shown)).toEqual(Array(3).fill('Got it.'));
    expect(host.log.warn).not.toHaveBeenCalled();
  });

  test('a shortcut gives typed options by field key', async () => {
    const { discord, received } = await running({ shortcuts: [DEPLOY] });
    const options = { env: 'prod', env_2: 'x', dry_run: false, count: 1.5, plan: { name: 'p.txt', content: 'p' } };
    await discord.command({ command: '/deploy', options });
    const values = { Env: 'prod', env: 'x', 'dry run': 'false', count: '1.5', plan: { name: 'p.txt' } };
    expect(await received('command')).toMatchObject([{ name: 'Deploy', values }]);
  });

  test('autocomplete puts the best of at most 25 first', async () => {
    const { discord, host } = await running();
    const names = [...Array.from({ length: 30 }, (_, index) => `pre${index}`), 'release', 'stop'];
    host.completions.mockResolvedValue(names.map((name) => ({ name, description: 'd'.repeat(200) })));
    const choices = await discord.autocomplete({ text: 'RE' });
    expect([choices.length, choices[0].value]).toEqual([25, 'release']);
  });

  test('a failure says that nothing was stored', async () => {
    const { discord, host, ephemeral } = await running();
    host.command.mockRejectedValue(new Error('disk'));
    await discord.command();
    await ephemeral('nothing was stored');
  });
});

describe('clicks and private messages', () => {
  test('a click is acknowledged before the host hears of it', async () => {
    const { discord, host, received, ephemeral, place, message } = await withButtons();
    host.click.mockImplementation(async () => ({ card: card(`after ${discord.calls.at(-1).method}`) }));
    expect((await discord.click(message, 'Approve', { user: ID.ops })).response.type).toBe(6);
    expect(await received('click')).toMatchObject([{ button: 'yes:1', where: place }]);
    expect((await ephemeral('after create_interaction_response')).user).toBe(ID.ops);
  });

  test('a click that waited out an outage still counts', async () => {
    const { discord, host, message } = await withButtons();
    host.click.mockResolvedValue({ card: card('Counted') });
    discord.limits.ackMs = 1;
    discord.disconnect();
    expect((await discord.click(message, 'Approve')).acked).toBe(false);
    await expect.poll(() => discord.replies(ID.dm)).toMatchObject([{ shown: 'Counted' }]);
  });

  test('a private message uses a live token, and otherwise a direct message', async () => {
    const { discord, adapter, host, ephemeral } = await running();
    const where = { channel: ID.outside };
    host.command.mockImplementation(() => adapter.postPrivately(where, DEV, card('during')));
    await discord.command(where);
    await adapter.postPrivately(where, DEV, card('after'));
    await Promise.all([ephemeral('during'), ephemeral('after')]);
    discord.expireTokens();
    await adapter.postPrivately(where, DEV, card('late'));
    expect(discord.replies(ID.dm)).toMatchObject([{ shown: 'late' }]);
    discord.users.get(ID.ops).closedDms = true;
    await expect(adapter.postPrivately(where, `discord:${ID.ops}`, card('no'))).rejects.toMatchObject({
      kind: 'refused',
    });
  });
});

describe('forms', () => {
  test('every kind of field comes back, even after a restart', async () => {
    const { discord, adapter, host, start, place, message } = await withButtons();
    const reply = formOf(
      ...[field('notes', 'multiline', { value: 'a\nb' }), field('day', 'date'), field('ok', 'boolean')],
      ...[field('env', 'select', { options: ['prod', 'test'], value: 'test' }), field('plan', 'file')],
    );
    host.click.mockResolvedValue(reply);
    await discord.click(message, 'Edit');
    await adapter.stop();
    const { received } = await start();
    await discord.submit(discord.views[0], { ok: false, plan: { name: 'p.txt', content: 'p' } });
    const [{ form, where, values }] = await received('submit');
    expect([form, where]).toEqual([reply.form.id, place]);
    expect(values).toEqual({ notes: 'a\nb', ok: 'false', env: 'test', plan: expect.objectContaining({ size: 1 }) });
  });

  test('a late form is offered by a button', async () => {
    const { discord, host, ephemeral } = await running();
    const { open, opened } = gate();
    host.command.mockReturnValue(opened);
    expect((await discord.command()).response.type).toBe(5);
    open(formOf(field('many', 'select', { options: Array.from({ length: 30 }, (_, index) => `option ${index}`) })));
    await discord.click(await ephemeral('Release'), 'Open form');
    expect(discord.views).toMatchObject([{ labels: ['MANY'] }]);
  });

  test('a long form goes in pages, and a correction keeps what was typed', async () => {
    const { discord, host, received, ephemeral } = await running();
    host.command.mockResolvedValue(formOf(...[...'abcdefg'].map((key) => field(key))));
    host.submit.mockResolvedValueOnce({ errors: { g: 'must be a number' } });
    await discord.command();
    await discord.submit(discord.views[0], { a: '1' });
    await discord.click(await ephemeral('Page 1 of 2'), 'Continue');
    await discord.submit(discord.views[0], { f: '6', g: 'x' });
    await discord.click(await ephemeral('G: must be a number'), 'Correct');
    await discord.submit(discord.views[0], { g: '7' });
    expect((await received('submit', 2))[1].values).toEqual({ a: '1', f: '6', g: '7' });
  });

  test('a page whose draft was lost says so', async () => {
    const { discord, adapter, host, start, ephemeral } = await running();
    host.command.mockResolvedValue(formOf(...[...'abcdef'].map((key) => field(key))));
    await discord.command();
    await adapter.stop();
    const next = await start();
    await discord.submit(discord.views[0], { a: '1' });
    await ephemeral('no longer open');
    expect(next.host.submit).not.toHaveBeenCalled();
  });
});
