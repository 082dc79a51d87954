import { RESTJSONErrorCodes as Code, DiscordAPIError, RateLimitError } from 'discord.js';
import { ChatError } from '../../src/chat/port.ts';
import type { Permission } from './permissions.ts';

export const BAD_TOKEN =
  'Discord refused DISCORD_TOKEN. Copy a new one from Bot > Reset Token at https://discord.com/developers/applications.';

const ADVICE: Record<number | string, string> = {
  [Code.MissingAccess]:
    'Skein cannot see this channel. In Edit Channel > Permissions, add Skein and turn on View Channels.',
  [Code.UnknownChannel]: 'That Discord channel or thread does not exist.',
  [Code.ThreadLocked]: 'This thread is locked. Unlock it, or ask again in a new one.',
  [Code.CannotSendMessagesToThisUser]: 'That person does not accept direct messages from this server.',
};

const refused = (advice: string, { message, code }: DiscordAPIError) =>
  Object.assign(new ChatError('refused', advice), { cause: `${code}: ${message}` });

export const hasCode = (error: unknown, ...codes: Code[]): boolean =>
  error instanceof DiscordAPIError && codes.some((code) => code === error.code);

/** For `catch`: turns the given refusals into `undefined`. */
export const tolerate =
  (...codes: Code[]) =>
  (error: unknown): undefined => {
    if (!hasCode(error, ...codes)) throw error;
  };

/** For `catch`: Discord does not say which permission is missing, so each call names those that it takes. */
export const needs =
  (...permissions: Permission[]) =>
  (error: unknown): never => {
    if (!hasCode(error, Code.MissingPermissions)) throw error;
    const advice = `In Edit Channel > Permissions, turn on ${permissions.join(' and ')} for Skein.`;
    throw refused(`Skein lacks a permission in this channel. ${advice}`, error as DiscordAPIError);
  };

/** A 5xx or a broken connection stays as it is, because the call may have arrived. */
export function translateError(error: unknown): unknown {
  if (error instanceof RateLimitError) {
    return new ChatError('busy', 'Discord is rate-limiting Skein.', Math.max(error.retryAfter, error.timeToReset));
  }
  if (!(error instanceof DiscordAPIError)) return error;
  if (error.status === 401) return refused(BAD_TOKEN, error);
  return refused(ADVICE[error.code] ?? `Discord refused the request: ${error.message}`, error);
}
