// What each sender says about a post: its kind of event, its id, and whether it is only part of setting the hook up.
import type { IncomingHttpHeaders } from 'node:http';
import { isMapping } from '../common/json.ts';
import { InputError } from '../config/errors.ts';

const EVENT_HEADERS = ['x-github-event', 'x-gitlab-event', 'x-event-key', 'sentry-hook-resource'];

/** Each stays the same when a post is sent again. Sentry's `Request-ID` does not. */
const DELIVERY_HEADERS = ['idempotency-key', 'webhook-id', 'x-webhook-id', 'x-github-delivery', 'x-amz-sns-message-id'];

const CONFIRMATION_LINK =
  /^https:\/\/sns\.[a-z]{2,4}(-[a-z]+)+-\d+\.amazonaws\.(com|com\.cn|eu)\/\?[\w=&:%.-]{1,1000}$/;

const firstOf = (headers: IncomingHttpHeaders, names: string[]) => names.map((name) => headers[name]).find(Boolean);

/** PagerDuty names the event in its body, and the others in a header. */
export function eventOf(headers: IncomingHttpHeaders, body: unknown): string {
  const inBody = isMapping(body) && isMapping(body.event) && body.event.event_type;
  return `${firstOf(headers, EVENT_HEADERS) ?? (typeof inBody === 'string' ? inBody : '')}`;
}

/** It tests the hook, or says that it was added or removed. */
export const isPing = (headers: IncomingHttpHeaders, event: string): boolean =>
  headers['x-github-event'] === 'ping' ||
  headers['x-event-key'] === 'diagnostics:ping' ||
  headers['sentry-hook-resource'] === 'installation' ||
  headers['x-amz-sns-message-type'] === 'UnsubscribeConfirmation' ||
  event === 'pagey.ping';

export function deliveryId(headers: IncomingHttpHeaders, bodyHash: string): string | undefined {
  const id = firstOf(headers, DELIVERY_HEADERS);
  if (id) return `${id}`;
  // GitLab gives the same one to each event that an earlier webhook caused.
  return headers['x-gitlab-event-uuid'] && `${headers['x-gitlab-event-uuid']} ${bodyHash}`;
}

/**
 * The link that someone must open before Amazon SNS sends anything, if the post asks for that. Skein never fetches it.
 * Throws an InputError for a link to anywhere else, which people would open on Skein's word.
 */
export function subscriptionIn(headers: IncomingHttpHeaders, body: unknown) {
  if (headers['x-amz-sns-message-type'] !== 'SubscriptionConfirmation') return undefined;
  const link = isMapping(body) && body.SubscribeURL;
  const query = typeof link === 'string' && CONFIRMATION_LINK.test(link) ? new URL(link).searchParams : undefined;
  if (query?.getAll('Action').join() !== 'ConfirmSubscription')
    throw new InputError('SubscribeURL is not a link that confirms a subscription at Amazon SNS.');
  return { link: `${link}`, topic: query?.getAll('TopicArn').join(', ') };
}
