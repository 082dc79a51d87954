import { describe, expect, test } from 'vitest';
import { callsTo, card, first, received, start, TRANSPORTS } from './harness.ts';

describe.each(TRANSPORTS)('over %s', (transport) => {
  test('both copies of a mention give one message, with no call to Slack', async () => {
    const { slack, host } = await start({ transport });
    await slack.say({ text: 'this shows that the channel is public' });
    const calls = slack.calls.length;
    const { ts } = await slack.say({ text: '<@UBOT> hello' });
    const place = { channel: 'CGENERAL', thread: ts };
    const post = { id: ts, user: 'slack:UDEV', bot: false, text: 'hello', files: [] };
    const message = {
      ...post,
      place,
      addressed: true,
      reply: false,
      private: false,
      link: expect.stringContaining('/archives/CGENERAL/p'),
      sentAt: expect.any(Number),
    };
    expect(received(host.message).slice(1)).toEqual([message, message]);
    expect(slack.calls).toHaveLength(calls);
  });

  test('a DM is addressed and private; a plain reply is neither', async () => {
    const { slack, host, place } = await start({ transport });
    await slack.say({ text: 'hi', channel: 'DDEV' });
    await slack.say({ text: 'and then', thread: place.thread });
    expect(received(host.message)).toMatchObject([
      { addressed: true, private: true, reply: false },
      { addressed: false, private: false, reply: true, place },
    ]);
  });

  test('own posts, edits, joins and other workspaces give nothing', async () => {
    const { slack, host, adapter, place } = await start({ transport });
    const id = await adapter.post(place, { card: card('one') }, first());
    await adapter.edit(place, id, { card: card('two') });
    await adapter.edit(place, id, null);
    await slack.say({ text: '<@UBOT> has joined', subtype: 'channel_join' });
    await slack.say({ text: '<@UBOT> edited in', edited: { user: 'UDEV' } });
    const [envelope] = (await slack.say({ text: 'ours' })).envelopes;
    const foreign = { ...envelope, authorizations: [{ team_id: 'TOTHER' }] };
    expect(await slack.deliver(foreign)).toMatchObject({ acked: true });
    expect(received(host.message)).toMatchObject([{ text: 'ours' }]);
  });
});

test('a mention from an unknown channel counts as private, and one from a shared channel is kept', async () => {
  const { slack, host } = await start();
  const event = { type: 'app_mention', channel: 'CNEW', user: 'UEXTERNAL', ts: '1.1', text: '<@UBOT> hi' };
  await slack.deliver({ type: 'event_callback', team_id: 'TOTHER', authorizations: [{ team_id: 'T1' }], event });
  expect(received(host.message)).toMatchObject([{ private: true, user: 'slack:UEXTERNAL' }]);
});

test.each([
  ['a &amp;&amp; b &lt;c&gt; &amp;lt;', 'a && b <c> &lt;'],
  ['<https://a.test/?x=1&amp;y=2>', 'https://a.test/?x=1&y=2'],
  ['host=<http://a.test|a.test>', 'host=a.test'],
  ['<https://a.test/x/long/7?q=1|https://a.test/x/lo[…]7?q=1>', 'https://a.test/x/long/7?q=1'],
  ['<https://www.a.test/x/long/7|a.test/x/…/7>', 'https://www.a.test/x/long/7'],
  ['<https://a.test/x?q=1|a.test/x>', 'https://a.test/x?q=1'],
  ['<https://a.test/x|a.test/x>', 'https://a.test/x'],
  ['<http://ghcr.io/a/b|ghcr.io/a/b>', 'ghcr.io/a/b'],
  ['<tel:5551234567|555-123-4567>', '555-123-4567'],
  ['<mailto:me@a.test|me@a.test> <mailto:you@a.test>', 'me@a.test you@a.test'],
  ['ask <@UBOT|skein> about <@U0123|ann> and <@U0124>', 'ask about @U0123 and @U0124'],
  ['<!here> <!subteam^S1|@sre> <#C1|ops> <#C2|>', '@here @S1 #ops #C2'],
  ['&lt;@UBOT&gt; stays', '<@UBOT> stays'],
  ['one\n  *two*', 'one\n  *two*'],
])('%j is read as %j in a message and in a command', async (text, expected) => {
  const { slack, host } = await start();
  await slack.say({ text, channel: 'DDEV' });
  await slack.command({ text });
  expect([...received(host.message), ...received(host.command)]).toMatchObject([
    { text: expected },
    { text: expected },
  ]);
});

