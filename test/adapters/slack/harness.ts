import { createServer } from 'node:http';
import { expect, onTestFinished, vi } from 'vitest';
import { createSlack } from '../../../adapters/slack/index.ts';
import { listenOnOwnPort } from '../../support/ports.ts';
import { startSlack } from '../../support/slack/index.ts';

export const TRANSPORTS = ['socket', 'http'];

export const first = (key = 'key') => ({ key, unsure: false });
export const again = (key = 'key') => ({ key, unsure: true });
export const card = (text, ...buttons) => ({ lines: [[text]], buttons: buttons.map((id) => ({ id, label: id })) });

export async function serve(listener) {
  const server = createServer(listener);
  await listenOnOwnPort(server);
  onTestFinished(() => new Promise((resolve) => server.close(resolve).closeAllConnections()));
  return `http://127.0.0.1:${server.address().port}`;
}

export async function fakeSlack(options = {}) {
  const slack = await startSlack({ transport: 'http', ...options });
  onTestFinished(async () => {
    await slack.close();
    expect(slack.violations).toEqual([]);
  });
  return slack;
}

/** An adapter that has not started, and a host that records what it is told. */
export async function prepare(slack, overrides = {}) {
  const routes = new Map();
  const origin = await serve((request, response) => routes.get(request.url)(request, response));
  const logs = [];
  const record = (level) => [level, (fields, message) => logs.push({ level, ...fields, message })];
  const host = {
    ...Object.fromEntries(['message', 'command', 'click', 'submit'].map((name) => [name, vi.fn(async () => {})])),
    log: Object.fromEntries(['debug', 'info', 'warn', 'error'].map(record)),
    route(path, listener) {
      routes.set(path, listener);
      slack.pointAt(origin + path);
    },
  };
  const adapter = createSlack({
    botToken: slack.env.SLACK_BOT_TOKEN,
    appToken: slack.env.SLACK_APP_TOKEN,
    signingSecret: slack.env.SLACK_SIGNING_SECRET,
    apiUrl: slack.env.SLACK_API_URL,
    ...overrides,
  });
  onTestFinished(() => adapter.stop());
  return { adapter, host, logs, origin };
}

export async function connect(slack, overrides = {}) {
  const bot = await prepare(slack, overrides);
  await bot.adapter.start(bot.host);
  return bot;
}

export async function start(options = {}) {
  const slack = await fakeSlack(options);
  const bot = await connect(slack);
  const { channel, thread } = slack.seed({ text: 'the question' });
  return { slack, ...bot, place: { channel, thread } };
}

export const received = (method) => method.mock.calls.map(([input]) => input);
export const callsTo = (slack, method) => slack.calls.filter((call) => call.method === method);
