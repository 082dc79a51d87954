import { describe, expect, test } from 'vitest';
import { card, first, received, start, TRANSPORTS } from './harness.ts';

const field = (key, kind, rest = {}) => ({ key, label: key, kind, required: false, ...rest });
const form = (...fields) => ({ id: 'form-1', title: 'A title that is too long for a modal', submit: 'Run', fields });

async function show(shown, options = {}) {
  const bot = await start(options);
  bot.host.command.mockResolvedValueOnce({ form: shown });
  await bot.slack.command({ channel: 'COUTSIDE' });
  await expect.poll(() => bot.slack.views.length).toBe(1);
  return { ...bot, view: bot.slack.views[0] };
}

describe.each(TRANSPORTS)('over %s', (transport) => {
  test('a command is answered in private, even where the bot is not a member', async () => {
    const { slack, host } = await start({ transport });
    host.command.mockResolvedValue({ card: card('a < b') });
    await slack.command({ command: '/deploy', text: 'api', channel: 'GSECRET' });
    const where = { channel: 'GSECRET' };
    expect(received(host.command)).toEqual([
      { id: expect.any(String), user: 'slack:UDEV', where, name: 'deploy', text: 'api' },
    ]);
    await expect.poll(() => slack.ephemerals).toEqual([{ user: 'UDEV', channel: 'GSECRET', shown: 'a < b' }]);
  });

  test('the answer to a command is shown even if Slack has stopped waiting for the acknowledgement', async () => {
    const { slack, host } = await start({ transport });
    let answer;
    host.command.mockReturnValue(new Promise((resolve) => (answer = resolve)));
    slack.limits.ackMs = 1000;
    expect(await slack.command()).toMatchObject({ acked: false });
    answer({ card: card('late') });
    await expect.poll(() => slack.ephemerals).toMatchObject([{ shown: 'late' }]);
  });

  test.each([{ status: 500 }, { status: 429 }, { drop: true }])(
    'a response URL that fails with %o loses no reply',
    async (fault) => {
      const { slack, host, adapter, place } = await start({ transport });
      slack.fail('response_url', { ...fault, times: Infinity });
      host.command.mockResolvedValue({ card: card('No such recipe') });
      await slack.command({ channel: 'GSECRET' });
      await expect.poll(() => slack.messages.at(-1)).toMatchObject({ channel: 'DDEV', shown: 'No such recipe' });

      const ts = await adapter.post(place, { card: card('Deploy?', 'approve') }, first());
      host.click.mockResolvedValue({ card: card('Not yours') });
      await slack.click({ ...place, ts }, 'approve');
      await expect.poll(() => slack.ephemerals).toMatchObject([{ thread_ts: place.thread, shown: 'Not yours' }]);
    },
  );

  test('a click keeps its id when delivered twice, and a private answer leaves the card alone', async () => {
    const { slack, host, adapter, place } = await start({ transport });
    const ts = await adapter.post(place, { card: card('Deploy?', 'approve') }, first());
    host.click.mockResolvedValueOnce({ card: card('Not yours') });
    const payload = slack.clickPayload({ ...place, ts }, 'approve', { user: 'UOPS' });
    await slack.deliver(payload);
    await slack.deliver(payload);
    const click = { id: payload.trigger_id, user: 'slack:UOPS', where: place, button: 'approve' };
    expect(received(host.click)).toEqual([click, click]);
    const ephemeral = { user: 'UOPS', channel: place.channel, thread_ts: place.thread, shown: 'Not yours' };
    await expect.poll(() => slack.ephemerals).toEqual([ephemeral]);
    expect(slack.replies(place.thread)).toMatchObject([{ shown: 'Deploy?', buttons: ['approve'] }]);
  });

  test('a form opened from the top of a thread remembers that thread', async () => {
    const { slack, host, adapter } = await start({ transport });
    const { channel, thread } = await adapter.open('CGENERAL', 'Title', card('Root', '?edit'), first());
    host.click.mockResolvedValue({ form: form() });
    await slack.click({ channel, ts: thread }, '?edit');
    await expect.poll(() => slack.views.length).toBe(1);
    await slack.submit(slack.views[0]);
    expect(received(host.submit)).toMatchObject([{ form: 'form-1', where: { channel, thread } }]);
  });

  test('every kind of field comes back, and a blank one is absent', async () => {
    const kinds = ['text', 'multiline', 'number', 'boolean', 'date', 'select', 'file'];
    const fields = kinds.flatMap((kind) => {
      const rest = kind === 'select' ? { options: ['a', 'b'] } : {};
      return [field(kind, kind, { ...rest, required: true }), field(`blank ${kind}`, kind, rest)];
    });
    const { slack, host, view } = await show(form(...fields), { transport });
    const file = slack.hostFile({ name: 'a.txt', mimetype: 'text/plain', content: 'abc' });
    const typed = { text: 'a&b', multiline: 'a\nb', number: '1.5', boolean: 'false', date: '2026-02-28', select: 'b' };
    await slack.submit(view, { ...typed, file });
    const attachment = { name: 'a.txt', mediaType: 'text/plain', size: 3, url: file.url_private };
    expect(received(host.submit)[0].values).toEqual({ ...typed, file: attachment });
  });

  test('a submission is answered with errors, another form or a private card', async () => {
    const { slack, host, view } = await show(form(field('a', 'text'), field('b', 'text')), { transport });
    host.submit.mockResolvedValueOnce({ errors: { b: 'Too short.', elsewhere: 'Expired.' } });
    expect((await slack.submit(view)).errors).toEqual({ a: 'Expired.', b: 'Too short.' });
    host.submit.mockResolvedValueOnce({ form: { ...form(), id: 'form-2' } });
    await slack.submit(view);
    host.submit.mockResolvedValueOnce({ card: card('Invite me') });
    await slack.submit(view);
    expect(received(host.submit).map((submission) => submission.form)).toEqual(['form-1', 'form-1', 'form-2']);
    expect(new Set(received(host.submit).map(({ id }) => id)).size).toBe(3);
    await expect.poll(() => slack.ephemerals).toEqual([{ user: 'UDEV', channel: 'COUTSIDE', shown: 'Invite me' }]);
  });
});

