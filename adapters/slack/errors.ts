import { WebAPIPlatformError, WebAPIRateLimitedError } from '@slack/web-api';
import { ChatError, InputError } from '../../src/chat/port.ts';

/** Slack documents that some of the call may have taken effect before these. */
const UNCERTAIN = new Set(['internal_error', 'fatal_error', 'service_unavailable', 'request_timeout']);
const THROTTLED = new Set(['ratelimited', 'rate_limited']);
const BAD_TOKEN = ['invalid_auth', 'not_authed', 'account_inactive', 'token_revoked', 'token_expired'];

const INVITE = 'Skein is not in this channel. Type `/invite @Skein` there, then try again.';

const ADVICE: Record<string, string> = {
  not_in_channel: INVITE,
  channel_not_found: INVITE,
  is_archived: 'This channel is archived. Unarchive it, or use another.',
  plan_upgrade_required: 'Slack user groups need a paid plan. List the people in skein.yaml instead.',
  ...Object.fromEntries(BAD_TOKEN.map((code) => [code, `Slack no longer accepts SLACK_BOT_TOKEN (${code}).`])),
};

/** Slack's code for a call that it certainly did not carry out, and would refuse again. */
export function refusalOf(error: unknown): string | undefined {
  if (!(error instanceof WebAPIPlatformError)) return undefined;
  const code = error.data.error;
  // The SDK gives a proxy's error page as the code, too.
  return /^\w+$/.test(code) && !UNCERTAIN.has(code) && !THROTTLED.has(code) ? code : undefined;
}

/** For `catch`: these refusals give `undefined`, and anything else is thrown on. */
export function tolerate(...codes: string[]) {
  return (error: unknown): undefined => {
    if (!codes.includes(refusalOf(error) ?? '')) throw error;
  };
}

/** A ChatError when Slack refused. Any other error stays as it is, which says that the call may have arrived. */
export function translate(error: unknown): unknown {
  if (error instanceof WebAPIRateLimitedError) return busy(error.retryAfter);
  if (!(error instanceof WebAPIPlatformError)) return error;
  if (THROTTLED.has(error.data.error)) return busy(error.data.response_metadata?.retryAfter ?? 1);

  const code = refusalOf(error);
  if (!code) return error;
  return Object.assign(explain(code, error), { cause: code });
}

function explain(code: string, error: WebAPIPlatformError): ChatError {
  if (code === 'message_not_found') return new ChatError('gone', 'The message was deleted.');
  if (code === 'missing_scope') {
    const scope = 'needed' in error.data ? `the scope ${error.data.needed}` : 'a scope from slack-manifest.json';
    return new ChatError('refused', `The Slack app lacks ${scope}. Add it under OAuth & Permissions and reinstall.`);
  }
  return new ChatError('refused', ADVICE[code] ?? `Slack refused the request (${code}).`);
}

const busy = (seconds: number) => new ChatError('busy', 'Slack is rate-limiting Skein.', seconds * 1000);

/** At start, a refusal can only be about the token. */
export function blameToken(error: unknown, variable: string, fix: string): unknown {
  const code = refusalOf(error);
  return code ? new InputError(`Slack refused ${variable} (${code}). ${fix}`) : error;
}
