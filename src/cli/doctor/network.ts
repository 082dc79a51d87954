import { useNetwork } from '../../app/network.ts';
import { currentNetwork, proxyFor } from '../../common/network/routes.ts';
import type { Env } from '../../config/environment.ts';
import { authorityFile, readAuthorities } from '../../config/network.ts';
import { attempt, ok, type Result, warning } from './result.ts';

/** Also puts the settings to use, for the checks that follow. */
export async function checkNetwork(env: Env): Promise<Result[]> {
  await useNetwork(env);
  return [...checkProxies(), ...(await attempt('authorities', () => checkAuthorities(env)))];
}

function checkProxies(): Result[] {
  const { httpProxy, httpsProxy, noProxy } = currentNetwork();
  if (!httpsProxy) return ok('proxy', 'none');
  const except = noProxy.length > 0 ? `, except to ${noProxy.join(', ')}` : '';
  const routes = ok('proxy', `${httpsProxy.origin} for https, ${httpProxy?.origin ?? 'none'} for http${except}`);
  if (!['localhost', '127.0.0.1'].every((host) => proxyFor(new URL(`http://${host}`)))) return routes;
  const fix = 'requests to this machine go to the proxy too. Add localhost,127.0.0.1 to NO_PROXY.';
  return [...routes, ...warning('proxy', fix)];
}

function checkAuthorities(env: Env): Result[] {
  const file = authorityFile(env);
  return file ? ok('authorities', `${readAuthorities(file).length} from ${file}`) : [];
}

/** Opens no socket, which would take a running Skein's events. It names only the host, since the address may hold a ticket. */
export async function checkSocketHost(platform: string, address: string): Promise<Result[]> {
  const url = new URL(address);
  const proxy = proxyFor(url);
  const subject = `${platform} socket at ${url.host}, ${proxy ? `through ${proxy.origin}` : 'with no proxy'}`;
  return attempt(subject, async () => {
    await (await import('../../common/network/dispatchers.ts')).trySocketHost(url);
    return ok(subject);
  });
}
