import { createHmac, randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { WebSocketServer } from 'ws';
import { APP_ID, APP_TOKEN, SIGNING_SECRET } from './workspace.ts';

const PING_INTERVAL_MS = 10_000;
const REFRESH_GRACE_MS = 10_000;

const unacked = () => ({ acked: false, response: undefined });

/** The transports spell an empty ack and a bare text differently; tests should not have to care. */
function acked(body) {
  const response = typeof body === 'string' && body !== '' ? { text: body } : body;
  return { acked: true, response: Object.keys(response ?? {}).length > 0 ? response : undefined };
}

export function kindOf(payload) {
  if (payload.command) return 'slash_commands';
  return ['event_callback', 'url_verification'].includes(payload.type) ? 'events_api' : 'interactive';
}

function signed(payload, retry) {
  const kind = kindOf(payload);
  const form = kind === 'slash_commands' ? payload : { payload: JSON.stringify(payload) };
  const body = kind === 'events_api' ? JSON.stringify(payload) : new URLSearchParams(form).toString();
  const timestamp = Math.floor(Date.now() / 1000);
  const digest = createHmac('sha256', SIGNING_SECRET).update(`v0:${timestamp}:${body}`).digest('hex');
  const headers = {
    'content-type': kind === 'events_api' ? 'application/json' : 'application/x-www-form-urlencoded',
    'x-slack-request-timestamp': timestamp,
    'x-slack-signature': `v0=${digest}`,
    ...(retry && { 'x-slack-retry-num': retry }),
  };
  return { headers, body };
}

export function httpTransport(state) {
  let target = '';

  async function post({ headers, body }) {
    // A connection of its own each time: a pooled one may belong to a bot that has since restarted.
    const options = { method: 'POST', headers, agent: false, signal: AbortSignal.timeout(state.limits.ackMs) };
    const response = await new Promise((resolve, reject) => {
      request(target, options, resolve).on('error', reject).end(body);
    });
    const reply = await text(response);
    if (response.statusCode !== 200) return unacked();
    return acked(reply && response.headers['content-type']?.includes('json') ? JSON.parse(reply) : reply);
  }

  return {
    env: { SLACK_SIGNING_SECRET: SIGNING_SECRET },
    send: async (payload, retry) => (target ? post(signed(payload, retry)).catch(unacked) : unacked()),
    pointAt(url) {
      target = url;
    },
    async connected() {},
    close() {
      target = '';
    },
  };
}

export function socketTransport(state, server) {
  const sockets = new WebSocketServer({ server, path: '/socket' });
  const greetings = new EventEmitter();
  const retiring = new WeakSet();
  const pending = new Map();
  let opened = 0;

  const working = () => [...sockets.clients].filter((socket) => socket.readyState === socket.OPEN && !socket.isPaused);
  const current = () => working().findLast((socket) => !retiring.has(socket));

  const heartbeat = setInterval(() => {
    for (const socket of working()) socket.ping();
  }, PING_INTERVAL_MS).unref();

  function receiveAck(data) {
    try {
      const { envelope_id, payload } = JSON.parse(data);
      pending.get(envelope_id)?.(acked(payload));
    } catch {
      state.violations.push(`socket: unreadable frame ${data}`);
    }
  }

  sockets.on('connection', (socket) => {
    opened++;
    socket.on('message', receiveAck).on('error', () => socket.terminate());
    const hello = { type: 'hello', num_connections: working().length, connection_info: { app_id: APP_ID } };
    socket.send(JSON.stringify(hello), () => greetings.emit('hello'));
  });

  async function send(payload, retry = 0) {
    const socket = current() ?? working().at(-1);
    if (!socket) return unacked();
    const type = kindOf(payload);
    const envelope_id = randomUUID();
    const extras = type === 'events_api' ? { retry_attempt: retry, retry_reason: '' } : {};
    const frame = { envelope_id, type, payload, accepts_response_payload: type !== 'events_api', ...extras };
    return new Promise((resolve) => {
      const deadline = setTimeout(() => settle(unacked()), state.limits.ackMs);
      function settle(outcome) {
        clearTimeout(deadline);
        pending.delete(envelope_id);
        resolve(outcome);
      }
      pending.set(envelope_id, settle);
      socket.send(JSON.stringify(frame));
    });
  }

  function disconnect({ refresh = false } = {}) {
    if (!refresh) {
      for (const socket of sockets.clients) socket.terminate();
      return;
    }
    for (const socket of working()) {
      retiring.add(socket);
      socket.send(JSON.stringify({ type: 'disconnect', reason: 'refresh_requested' }));
      setTimeout(() => socket.close(), REFRESH_GRACE_MS).unref();
    }
  }

  return {
    env: { SLACK_APP_TOKEN: APP_TOKEN },
    send,
    disconnect,
    opened: () => opened,
    async connected() {
      while (!current()) await once(greetings, 'hello');
    },
    stall() {
      // A socket that is not read answers neither pings nor the closing handshake.
      for (const socket of working()) socket.pause();
    },
    close() {
      clearInterval(heartbeat);
      for (const settle of pending.values()) settle(unacked());
      disconnect();
      sockets.close();
    },
  };
}
