import { decodeText } from '../../common/decode.ts';
import type { RequestInvocation } from '../../config/custom-tools.ts';
import { messageOf } from '../../config/errors.ts';
import type { CallTimer } from '../call-timer.ts';
import { failure, parseJson, success, unknownOutcome, unreachable, wasUnreachable } from '../results.ts';
import type { ToolResult } from '../types.ts';

const MAX_REDIRECTS = 5;
const MAX_BODY_BYTES = 10_000_000;
/** A gateway says these when it has lost the server behind it, which may have done the work. */
const LOST_BY_GATEWAY = [502, 504];

/** Sends one request. It goes nowhere but to its own origin, redirects included. */
export async function sendRequest(first: RequestInvocation, timer: CallTimer): Promise<ToolResult> {
  let request = first;
  try {
    for (let redirects = 0; ; redirects++) {
      const { url, ...init } = request;
      const response = await fetch(url, { ...init, redirect: 'manual', signal: timer.signal });
      const location = response.status >= 300 && response.status < 400 && response.headers.get('location');
      // The 303 before it has said that the write was done.
      if (!location && !response.ok && request.method !== first.method)
        return success(`HTTP 303, and then HTTP ${response.status} from where it pointed.`);
      if (!location) return await resultOf(response, timer);
      await response.body?.cancel();
      const next = redirects < MAX_REDIRECTS && redirected(request, response.status, new URL(location, url));
      if (next) {
        request = next;
        continue;
      }
      // 302 and 303 are also how a server says that it has done the work.
      const mayHaveRun = request !== first || [302, 303].includes(response.status);
      const text = `HTTP ${response.status}, a redirect to ${new URL(location, url).origin}, which was not followed.`;
      return mayHaveRun ? unknownOutcome(text) : failure(text);
    }
  } catch (error) {
    if (timer.signal.aborted) return unknownOutcome(messageOf(timer.signal.reason));
    const cause = messageOf((error as Error).cause ?? error);
    return request === first && wasUnreachable(error)
      ? unreachable(`The request was not sent: ${cause}`)
      : unknownOutcome(`No answer came: ${cause}`);
  }
}

/** A 301 or a 302 would turn a write into a GET, whose success would pass for the write's. */
function redirected(request: RequestInvocation, status: number, to: URL): RequestInvocation | undefined {
  if (to.origin !== new URL(request.url).origin) return undefined;
  if (status === 303) return { method: 'GET', url: to.href, headers: request.headers };
  return status >= 307 || /GET|HEAD/.test(request.method) ? { ...request, url: to.href } : undefined;
}

async function resultOf({ status, ok, headers, body }: Response, timer: CallTimer): Promise<ToolResult> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    timer.renew();
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_BODY_BYTES) break;
  }
  const text = decodeText(Buffer.concat(chunks), headers.get('content-type'));
  if (LOST_BY_GATEWAY.includes(status)) return { ...unknownOutcome(`HTTP ${status}.`), output: text };
  if (!ok) return { ...failure(`HTTP ${status}. ${text}`.trimEnd()), data: parseJson(text) };
  if (size > MAX_BODY_BYTES)
    return { outcome: 'ok', text, warning: 'The answer is over 10 MB, and only its start was read.' };
  return success(text || `HTTP ${status}.`);
}
