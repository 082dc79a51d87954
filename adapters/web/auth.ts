import { randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

export const LOOPBACK = '127.0.0.1';

/** Decides who gets in. Whoever does can run real tools, as any of the pretend people. */
export interface PlaygroundAuth {
  /** Works once. The token is in the fragment, which link previews do not send and so cannot use up. */
  link: string;
  /** False for a request that another site made, or that reached us under another site's name. */
  isOurs(request: IncomingMessage): boolean;
  /** The `set-cookie` header to give for the link's token, the first time only. */
  redeem(token: string): string | undefined;
  admits(request: IncomingMessage): boolean;
}

const newSecret = () => randomBytes(32).toString('base64url');

function same(given: string, expected: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(expected)];
  return a.length === b.length && timingSafeEqual(a, b);
}

export function createPlaygroundAuth(port: number): PlaygroundAuth {
  const { host, origin } = new URL(`http://${LOOPBACK}:${port}`);
  const token = newSecret();
  // Browsers share cookies among a host's ports, so two playgrounds need two names.
  const cookie = `skein-${port}=${newSecret()}`;
  let redeemed = false;

  return {
    link: `${origin}/#${token}`,
    // A browser leaves Origin out only of a GET, and no GET here changes anything.
    isOurs: ({ method, headers }) =>
      headers.host === host && (headers.origin === origin || (method === 'GET' && headers.origin === undefined)),
    redeem(given) {
      if (redeemed || !same(given, token)) return undefined;
      redeemed = true;
      return `${cookie}; HttpOnly; SameSite=Strict; Path=/api`;
    },
    admits: ({ headers }) => (headers.cookie ?? '').split(';').some((one) => same(one.trim(), cookie)),
  };
}
