import { createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage, RequestListener } from 'node:http';
import { decodeText } from '../common/decode.ts';
import { isTooDeep, MAX_DEPTH, parseJsonKeepingDigits } from '../common/json.ts';
import { InputError, messageOf } from '../config/errors.ts';
import type { Config, ConfigHolder } from '../config/load.ts';
import type { Log } from '../config/log.ts';
import type { Secrets } from '../config/secrets.ts';
import type { Webhook } from '../config/triggers.ts';
import { checkTemplate, type Library } from '../recipes/index.ts';
import { sha256 } from '../session/session.ts';
import type { Database } from '../store/database.ts';
import { overRate } from '../store/meters.ts';
import { deliver } from '../store/triggers.ts';
import { planDelivery } from './post.ts';

interface WebhookDeps {
  settings: ConfigHolder;
  database: Database;
  library: Library;
  log: Log;
  secrets: Secrets;
}

type HttpResponse = { status: number; body: object; headers?: Record<string, string> };

const refuse = (status: number, error: string, headers?: HttpResponse['headers']): HttpResponse => ({
  status,
  body: { error },
  headers,
});

/** The listener of each `/hooks/<name>`. Throws an InputError for a hook that could never work. */
export function webhookRoutes(deps: WebhookDeps): [string, RequestListener][] {
  const { settings, log } = deps;
  const config = settings.current;
  return Object.entries(config.webhooks).map(([name, hook]) => {
    const secret = validateWebhook(config, name, hook);
    const listener: RequestListener = async (request, response) => {
      const { status, body, headers } = await receive(deps, name, hook, secret, request).catch(
        (error): HttpResponse => {
          log.error({ webhook: name, err: error }, 'could not store a post');
          return refuse(503, 'The post was not stored. Send it again.');
        },
      );
      // Closing spares us the rest of a body that was refused unread.
      response.writeHead(status, { 'content-type': 'application/json', connection: 'close', ...headers });
      response.end(JSON.stringify(body));
    };
    return [`/hooks/${name}`, listener];
  });
}

/** The hook's secret, once its templates are known to compile. */
export function validateWebhook({ env, at }: Config, name: string, hook: Webhook): string {
  const { token_env, hmac_env, thread_by, close_when, title, update, parameters } = hook;
  const templates = [
    ...Object.entries({ if: hook.if, thread_by, close_when, title, update }),
    ...Object.entries(parameters).map(([key, text]) => [`parameters.${key}`, text]),
  ];
  for (const [field = '', template] of templates) {
    const problem = template && checkTemplate(template, ['body', 'event']);
    if (problem) throw new InputError(at(['webhooks', name, ...field.split('.')], problem));
  }
  const secret = env[token_env ?? hmac_env ?? ''];
  if (secret) return secret;
  throw new InputError(
    at(
      ['webhooks', name, token_env ? 'token_env' : 'hmac_env'],
      `${token_env ?? hmac_env} is not set. Set it in the environment.`,
    ),
  );
}

async function receive(
  deps: WebhookDeps,
  name: string,
  hook: Webhook,
  secret: string,
  request: IncomingMessage,
): Promise<HttpResponse> {
  const { headers } = request;
  if (request.method !== 'POST') return refuse(405, 'Use POST.', { allow: 'POST' });
  if (hook.token_env && !tokensIn(headers.authorization).some((token) => safeEqual(token, secret)))
    return refuse(401, 'The token is wrong. Send it as a bearer token, or as the password of Basic auth.');
  const bytes = await readBody(request, hook.max_bytes);
  if (!bytes) return refuse(413, `The body is over the limit of ${hook.max_bytes} bytes.`);
  const signature = createHmac('sha256', secret).update(bytes).digest('hex');
  if (hook.hmac_env && !signaturesIn(`${headers[hook.hmac_header]}`).some((given) => safeEqual(given, signature))) {
    return refuse(401, `The signature in ${hook.hmac_header} is wrong.`);
  }
  // Counted after the sender is known, so that a stranger cannot use up an alert's allowance.
  const resetsAt = await overRate(deps.database, `webhook:${name}`, hook.per_minute);
  if (resetsAt) {
    return refuse(429, `Over the limit of ${hook.per_minute} posts a minute.`, {
      'retry-after': `${Math.ceil((resetsAt - deps.database.clock.now()) / 1000)}`,
    });
  }

  let body: unknown;
  try {
    body = parseJsonKeepingDigits(decodeText(bytes, headers['content-type']));
  } catch (error) {
    return refuse(400, `The body is not JSON: ${messageOf(error)}`);
  }
  if (isTooDeep(body)) return refuse(400, `The body is nested over ${MAX_DEPTH} levels deep.`);
  const { delivery, problem, laterProblem } = planDelivery(deps, name, hook, body, headers);
  if (!delivery) return { status: 202, body: { status: 'ignored' } };
  const receipt = await deliver(deps.database, delivery);
  const wrong = receipt.status === 'updated' ? laterProblem : problem;
  return wrong ? refuse(422, wrong) : { status: 202, body: receipt };
}

/** Under Basic auth, the token is the password, or the whole of `user:password`. */
function tokensIn(authorization = ''): string[] {
  const [, encoded] = /^basic +(\S+)$/i.exec(authorization) ?? [];
  const pair = Buffer.from(encoded ?? '', 'base64').toString();
  return [authorization.replace(/^bearer +/i, ''), pair, pair.slice(pair.indexOf(':') + 1)];
}

/** GitHub writes `sha256=…`. PagerDuty writes `v1=…`, and lists one for each secret while they are being changed. */
const signaturesIn = (header: string) =>
  header
    .toLowerCase()
    .split(',')
    .map((one) => one.trim().replace(/^(sha256|v1)=/, ''));

const safeEqual = (given: string, wanted: string) =>
  timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(sha256(wanted)));

async function readBody(request: IncomingMessage, maxBytes: number): Promise<Buffer | undefined> {
  if (Number(request.headers['content-length']) > maxBytes) return undefined;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
