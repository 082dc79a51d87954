import { lookup } from 'node:dns/promises';
import { get as getHttp, type IncomingMessage } from 'node:http';
import { get as getHttps } from 'node:https';
import type { LookupFunction } from 'node:net';
import { pipeline, type Readable } from 'node:stream';
import { createUnzip } from 'node:zlib';
import { untilAborted } from '../../common/abort.ts';
import { currentNetwork, portOf, proxyFor, withBrackets, withoutBrackets } from '../../common/network/routes.ts';
import { openTunnel, socketTo } from '../../common/network/tunnel.ts';
import { VERSION } from '../../config/files.ts';

const MAX_REDIRECTS = 5;
const MAX_BODY_MB = 10;
const HEADERS = { 'user-agent': `Skein/${VERSION}`, accept: '*/*', 'accept-encoding': 'gzip' };

export interface Download {
  url: URL;
  contentType: string;
  bytes: Buffer;
}

type AddressFilter = (address: string) => boolean;

/** Gets a URL, connecting only to addresses that `isAllowed`, after every redirect too. */
export async function download(address: string, isAllowed: AddressFilter, signal: AbortSignal): Promise<Download> {
  let url = webUrl(address);
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await request(url, isAllowed, signal);
    const { statusCode = 0, headers } = response;
    if (statusCode < 300) return { url, contentType: headers['content-type'] ?? '', bytes: await bodyOf(response) };
    response.destroy();
    if (statusCode >= 400 || !headers.location) throw new Error(`${url.host} answered HTTP ${statusCode}.`);
    url = webUrl(headers.location, url.href);
  }
  throw new Error(`Gave up after ${MAX_REDIRECTS} redirects.`);
}

function webUrl(address: string, base?: string): URL {
  const url = URL.parse(address, base);
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error(`"${address}" is not an http or https URL.`);
  return url;
}

async function request(url: URL, isAllowed: AddressFilter, signal: AbortSignal): Promise<IncomingMessage> {
  const proxy = proxyFor(url);
  const found = await untilAborted(lookup(withoutBrackets(url.hostname), { all: true }), signal).catch((error) => {
    if (!proxy || signal.aborted) throw error;
    const why = 'Behind a proxy too, Skein must look a name up itself to know that it is public';
    throw new Error(`${url.hostname} was not found (${error.code}). ${why}.`);
  });
  const [first] = found;
  if (!first || !found.every(({ address }) => isAllowed(address)))
    throw new Error(`${url.hostname} is not a public address.`);
  // The connection goes to the addresses that were checked. A second look-up could give others.
  const checked: LookupFunction = (_name, { all }, answer) => answer(null, all ? found : first.address, first.family);
  // So does a proxy's, which is never told the name. Not every proxy has IPv6.
  const { address } = found.find(({ family }) => family === 4) ?? first;
  const tunnel = proxy && (await openTunnel(proxy, `${withBrackets(address)}:${portOf(url)}`, [signal]));
  const route = tunnel
    ? { createConnection: () => socketTo(url, tunnel), defaultPort: url.protocol === 'https:' ? 443 : 80 }
    : { lookup: checked, agent: false, secureContext: currentNetwork().secureContext };
  const get = url.protocol === 'https:' ? getHttps : getHttp;
  return new Promise((resolve, reject) => {
    get(url, { headers: HEADERS, signal, ...route }, resolve).on('error', reject);
  });
}

async function bodyOf(response: IncomingMessage): Promise<Buffer> {
  const zipped = response.headers['content-encoding'] === 'gzip';
  // An error in either stream surfaces in the loop.
  const body: Readable = zipped ? pipeline(response, createUnzip(), () => {}) : response;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > MAX_BODY_MB * 2 ** 20) throw new Error(`The response is over the limit of ${MAX_BODY_MB} MB.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
