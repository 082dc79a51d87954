// A port that a test has closed, to stand for an outage or to hand it to a program, must stay free. The system would give it
// to the next server that asks for port 0, so each of Vitest's workers has a range of its own, below the system's.
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';

const RANGE = 2500;
const FIRST = 12_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 8) * RANGE;

let used = randomInt(RANGE);

/** Has `server` listen on loopback, and resolves with its port. */
export async function listenOnOwnPort(server) {
  for (let tries = 1; ; tries++) {
    const port = FIRST + (used++ % RANGE);
    try {
      await once(server.listen(port, '127.0.0.1'), 'listening');
      return port;
    } catch (error) {
      if (error.code !== 'EADDRINUSE' || tries === RANGE) throw error;
    }
  }
}

export async function freePort() {
  const server = createServer();
  const port = await listenOnOwnPort(server);
  await new Promise((resolve) => server.close(resolve));
  return port;
}
