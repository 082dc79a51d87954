import { createSecureContext, rootCertificates } from 'node:tls';
import { hintAtAuthorityInFetch } from '../common/network/authority-hint.ts';
import { setNetwork } from '../common/network/routes.ts';
import type { Env } from '../config/environment.ts';
import { authorityFile, readAuthorities, readProxies } from '../config/network.ts';

/** Makes all connections of this process use the proxies and the authority in `env`. With none, it loads nothing. */
export async function useNetwork(env: Env): Promise<void> {
  const proxies = readProxies(env);
  const file = authorityFile(env);
  // Node reads the variable as it starts, which is before `.env` is read.
  const secureContext =
    file && !process.env.NODE_EXTRA_CA_CERTS
      ? createSecureContext({ ca: [...rootCertificates, ...readAuthorities(file)] })
      : undefined;
  hintAtAuthorityInFetch();
  if (!proxies.httpsProxy && !secureContext) return;
  setNetwork({ ...proxies, secureContext });
  (await import('../common/network/dispatchers.ts')).routeAllRequests();
}
