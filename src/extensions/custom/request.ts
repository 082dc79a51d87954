import { proxyFor } from '../../common/network/routes.ts';
import type { RequestInvocation } from '../../config/custom-tools.ts';
import { messageOf } from '../../config/errors.ts';
import { VERSION } from '../../config/files.ts';
import type { CallTimer } from '../call-timer.ts';
import { failure, success, unknownOutcome, unreachable, wasUnreachable } from '../results.ts';
import type { ToolResult } from '../types.ts';
import { httpOf, resultOf } from './response.ts';

const MAX_REDIRECTS = 5;
const HEADERS = { 'user-agent': `Skein/${VERSION}`, accept: '*/*' };
/** How undici refuses to send a request, such as one with an `Expect` header. */
const MALFORMED = /^UND_ERR_(INVALID_ARG|NOT_SUPPORTED|REQ_CONTENT_LENGTH_MISMATCH)$/;

/** Sends one request. It goes nowhere but to its own origin, redirects included. */
export async function sendRequest(first: RequestInvocation, timer: CallTimer): Promise<ToolResult> {
  const { sendAsWritten } = await import('../../common/network/dispatchers.ts');
  let request = first;
  try {
    for (let redirects = 0; ; redirects++) {
      const { url, headers, ...rest } = request;
      const answer = await sendAsWritten(url, { ...rest, headers: { ...HEADERS, ...headers }, signal: timer.signal });
      const http = httpOf(answer);
      const { status } = http;
      const location = status >= 300 && status < 400 && http.headers.location;
      // The 303 before it has said that the write was done.
      const wasDone = request.method !== first.method;
      if (!location && (status < 300 || !wasDone)) return withProxyNamed(await resultOf(answer, timer), new URL(url));
      await answer.body.dump({ limit: 1 });
      if (!location) {
        const text = `HTTP 303, and then HTTP ${status} from where it pointed.`;
        const overLimit = 'its answer could not be fetched';
        return { ...success(text), overLimit, http: { status: 303, headers: { location: url } } };
      }
      const next = redirects < MAX_REDIRECTS && redirected(request, status, new URL(location, url));
      if (next) {
        request = next;
        continue;
      }
      // 302 and 303 are also how a server says that it has done the work.
      const mayHaveRun = request !== first || [302, 303].includes(status);
      const text = `HTTP ${status}, a redirect to ${new URL(location, url).origin}, which was not followed.`;
      // The whole of an address elsewhere may be a signed link, which is a credential.
      return { ...(mayHaveRun ? unknownOutcome(text) : failure(text)), http: { status, headers: {} } };
    }
  } catch (error) {
    if (timer.signal.aborted) return unknownOutcome(messageOf(timer.signal.reason));
    const { code = '' } = error as NodeJS.ErrnoException;
    const cause = messageOf(error) || code;
    if (request === first && MALFORMED.test(code)) return failure(`The request was not sent: ${cause}`);
    return request === first && wasUnreachable(error)
      ? unreachable(`The request was not sent: ${cause}`)
      : unknownOutcome(`No answer came: ${cause}`);
  }
}

/** Most proxies do not mark their own error pages. */
function withProxyNamed(result: ToolResult, url: URL): ToolResult {
  const proxy = url.protocol === 'http:' && proxyFor(url);
  if (!proxy || result.outcome === 'ok' || !result.http?.headers['content-type']?.startsWith('text/html'))
    return result;
  return { ...result, warning: `That page may be from the proxy ${proxy.origin}, and not from ${url.host}.` };
}

/** A 301 or a 302 would turn a write into a GET, whose success would pass for the write's. */
function redirected(request: RequestInvocation, status: number, to: URL): RequestInvocation | undefined {
  if (to.origin !== new URL(request.url).origin) return undefined;
  if (status === 303) return { method: 'GET', url: to.href, headers: request.headers };
  return status >= 307 || /GET|HEAD/.test(request.method) ? { ...request, url: to.href } : undefined;
}