const mrkdwn = (text) => ({ type: 'mrkdwn', text });
const plain = (text) => ({ type: 'plain_text', text });
const words = (text) => ({ type: 'rich_text_section', elements: [{ type: 'text', text }] });

test.each([
  {
    shape: 'blocks',
    text: 'Disk full',
    blocks: [
      { type: 'header', text: plain('Disk full') },
      { type: 'section', text: mrkdwn('on <https://a.test/db|db-1>'), fields: [mrkdwn('*Used* &gt; 99%')] },
      { type: 'divider' },
      { type: 'context', elements: [mrkdwn('since noon')] },
      { type: 'image', image_url: 'https://a.test/g.png', alt_text: 'graph' },
      {
        type: 'actions',
        elements: [
          { type: 'button', text: plain('Runbook'), url: 'https://a.test/r?a&b' },
          { type: 'button', text: plain('Silence') },
        ],
      },
    ],
    expected:
      'Disk full\non db-1 (https://a.test/db)\n*Used* > 99%\nsince noon\ngraph (https://a.test/g.png)\nRunbook (https://a.test/r?a&b)',
  },
  {
    shape: 'rich text',
    text: 'New alert',
    blocks: [
      {
        type: 'rich_text',
        elements: [
          { type: 'rich_text_list', style: 'ordered', elements: [words('a <b:c>'), words('d')] },
          { ...words('exit 1'), type: 'rich_text_preformatted' },
        ],
      },
      { type: 'table', rows: [[{ type: 'raw_text', text: 'p99' }, words('2 s')]] },
    ],
    expected: 'New alert\n1. a <b:c>\n2. d\n```\nexit 1\n```\np99 | 2 s',
  },
  { shape: 'text and its mirror', text: '*Up* again', blocks: [words('Up again')], expected: '*Up* again' },
  {
    shape: 'legacy attachments',
    attachments: [
      {
        fallback: 'FIRING: api',
        title: 'FIRING',
        title_link: 'https://a.test/1',
        text: 'Errors are up',
        fields: [{ title: 'Severity', value: 'page' }],
        actions: [{ text: 'Graph', url: 'https://a.test/g' }],
      },
      { blocks: [{ type: 'section', text: mrkdwn('nested') }] },
      { fallback: 'only this' },
      { from_url: 'https://a.test', title: 'A preview' },
    ],
    expected: 'FIRING (https://a.test/1)\nErrors are up\nSeverity: page\nGraph (https://a.test/g)\nnested\nonly this',
  },
])('an alert made of $shape is spelt out, live and in history', async ({ shape, expected, ...alert }) => {
  const { slack, host, adapter } = await start();
  const root = await slack.say({ ...alert, subtype: 'bot_message', bot_id: 'BALERT', username: 'alerts' });
  const post = { id: root.ts, user: 'slack:BALERT', name: 'alerts', bot: true, text: expected, files: [] };
  expect(received(host.message)).toMatchObject([post]);
  expect(await adapter.history(root, slack.seed({ text: 'look', thread: root.ts }).ts, 10)).toEqual([post]);
});

test('a forwarded message is quoted, and its mention addresses nobody', async () => {
  const { slack, host } = await start();
  await slack.say({ text: 'see', attachments: [{ is_share: true, author_name: 'Ann', text: '<@UBOT> deploy' }] });
  expect(received(host.message)).toMatchObject([{ text: 'see\n> Ann\n> deploy', addressed: false }]);
});

test('history is the first message and the latest before the mention, across pages', async () => {
  const { slack, adapter, place } = await start();
  slack.limits.repliesPerPage = 3;
  const replies = Array.from({ length: 10 }, (_, n) => slack.seed({ text: `reply ${n}`, thread: place.thread }));
  const texts = async (limit) => (await adapter.history(place, replies[8].ts, limit)).map(({ text }) => text);
  expect(await texts(3)).toEqual(['the question', 'reply 6', 'reply 7']);
  expect(callsTo(slack, 'conversations.replies')).toHaveLength(3);
  expect(await texts(1)).toEqual(['the question']);
  expect(await texts(0)).toEqual([]);
  expect(await adapter.history({ ...place, thread: '1.000001' }, '2.0', 5)).toEqual([]);
});
