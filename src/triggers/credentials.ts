// Whether a post comes from someone who has the hook's secret, in each of the ways that senders show it.
import { createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { Webhook as StandardKey } from 'standardwebhooks';
import { decodeText } from '../common/decode.ts';
import type { Webhook } from '../config/triggers.ts';
import { sha256 } from '../session/session.ts';

const STANDARD_HEADER = 'webhook-signature';

/** Of GitHub, Bitbucket, Grafana, PagerDuty and Sentry, which all sign the body alone, and of Standard Webhooks. */
const SIGNATURE_HEADERS = [
  'x-hub-signature-256',
  'x-hub-signature',
  'x-grafana-alerting-signature',
  'x-pagerduty-signature',
  'sentry-hook-signature',
  STANDARD_HEADER,
];

const safeEqual = (given: string, wanted: string) =>
  timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(sha256(wanted)));

/** Why a post to a hook with `token_env` is refused, if it is. */
export function tokenProblem(secret: string, headers: IncomingHttpHeaders): string | undefined {
  const tokens = tokensIn(headers);
  if (tokens.some((token) => safeEqual(token.trim(), secret.trim()))) return undefined;
  if (tokens.length === 0 && SIGNATURE_HEADERS.some((name) => headers[name]))
    return 'The post is signed, and this hook takes a token. Give the hook hmac_env in place of token_env.';
  return `The token is ${tokens.length > 0 ? 'wrong' : 'missing'}. Send it as a bearer token, as the password of Basic auth, or in X-Gitlab-Token.`;
}

/** Under Basic auth, the token is the password, the whole of `user:password`, or a user with no password. */
function tokensIn({ authorization = '', 'x-gitlab-token': gitlab = '' }: IncomingHttpHeaders): string[] {
  const [, encoded = ''] = /^basic +(\S+)$/i.exec(authorization) ?? [];
  const pair = decodeText(Buffer.from(encoded, 'base64'));
  const basic = [pair, pair.slice(pair.indexOf(':') + 1), pair.replace(/:$/, '')];
  return [authorization.replace(/^bearer +/i, ''), ...basic, `${gitlab}`].filter(Boolean);
}

/** Why a post to a hook with `hmac_env` is refused, if it is. */
export async function signatureProblem(
  { hmac_header }: Webhook,
  secret: string,
  headers: IncomingHttpHeaders,
  bytes: Buffer,
): Promise<string | undefined> {
  const names = hmac_header ? [hmac_header] : SIGNATURE_HEADERS;
  const present = names.filter((name) => headers[name]);
  if (present.length === 0) {
    return tokensIn(headers).length > 0
      ? 'The post has a token, and this hook takes a signature. Give the hook token_env in place of hmac_env.'
      : `The post has no signature in ${names.join(', ')}. Give the sender the secret, or name its header in hmac_header.`;
  }
  if (present.some((name) => signsBody(`${headers[name]}`, secret, bytes))) return undefined;
  const wrong = `The signature in ${present.join(', ')} is wrong.`;
  if (!present.includes(STANDARD_HEADER)) return wrong;
  const keys = await standardKeys(secret);
  if (keys.some((key) => verifies(key, headers, bytes))) return undefined;
  return `${wrong} Or webhook-timestamp is over five minutes from this server's time.`;
}

/** GitHub writes `sha256=…`. PagerDuty writes `v1=…`, and lists one for each secret while they are being changed. */
function signsBody(header: string, secret: string, bytes: Buffer): boolean {
  const listed = header.split(',').map((one) => one.trim().replace(/^(sha256|v1)=/i, ''));
  // A sender that reads the same file signs with the line break at its end.
  return [...new Set([secret.trim(), secret, `${secret.trim()}\n`])].some((key) => {
    const digest = createHmac('sha256', key).update(bytes).digest();
    return listed.some(
      (given) => safeEqual(given.toLowerCase(), digest.toString('hex')) || safeEqual(given, digest.toString('base64')),
    );
  });
}

/** The standard's secret is base64, mostly after `whsec_`. A sender that lets people type one uses its text as the key. */
async function standardKeys(secret: string): Promise<[StandardKey, ...StandardKey[]]> {
  const { Webhook: Key } = await import('standardwebhooks');
  const asText = new Key(Buffer.from(secret.trim()), { format: 'raw' });
  try {
    return [new Key(secret), asText];
  } catch {
    return [asText];
  }
}

function verifies(key: StandardKey, headers: IncomingHttpHeaders, bytes: Buffer): boolean {
  try {
    key.verify(bytes, headers as Record<string, string>, { jsonParse: false });
    return true;
  } catch {
    return false;
  }
}

/** Shows a Standard Webhooks sender that this address has its secret. The answer is made with a derived key, so it signs no post. */
export async function answerChallenge(secret: string, challenge: string): Promise<string> {
  const [key] = await standardKeys(secret);
  return key.endpointVerificationResponse(challenge);
}
