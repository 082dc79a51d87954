// Which way a connection leaves this machine. There is one answer for the whole process, as there is one `fetch`.
import { BlockList, isIP } from 'node:net';
import type { SecureContext } from 'node:tls';

export interface Network {
  httpProxy?: URL;
  httpsProxy?: URL;
  /** The entries of NO_PROXY. */
  noProxy: string[];
  /** Set when there is an authority to trust that Node did not load by itself. */
  secureContext?: SecureContext;
}

let network: Network = { noProxy: [] };

export const currentNetwork = (): Network => network;

export function setNetwork(next: Network): void {
  network = next;
}

export const isSecure = ({ protocol }: URL): boolean => protocol === 'https:' || protocol === 'wss:';

export const portOf = (url: URL): number => Number(url.port || (isSecure(url) ? 443 : 80));

export const withoutBrackets = (host: string): string => host.replace(/^\[|\]$/g, '');

export const withBrackets = (host: string): string => (isIP(host) === 6 ? `[${host}]` : host);

/** Nothing means a direct connection. */
export function proxyFor(url: URL, { httpProxy, httpsProxy, noProxy } = network): URL | undefined {
  if (noProxy.some((entry) => covers(entry.toLowerCase(), url))) return undefined;
  return isSecure(url) ? httpsProxy : httpProxy;
}

/** An entry is `*`, an address, a range, or a name with all names under it. It may end in a port. */
function covers(entry: string, url: URL): boolean {
  const [, written = entry, port] = (!isIP(entry) && /^([^/]+):(\d+)$/.exec(entry)) || [];
  if (port && Number(port) !== portOf(url)) return false;
  if (written === '*') return true;
  const host = withoutBrackets(url.hostname).replace(/\.$/, '');
  if (isIP(host)) return isInRange(host, written);
  const domain = written.replace(/^\*?\.|\.$/g, '');
  return host === domain || host.endsWith(`.${domain}`);
}

function isInRange(address: string, range: string): boolean {
  const [start = '', bits] = range.split('/').map(withoutBrackets);
  if (isIP(start) !== isIP(address)) return false;
  const [family, allBits] = isIP(address) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (bits !== undefined && !(/^\d+$/.test(bits) && Number(bits) <= allBits)) return false;
  const list = new BlockList();
  list.addSubnet(start, Number(bits ?? allBits), family);
  return list.check(address, family);
}
