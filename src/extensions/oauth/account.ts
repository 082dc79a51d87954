import { oauthMode } from '../../config/extension.ts';
import { variablesOf } from '../environment.ts';
import { type Endpoint, endpointOf, type RemoteExtension } from '../mcp/endpoint.ts';
import type { ManagerOptions } from '../types.ts';

/** One owner's standing with one server. */
export interface Account extends Endpoint {
  options: ManagerOptions;
  extension: RemoteExtension;
  /** Absent for the account that everybody shares. */
  person?: string;
  clientSecret?: string;
}

/** The account that `user` acts through. Throws in plain words if the settings do not allow one. */
export function accountOf(options: ManagerOptions, extension: RemoteExtension, user: string | undefined): Account {
  const { client_id, client_secret_key, service_token_key } = extension;
  const shared = oauthMode(extension) === 'shared';
  if (client_secret_key && !client_id) throw new Error('client_secret_key needs a client_id.');
  if (shared && service_token_key) throw new Error('service_token_key needs `oauth: per_person`.');
  if (!shared && !user) {
    throw new Error('it uses each person’s own account, and this run has no person. Set service_token_key.');
  }
  return {
    ...endpointOf(extension, options.env),
    options,
    extension,
    person: shared ? undefined : user,
    clientSecret: client_secret_key && secretOf(options, extension, client_secret_key),
  };
}

export function secretOf(options: ManagerOptions, extension: RemoteExtension, key: string): string {
  const { [key]: value = '' } = variablesOf({ ...extension, env_keys: [...extension.env_keys, key] }, options.env);
  reportSecrets(options, value);
  return value;
}

export function reportSecrets({ oauth }: ManagerOptions, ...values: (string | undefined)[]): void {
  for (const value of values) if (value) oauth?.onSecret(value);
}
