import type { IncomingHttpHeaders, IncomingMessage, RequestListener } from 'node:http';
import { InputError } from '../config/errors.ts';
import { valueIfReadable } from '../config/file-variables.ts';
import type { Config, ConfigHolder } from '../config/load.ts';
import type { Log } from '../config/log.ts';
import type { Secrets } from '../config/secrets/index.ts';
import type { Webhook } from '../config/triggers.ts';
import { checkTemplate, type Library } from '../recipes/index.ts';
import type { Runtime } from '../runtime/index.ts';
import type { Database } from '../store/database.ts';
import { firstRunOf } from '../store/runs.ts';
import { deliver } from '../store/triggers.ts';
import { parseBody, readBytes, unpack } from './body.ts';
import { answerChallenge, signatureProblem, tokenProblem } from './credentials.ts';
import { planDelivery } from './post.ts';

interface WebhookDeps {
  settings: ConfigHolder;
  database: Database;
  library: Library;
  log: Log;
  secrets: Secrets;
  runtime: Pick<Runtime<unknown>, 'wake'>;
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
  return Object.entries(config.webhooks).flatMap(([name, hook]): [string, RequestListener][] => {
    validateWebhook(config, name, hook);
    const listener: RequestListener = async (request, response) => {
      const { status, body, headers } = await receive(deps, name, hook, request).catch((error): HttpResponse => {
        if (error instanceof InputError) return refuse(400, error.message);
        log.error({ webhook: name, err: error }, 'could not store a post');
        return refuse(503, 'The post was not stored. Send it again.');
      });
      // Few senders show the answer to anyone.
      if (status >= 400) log.info({ webhook: name, status, ...body }, 'refused a post');
      // Closing spares us the rest of a body that was refused unread.
      response.writeHead(status, { 'content-type': 'application/json', connection: 'close', ...headers });
      response.end(JSON.stringify(body));
    };
    return [`/hooks/${name}`, `/hooks/${name}/`].map((path) => [path, listener]);
  });
}

/** The hook's secret, once its templates are known to compile. */
export function validateWebhook({ env, at }: Config, name: string, hook: Webhook): void {
  const { token_env, hmac_env, thread_by, close_when, title, update, parameters } = hook;
  const templates = [
    ...Object.entries({ if: hook.if, requester: hook.requester, thread_by, close_when, title, update }),
    ...Object.entries(parameters).map(([key, text]) => [`parameters.${key}`, text]),
  ];
  for (const [field = '', template] of templates) {
    const problem = template && checkTemplate(template, ['body', 'event']);
    if (problem) throw new InputError(at(['webhooks', name, ...field.split('.')], problem));
  }
  if (env[token_env ?? hmac_env ?? '']?.trim()) return;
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
  request: IncomingMessage,
): Promise<HttpResponse> {
  const { headers, method } = request;
  // Some senders try the address with HEAD before they save it.
  if (method === 'HEAD') return { status: 200, body: {} };
  if (method !== 'POST') return refuse(405, 'Use POST.', { allow: 'POST, HEAD' });
  // Read first: a sender that is cut off while it writes would never see the challenge.
  const bytes = await readBytes(request, hook.max_bytes);
  const secret = valueIfReadable(deps.settings.current.env, hook.token_env ?? hook.hmac_env ?? '');
  if (!secret) return refuse(503, "The file of this hook's secret cannot be read. Send the post again.");
  const wrongToken = hook.token_env && tokenProblem(secret, headers);
  // Amazon SNS sends its password only after a challenge that has a realm.
  if (wrongToken) return refuse(401, wrongToken, { 'www-authenticate': 'Basic realm="Skein"' });
  const tooBig = refuse(413, `The body is over the limit of ${hook.max_bytes} bytes. Raise the hook's max_bytes.`);
  if (!bytes) return tooBig;
  if (hook.hmac_env && headers['webhook-challenge']) {
    const answer = await answerChallenge(secret, `${headers['webhook-challenge']}`);
    return { status: 200, body: {}, headers: { 'webhook-challenge-response': answer } };
  }
  const wrongSignature = hook.hmac_env && (await signatureProblem(hook, secret, headers, bytes));
  if (wrongSignature) return refuse(401, wrongSignature);

  const unpacked = await unpack(bytes, headers, hook.max_bytes);
  return unpacked ? store(deps, name, hook, await parseBody(unpacked, headers), headers) : tooBig;
}

async function store(
  deps: WebhookDeps,
  name: string,
  hook: Webhook,
  body: unknown,
  headers: IncomingHttpHeaders,
): Promise<HttpResponse> {
  const { delivery, problem, laterProblem } = planDelivery(deps, name, hook, body, headers);
  if (!delivery) return { status: 202, body: { status: 'ignored' } };
  const receipt = await deliver(deps.database, delivery);
  if (receipt.status === 'limited') {
    // Not 429, after which Alertmanager and Datadog do not try again.
    return refuse(503, `Over the limit of ${hook.per_minute} new threads a minute. Send it again.`, {
      'retry-after': `${Math.ceil((receipt.resetsAt - deps.database.clock.now()) / 1000)}`,
    });
  }
  if (receipt.status === 'started' && receipt.session) deps.runtime.wake(receipt.session, delivery.to.platform);
  const wrong = (receipt.status === 'failed' && problem) || (receipt.status === 'updated' && laterProblem);
  if (wrong) return refuse(422, deps.secrets.mask(wrong));
  return { status: 202, body: { ...receipt, run: receipt.session && firstRunOf(receipt.session) } };
}
