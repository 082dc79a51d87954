// Only Node can be told to trust one more authority. Other programs take a file of all that they are to trust.
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { authorityFile } from '../config/network.ts';
import { makeScratchFolder } from './scratch-folder.ts';
import type { Environment } from './types.ts';

/** Where Debian, Red Hat, and Alpine or macOS keep the authorities that the machine trusts. */
const SYSTEM_BUNDLES = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt', '/etc/ssl/cert.pem'];

/** By the file that NODE_EXTRA_CA_CERTS names. */
const bundles = new Map<string, string>();

/** The path of a file that holds the machine's authorities and the company's, if there is a company's. */
export function authorityBundle(env: Environment): string | undefined {
  const extra = authorityFile(env);
  // Node starts without a file that is missing, and so do the programs.
  if (!extra || !existsSync(extra)) return undefined;
  const written = bundles.get(extra);
  // The temporary folder may have been cleared since.
  if (written && existsSync(written)) return written;

  const system = [env.SSL_CERT_FILE, ...SYSTEM_BUNDLES].find((path) => path && existsSync(path));
  const trusted = [...(system ? [readFileSync(system, 'utf8')] : rootCertificates), readFileSync(extra, 'utf8')];
  const folder = makeScratchFolder('skein-authorities-');
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  const bundle = join(folder, 'bundle.pem');
  writeFileSync(bundle, trusted.join('\n'));
  bundles.set(extra, bundle);
  return bundle;
}
