// OpenSSL's words for an unknown authority name neither the host nor what to do.
import { subscribe } from 'node:diagnostics_channel';

const UNKNOWN_AUTHORITY = /SELF_SIGNED_CERT|UNABLE_TO_GET_ISSUER_CERT|UNABLE_TO_VERIFY_LEAF_SIGNATURE/;

export function withAuthorityHint(error: NodeJS.ErrnoException, host: string): Error {
  if (UNKNOWN_AUTHORITY.test(error.code ?? '') && !error.message.includes('NODE_EXTRA_CA_CERTS'))
    error.message += `. If the certificate of ${host} is from your own authority, name that authority's file in NODE_EXTRA_CA_CERTS.`;
  return error;
}

/** Node's own `fetch` announces a connection that has failed before its caller sees the error. */
export function hintAtAuthorityInFetch(): void {
  subscribe('undici:client:connectError', (event) => {
    const { error, connectParams } = event as { error: Error; connectParams: { hostname: string } };
    withAuthorityHint(error, connectParams.hostname);
  });
}
