// Without TLS a proxy answers in the server's place, and only the page's headers say which of the two wrote it.
import { refusedBy } from './tunnel.ts';

interface ResponseHead {
  status: number;
  reason?: string;
  headers: Record<string, string | string[] | undefined>;
}

/** Tinyproxy's reason phrases, and Squid's names, for a request that never left it. */
const NOT_PASSED_ON =
  /^(Filtered|Access denied|Unauthorized|Unable to connect|ERR_(ACCESS_DENIED|CONNECT_FAIL|DNS_FAIL))/;

/** Nothing for an answer that may be the server's. Only a ProxyError says that the request was not sent. */
export function proxyPageError(proxy: URL, target: string, { status, reason = '', headers }: ResponseHead) {
  if (status === 407) return refusedBy(proxy, target, status);
  const cause = /^tinyproxy/i.test(`${headers.server}`) ? reason : headers['x-squid-error'];
  if (status < 400 || cause === undefined) return undefined;
  return NOT_PASSED_ON.test(`${cause}`)
    ? refusedBy(proxy, target, status)
    : new Error(`The proxy ${proxy.origin} answered ${status} in place of ${target}, which may have had the request.`);
}
