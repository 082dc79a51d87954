// One request of each sender, as it sends it with its default settings.
import { randomUUID } from 'node:crypto';
import { Webhook } from 'standardwebhooks';
import { describe, expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { BOTH } from '../support/drivers.ts';
import { parameter } from '../support/scenario.ts';
import { BEARER, hmac, SECRET, SIGNED, startHook, TOKEN } from './hook.ts';

const JSON_TYPE = { 'content-type': 'application/json' };
const basic = (pair) => ({ authorization: `Basic ${btoa(pair)}` });
const TEXT = 'Disk 95% full + rising in Zürich';

const alerts = (more = {}) =>
  JSON.stringify({
    receiver: 'skein',
    status: 'firing',
    alerts: [{ status: 'firing', labels: { alertname: 'Disk' }, annotations: { summary: TEXT } }],
    groupKey: '{}:{alertname="Disk"}',
    truncatedAlerts: 0,
    ...more,
  });

// https://docs.github.com/en/webhooks/using-webhooks/handling-failed-webhook-deliveries
function github(event, payload, key = SECRET) {
  const body = `${new URLSearchParams({ payload: JSON.stringify(payload) })}`;
  const headers = {
    'content-type': 'application/x-www-form-urlencoded',
    'x-github-event': event,
    'x-github-delivery': `${event}-1`,
    'x-hub-signature': `sha1=${'0'.repeat(40)}`,
    'x-hub-signature-256': `sha256=${hmac(body, key)}`,
  };
  return [body, headers];
}

// https://gitlab.com/gitlab-org/gitlab/-/issues/14888
const gitlab = (title, key = SECRET, more = { 'idempotency-key': 'key-1' }) => [
  JSON.stringify({ object_kind: 'issue', object_attributes: { title } }),
  { ...JSON_TYPE, 'x-gitlab-event': 'Issue Hook', 'x-gitlab-event-uuid': 'event-1', 'x-gitlab-token': key, ...more },
];

// https://www.getconvoy.io/blog/lets-replicate-pagerduty-webhooks
function pagerduty(event_type, key = SECRET) {
  const body = JSON.stringify({ event: { id: '01E', event_type, data: { id: 'Q1', title: TEXT } } });
  const signatures = `v1=${hmac(body, 'the key before')},v1=${hmac(body, key)}`;
  return [body, { ...JSON_TYPE, 'x-webhook-id': event_type, 'x-pagerduty-signature': signatures }];
}

// https://docs.sentry.io/integrations/integration-platform/webhooks/
function sentry(resource, key = SECRET) {
  const body = JSON.stringify({ action: 'created', data: { issue: { title: TEXT } } });
  const headers = {
    'request-id': randomUUID(),
    'sentry-hook-resource': resource,
    'sentry-hook-timestamp': '1798761600',
    'sentry-hook-signature': hmac(body, key),
  };
  return [body, { ...JSON_TYPE, ...headers }];
}

// https://docs.aws.amazon.com/sns/latest/dg/http-subscription-confirmation-json.html
const TOPIC = 'arn:aws:sns:eu-west-1:111122223333:alarms';
const LINK = `https://sns.eu-west-1.amazonaws.com/?Action=ConfirmSubscription&TopicArn=${TOPIC}&Token=${'5e1f'.repeat(56)}`;
const sns = (Type, fields, key = SECRET) => [
  JSON.stringify({ Type, MessageId: `${Type}-1`, TopicArn: TOPIC, SignatureVersion: '1', ...fields }),
  {
    'content-type': 'text/plain; charset=UTF-8',
    'x-amz-sns-message-type': Type,
    'x-amz-sns-message-id': `${Type}-1`,
    'x-amz-sns-topic-arn': TOPIC,
    ...basic(`sns:${key}`),
  },
];
const ALARM = {
  Message: JSON.stringify({ AlarmName: TEXT, NewStateValue: 'ALARM' }),
  UnsubscribeURL: 'https://sns.eu-west-1.amazonaws.com/?Action=Unsubscribe',
};

function standard(key, at = new Date()) {
  const body = JSON.stringify({ type: 'disk.full', data: { title: TEXT } });
  const seconds = Math.floor(at.getTime() / 1000);
  const signatures = ['the key before', key].map((one) => `v1,${hmac(`msg_1.${seconds}.${body}`, one, 'base64')}`);
  return [
    body,
    { 'webhook-id': 'msg_1', 'webhook-timestamp': `${seconds}`, 'webhook-signature': signatures.join(' ') },
  ];
}

const SENDERS = [
  ['GitHub', SIGNED, (key) => github('issues', { issue: { title: TEXT } }, key), 'issues', 'issue.title'],
  ['GitLab', TOKEN, (key) => gitlab(TEXT, key), 'Issue Hook', 'object_attributes.title'],
  [
    // https://github.com/prometheus/alertmanager/blob/main/notify/webhook/webhook.go
    'Alertmanager',
    TOKEN,
    (key) => [`${alerts({ version: '4' })}\n`, { ...JSON_TYPE, authorization: `Bearer ${key}` }],
    '',
    'alerts[0].annotations.summary',
  ],
  [
    // https://grafana.com/docs/grafana/latest/alerting/configure-notifications/manage-contact-points/integrations/webhook-notifier.md
    'Grafana',
    TOKEN,
    (key) => [alerts({ orgId: 1, message: TEXT }), { ...JSON_TYPE, ...basic(`grafana:${key}`) }],
    '',
    'message',
  ],
  [
    // https://github.com/grafana/grafana/pull/100960
    'Grafana, signing',
    SIGNED,
    (key) => [alerts({ message: TEXT }), { 'x-grafana-alerting-signature': hmac(alerts({ message: TEXT }), key) }],
    '',
    'message',
  ],
  ['PagerDuty', SIGNED, (key) => pagerduty('incident.triggered', key), 'incident.triggered', 'event.data.title'],
  ['Sentry', SIGNED, (key) => sentry('issue', key), 'issue', 'data.issue.title'],
  [
    // https://docs.datadoghq.com/ja/integrations/webhooks/
    'Datadog',
    TOKEN,
    (key) => [
      JSON.stringify({ body: '%%%\nIt is full.\n%%%', event_type: 'query_alert_monitor', title: TEXT, id: '7' }),
      { ...JSON_TYPE, ...basic(`datadog:${key}`) },
    ],
    '',
    'title',
  ],
  ['Amazon SNS', TOKEN, (key) => sns('Notification', ALARM, key), '', 'Message.AlarmName'],
  ['Standard Webhooks', SIGNED, standard, '', 'data.title'],
];

describe.each(SENDERS)('%s', (_name, hook, request, event, path) => {
  test('runs once, with the secret alone, though that ends in a line break', async () => {
    const { post, prompts } = await startHook(hook, { secret: `${SECRET}\r\n` });
    expect(await post(...request('another-secret'))).toMatchObject({ code: 401 });
    expect(await post(...request(SECRET))).toMatchObject({ code: 202, status: 'started' });
    expect(await post(...request(SECRET))).toMatchObject({ code: 202, status: 'repeated' });
    expect(prompts()).toEqual([expect.stringContaining(TEXT)]);
    expect(prompts()[0]).not.toContain('Unsubscribe');
  });

  test('gives templates its event and its fields', async () => {
    const { post, prompts } = await startHook({ ...hook, parameters: { alert: `<{{ event }}> {{ body.${path} }}` } });
    await post(...request(SECRET));
    expect(prompts()[0]).toContain(`Look at <${event}> ${TEXT}`);
  });
});

test.each([
  ['GitHub', SIGNED, github('ping', { zen: 'Keep it simple.' })],
  ['PagerDuty', SIGNED, pagerduty('pagey.ping')],
  ['Sentry', SIGNED, sentry('installation')],
  ['Amazon SNS', TOKEN, sns('UnsubscribeConfirmation', { SubscribeURL: LINK })],
  ['Bitbucket', SIGNED, ['{}', { 'x-event-key': 'diagnostics:ping', 'x-hub-signature': `sha256=${hmac('{}')}` }]],
])('what %s sends about the hook itself starts nothing', async (_name, hook, request) => {
  const { t, post } = await startHook(hook);
  expect(await post(...request)).toMatchObject({ code: 202, status: 'ignored' });
  expect(t.chat.roots()).toEqual([]);
});

test('a later post with no status is shown by its event', async () => {
  const { t, post } = await startHook({ ...SIGNED, thread_by: '{{ body.event.data.id }}' });
  const thread = await t.opened(() => post(...pagerduty('incident.triggered')));
  expect(await post(...pagerduty('incident.acknowledged'))).toMatchObject({ status: 'updated' });
  await thread.shown(/1 update.*: incident\.acknowledged/);
});

test('two GitLab events that share their X-Gitlab-Event-UUID both run', async () => {
  const { post } = await startHook(TOKEN);
  const statuses = [];
  for (const title of ['one', 'two', 'one']) statuses.push((await post(...gitlab(title, SECRET, {}))).status);
  expect(statuses).toEqual(['started', 'started', 'repeated']);
});

// https://maxbeatty.com/2015/11/16/how-to-subscribe-to-aws-sns-using-https-with-basic-authentication/
test.each(BOTH)('Amazon SNS is challenged, and people on %s are shown its link', async (platform) => {
  const hook = { recipe: 'look', ...TOKEN, if: 'body.Message.AlarmName' };
  const t = await startBot(platform, {
    recipes: { look: { prompt: 'Look at {{ alert }}', parameters: [parameter('alert')] } },
    config: ({ chat }) => ({ webhooks: { in: { ...hook, channel: `${chat.platform}:${chat.channels.general}` } } }),
    env: { HOOK: SECRET },
  });
  const [body, { authorization, ...bare }] = sns('SubscriptionConfirmation', { SubscribeURL: LINK });
  const post = (headers) => fetch(`${t.bot.url}/hooks/in`, { method: 'POST', body, headers });
  const challenge = await post(bare);
  expect([challenge.status, challenge.headers.get('www-authenticate')]).toEqual([401, 'Basic realm="Skein"']);
  const { root } = await t.opened(() => post({ ...bare, authorization }));
  expect(root.shown).toContain(TOPIC);
  expect(JSON.stringify(root).replaceAll('&amp;', '&')).toContain(LINK);
  expect(await (await post({ ...bare, authorization })).json()).toEqual({ status: 'repeated' });
  expect(t.model.requests).toEqual([]);
});

test.each([
  LINK.replace('.com/', '.com.elsewhere.test/'),
  LINK.replace('eu-west-1.amazonaws', 's3-eu-west-1.amazonaws'),
  LINK.replace('ConfirmSubscription', 'DeleteTopic'),
  undefined,
])('a SubscribeURL that confirms nothing at Amazon is shown to nobody: %#', async (SubscribeURL) => {
  const { t, post } = await startHook(TOKEN);
  expect(await post(...sns('SubscriptionConfirmation', { SubscribeURL }))).toMatchObject({ code: 400 });
  expect(t.chat.roots()).toEqual([]);
});

test('a message from Amazon SNS may be plain text, in its envelope or raw', async () => {
  const { post, prompts } = await startHook(TOKEN);
  const [body, headers] = sns('Notification', { Message: '[WARN] in an envelope' });
  await post(body, headers);
  await post('[WARN] raw', { ...headers, 'x-amz-sns-message-id': 'raw', 'x-amz-sns-rawdelivery': 'true' });
  expect(prompts()).toEqual([expect.stringContaining('in an envelope'), expect.stringContaining('Look at [WARN] raw')]);
});

test('a Standard Webhooks secret is base64, an old signature is refused, and a challenge is answered', async () => {
  const key = Buffer.alloc(24, 200);
  const secret = `whsec_${key.toString('base64')}`;
  const { post, prompts } = await startHook(SIGNED, { secret });
  const { headers } = await post('', { 'webhook-challenge': 'abc' });
  new Webhook(secret).verifyEndpointVerificationResponse('abc', headers['webhook-challenge-response']);
  expect(await post(...standard(key, new Date(Date.now() - 600_000)))).toMatchObject({ code: 401 });
  expect(prompts()).toEqual([]);
  expect(await post(...standard(key))).toMatchObject({ status: 'started' });
});

test('a sender of the other kind is told which key the hook needs', async () => {
  const [token, signed] = [await startHook(TOKEN), await startHook(SIGNED)];
  expect((await token.post(...github('push', {}))).error).toContain('hmac_env in place of token_env');
  expect((await signed.post('{}', BEARER)).error).toContain('token_env in place of hmac_env');
});

test('with hmac_header, no other header counts', async () => {
  const { post } = await startHook({ ...SIGNED, hmac_header: 'X-Own' });
  const answers = [await post(...github('push', {})), await post(...standard(SECRET))];
  expect(answers.map(({ code }) => code)).toEqual([401, 401]);
});
