import { type App, HTTPReceiver } from '@slack/bolt';
import type { InboundHandler } from '../../src/chat/port.ts';
import { sdkLogger } from './client.ts';
import type { Transport } from './transport.ts';

const PATH = '/slack/events';

function createReceiver(signingSecret: string, app: App, inbound: InboundHandler): HTTPReceiver {
  const receiver = new HTTPReceiver({
    signingSecret,
    endpoints: PATH,
    logger: sdkLogger(inbound.log),
    processBeforeResponse: true,
    async processEventErrorHandler({ response }) {
      if (!response.headersSent) response.writeHead(500).end();
      // Answered, so Bolt need not warn that the request was left hanging.
      return true;
    },
  });
  receiver.init(app);
  return receiver;
}

/** Bolt's signature check and parsing, on Skein's own server. */
export function httpTransport(signingSecret: () => string, inbound: InboundHandler): Transport {
  let state: 'new' | 'serving' | 'stopped' = 'new';
  let app: App;
  let current: { secret: string; receiver: HTTPReceiver } | undefined;

  /** A receiver keeps the secret that it was made with. */
  function receiver(): HTTPReceiver {
    const secret = signingSecret();
    if (current?.secret !== secret) current = { secret, receiver: createReceiver(secret, app, inbound) };
    return current.receiver;
  }

  return {
    init(bolt) {
      app = bolt;
    },
    async start() {
      if (state === 'stopped') return;
      state = 'serving';
      inbound.route(PATH, (request, response) => {
        if (state === 'stopped') return void response.writeHead(503).end();
        try {
          receiver().requestListener(request, response);
        } catch {
          // Bolt throws for anything but a POST to its path.
          response.writeHead(405, { allow: 'POST' }).end();
        }
      });
    },
    async stop() {
      state = 'stopped';
    },
    ready: () => state === 'serving',
  };
}
