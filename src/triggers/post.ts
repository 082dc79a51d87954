import type { IncomingHttpHeaders } from 'node:http';
import { excerpt } from '../agent/calls/results.ts';
import { clip } from '../common/text.ts';
import { stringifyAsWritten } from '../common/written-numbers.ts';
import { personNamed } from '../config/aliases.ts';
import { messageOf } from '../config/errors.ts';
import type { ConfigHolder } from '../config/load.ts';
import type { Secrets } from '../config/secrets/index.ts';
import type { Webhook } from '../config/triggers.ts';
import { holds, type Library, render, resolveRecipe, TOO_SLOW } from '../recipes/index.ts';
import type { Firing } from '../session/events.ts';
import { sha256 } from '../session/session.ts';
import type { Delivery } from '../store/triggers.ts';
import { alertGroup, alertHeadline, toTitle, whileFiring } from './alerts.ts';
import { describeTrigger, newThreadIn } from './firing.ts';
import { deliveryId, eventOf, isPing, subscriptionIn } from './senders.ts';

// With no `thread_by` and no delivery id, the same body within this time is taken for a repeat.
const REPEAT_MS = 600_000;

const DEFAULT_UPDATE = '{{ body.status | default(event) }}';
const MAX_UPDATE_CHARS = 48_000;

type Plan = { delivery?: Delivery; problem?: string; laterProblem?: string };

/** What a post means. One that cannot be read is stored all the same, so that the hook's owner hears of it. */
export function planDelivery(
  { library, secrets, settings }: { library: Library; secrets: Secrets; settings: ConfigHolder },
  name: string,
  hook: Webhook,
  body: unknown,
  headers: IncomingHttpHeaders,
): Plan {
  const variables = { body, event: eventOf(headers, body) };
  if (isPing(headers, variables.event)) return {};
  const hash = sha256(stringifyAsWritten(body));
  const given = deliveryId(headers, hash);
  const id = given ? `hook ${name} ${sha256(given)}` : undefined;
  const alone = {
    ...{ to: newThreadIn(hook.channel), id, body: hash, group: `hook ${name} ${id ?? hash}`, idleMs: REPEAT_MS },
    rate: { subject: `webhook:${name}`, perMinute: hook.per_minute },
  };

  const subscription = subscriptionIn(headers, body);
  if (subscription) {
    const title = `Amazon SNS asks to post to the webhook ${name}`;
    const text = `If you expect the topic ${subscription.topic}, confirm it at ${subscription.link}`;
    return { delivery: { ...alone, first: { kind: 'announcement', title, text } } };
  }

  let problem: string | undefined;
  function attempt<T>(field: string, work: () => T): T | undefined {
    // A body that one template could not finish with would hold the process up again at each of the others.
    if (problem?.endsWith(TOO_SLOW)) return undefined;
    try {
      return work();
    } catch (error) {
      problem ??= `${field}: ${messageOf(error)}`;
    }
  }
  const fill = (field: string, template: string) => attempt(field, () => render(template, variables)) ?? '';

  const isWanted = (one: unknown) =>
    !hook.if || attempt('if', () => holds(hook.if as string, { ...variables, body: one }));
  // A post that `if` leaves out starts nothing, but may be the last word on a thread that is open.
  const isLeftOut = isWanted(body) === false;
  const earlier = isLeftOut && whileFiring(body);
  // An alert that never got through says nothing of another one's thread.
  if (isLeftOut && (earlier ? !isWanted(earlier) : !hook.close_when)) return {};

  const group = hook.thread_by && fill('thread_by', hook.thread_by).trim();
  const closed = Boolean(
    group && hook.close_when && attempt('close_when', () => holds(hook.close_when as string, variables)),
  );
  if (isLeftOut && (problem || !(earlier || closed))) return {};
  const text = group && clip(secrets.mask(fill('update', hook.update ?? DEFAULT_UPDATE)), 1000);
  const laterProblem = problem;
  const alert = alertHeadline(secrets.maskData(body));
  // A title that cannot be filled must not cost the alert its run.
  const title = hook.title && toTitle(secrets.mask(fill('title', hook.title)));
  if (!problem?.endsWith(TOO_SLOW)) problem = laterProblem;
  const headline = title
    ? { title, summary: alert && [alert.title, alert.summary ?? []].flat().join('. '), links: alert?.links ?? [] }
    : alert;
  const templated = Object.entries(hook.parameters).map(([key, template]) => [
    key,
    fill(`parameters.${key}`, template),
  ]);
  const values =
    templated.length > 0
      ? Object.fromEntries(templated)
      : (attempt('recipe', () => valuesFrom(body, library, hook.recipe)) ?? {});
  const later = group && {
    ...{ kind: 'update', text, closed, problem: laterProblem, headline },
    values: problem || isLeftOut ? undefined : valuesForModel(secrets.maskData(values)),
  };

  const requester = hook.requester && !closed ? fill('requester', hook.requester) : undefined;
  const onBehalfOf =
    requester === undefined ? undefined : attempt('requester', () => personNamed(settings.current, requester));
  // The run makes the same check as it starts, which is too late for the sender to hear of it.
  if (!problem && !closed && !isLeftOut)
    attempt('recipe', () => resolveRecipe(library.get(hook.recipe), values, { trusted: false }));

  const first: Firing = {
    kind: 'trigger',
    trigger: describeTrigger('webhook', name, hook),
    recipe: hook.recipe,
    values,
    headline,
    onBehalfOf,
    problem,
  };
  const about = alert && !hook.thread_by ? alertGroup(body) : undefined;
  const delivery: Delivery = {
    ...alone,
    ...(group && { group: `hook ${name} ${sha256(group)}`, idleMs: hook.idle }),
    ...{ first, later, closes: closed, onlyJoins: isLeftOut, fails: problem !== undefined },
    run: {
      recipe: hook.recipe,
      requester: first.trigger.id,
      requester_name: `webhook ${name}`,
      owner: first.trigger.id,
    },
    alert: about && {
      key: `hook ${sha256(`${name} ${about.key}`)}`,
      idleMs: hook.idle,
      resolved: about.resolved ? { kind: 'update', text: 'resolved', closed: true, headline } : undefined,
    },
  };
  return { delivery, problem, laterProblem };
}

function valuesForModel(values: Record<string, string>): string {
  const entries = Object.entries(values);
  const limit = Math.floor(MAX_UPDATE_CHARS / entries.length);
  return entries.map(([key, value]) => `${key}: ${value.length > limit ? excerpt(value, limit) : value}`).join('\n');
}

/** With no `parameters`, each takes the body's field of its name, and a lone required one that is left, the whole body. */
function valuesFrom(body: unknown, library: Library, recipe: string): Record<string, string> {
  const { parameters } = library.get(recipe);
  const valueToText = (value: unknown) => (typeof value === 'string' ? value : stringifyAsWritten(value, 1));
  const fields = Object.entries(body ?? {}).filter(([key]) => parameters.some((one) => one.key === key));
  const open = parameters.filter(
    (one) => one.default === undefined && one.requirement !== 'optional' && !fields.some(([key]) => key === one.key),
  );
  const whole = open.length === 1 ? open.map(({ key }) => [key, body]) : [];
  return Object.fromEntries([...fields, ...whole].map(([key, value]) => [key, valueToText(value)]));
}