const numbered = (count, prefix = '') => Array.from({ length: count }, (_, n) => `${prefix}${n}${prefix}`);

test.each([
  ['long options', numbered(3, 'x'.repeat(60)), 'static_select'],
  ['250 options', numbered(250), 'static_select'],
  ['too many long options', numbered(90, 'x'.repeat(60)), 'plain_text_input'],
  ['2,000 options', numbered(2000), 'plain_text_input'],
])('%s lose no value', async (_, options, type) => {
  const value = options.at(-1);
  const { slack, host, view } = await show(form(field('pick', 'select', { options, value, label: 'L'.repeat(2500) })));
  expect(view.blocks.at(-1).element.type).toBe(type);
  await slack.submit(view);
  expect(received(host.submit)[0].values).toEqual({ pick: value });
});

test('what a form opens with comes back unchanged', async () => {
  const values = { multiline: 'a\nb', number: '10', date: '2026-02-28', boolean: 'true' };
  const fields = Object.entries(values).map(([kind, value]) => field(kind, kind, { value }));
  const { slack, host, view } = await show(form(...fields));
  await slack.submit(view);
  expect(received(host.submit)[0].values).toEqual(values);
});

test('a form that Slack will not open is reported to the person', async () => {
  const { slack, host } = await start();
  slack.fail('views.open', { error: 'expired_trigger_id' });
  host.command.mockResolvedValue({ form: form() });
  expect(await slack.command()).toMatchObject({ acked: true });
  await expect.poll(() => slack.ephemerals[0]?.shown).toContain('try again');
});

test('a private message goes to the thread, else under a recent command, else by direct message', async () => {
  const { slack, adapter, place } = await start();
  await adapter.postPrivately(place, 'slack:UDEV', card('here'));
  await slack.command({ channel: 'COUTSIDE' });
  for (let n = 0; n < 5; n++) await adapter.postPrivately({ channel: 'COUTSIDE' }, 'slack:UDEV', card(`note ${n}`));
  await adapter.postPrivately({ channel: 'COUTSIDE' }, 'slack:UOPS', card('other'));
  expect(slack.ephemerals[0]).toMatchObject({ thread_ts: place.thread, shown: 'here' });
  expect(slack.ephemerals.slice(1).map(({ shown }) => shown)).toEqual(['note 0', 'note 1', 'note 2', 'note 3']);
  expect(slack.messages.slice(1)).toMatchObject([
    { channel: 'DDEV', shown: 'note 4' },
    { channel: 'DOPS', shown: 'other' },
  ]);
});
