import { setTimeout as delay } from 'node:timers/promises';
import type { App, ReceiverEvent } from '@slack/bolt';
import { WebAPIRateLimitedError } from '@slack/web-api';
import { type InboundHandler, InputError, messageOf } from '../../src/chat/port.ts';
import { clientOptions, REQUEST_TIMEOUT_MS, type SlackSettings, sdkLogger } from './client.ts';
import type { Connection } from './connection.ts';
import { blameToken } from './errors.ts';
import type { Transport } from './transport.ts';

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 30_000;
const SHARED =
  'Another Skein is connected to this Slack app, and Slack would share its events between the two. Stop it first. If you just have, try again in a minute.';

type Envelope = Pick<ReceiverEvent, 'body' | 'ack'> & { retry_num?: number };

export function socketTransport(settings: SlackSettings, { log, visitor }: InboundHandler): Transport {
  const stopping = new AbortController();
  const connections = new Set<Connection>();
  const deliveries = new Set<Promise<void>>();
  let app: App | undefined;

  /** Bolt acknowledges an event before its listeners run, so the answer is held back until they are done. */
  async function deliver({ body, ack, retry_num }: Envelope) {
    let answer: unknown;
    const hold = async (response: unknown) => {
      answer = response;
    };
    await app?.processEvent({ body, ack: hold, retryNum: retry_num });
    await ack(answer);
  }

  function receive(delivery: Envelope) {
    if (stopping.signal.aborted) return;
    const done = deliver(delivery)
      .catch((error) => log.debug({ error: messageOf(error) }, 'A Slack delivery was not acknowledged.'))
      .finally(() => deliveries.delete(done));
    deliveries.add(done);
  }

  /** Resolves once Slack has greeted a new socket, which from then on sees to its own replacement. */
  async function connect() {
    // The SDK brings a second copy of undici, which the HTTP transport should not pay for.
    const { Connection } = await import('./connection.ts');
    if (stopping.signal.aborted) return;
    const cut = new AbortController();
    const connection = new Connection({
      appToken: settings.appToken as string,
      autoReconnectEnabled: false,
      logger: sdkLogger(log),
      dispatcher: settings.socketDispatcher?.(cut.signal),
      // The SDK would use the socket's dispatcher for its requests too.
      clientOptions: { ...clientOptions(settings, log), fetch },
    });
    connection.once('disconnected', () => cut.abort());
    connection.on('slack_event', receive).once('disconnected', () => connections.delete(connection));
    connection.once('connected', () => {
      const ending = new Promise((resolve) => connection.once('retiring', resolve).once('disconnected', resolve));
      void ending.then(reconnect);
    });
    connections.add(connection);

    const deadline = setTimeout(() => void connection.disconnect(), 2 * REQUEST_TIMEOUT_MS);
    try {
      await connection.start();
    } catch (error) {
      connections.delete(connection);
      throw error ?? new Error('Slack closed the socket before greeting it.');
    } finally {
      clearTimeout(deadline);
    }
  }

  async function reconnect() {
    const { signal } = stopping;
    let waitMs = FIRST_RETRY_MS;
    while (!signal.aborted) {
      try {
        await delay(waitMs, undefined, { signal });
        await connect();
        return log.info({}, 'Reconnected to Slack.');
      } catch (error) {
        if (signal.aborted) return;
        const askedMs = error instanceof WebAPIRateLimitedError ? error.retryAfter * 1000 : 0;
        waitMs = Math.max(askedMs, Math.min(2 * waitMs, LONGEST_RETRY_MS));
        log.warn({ error: messageOf(error), waitMs }, 'Could not reconnect to Slack.');
      }
    }
  }

  return {
    init(bolt) {
      app = bolt;
    },
    async start() {
      await connect().catch((error) => {
        const fix = 'Create an App-Level Token (xapp-…) with connections:write under Basic Information.';
        throw blameToken(error, 'SLACK_APP_TOKEN', fix);
      });
      if (visitor && [...connections].some(({ isShared }) => isShared)) throw new InputError(SHARED);
    },
    async stop() {
      stopping.abort();
      await Promise.all(deliveries);
      await Promise.all([...connections].map((connection) => connection.disconnect()));
    },
    ready: () => !stopping.signal.aborted && [...connections].some(({ websocket }) => websocket?.isActive()),
  };
}
