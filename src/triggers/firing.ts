import type { Schedule, Webhook } from '../config/triggers.ts';
import type { Trigger } from '../session/events.ts';
import type { Thread } from '../session/session.ts';

export function describeTrigger(
  kind: 'schedule' | 'webhook',
  name: string,
  { by, owner, tokens_per_day, dollars_per_day, afterwards }: Schedule | Webhook,
): Trigger {
  return {
    id: `${kind}:${name}`,
    name,
    by,
    owner,
    tokensPerDay: tokens_per_day,
    dollarsPerDay: dollars_per_day,
    afterwards,
  };
}

/** A trigger's run starts with a channel. Its thread is opened when its input is read. */
export function newThreadIn(channel: string): Omit<Thread, 'id'> {
  const [platform = '', id = ''] = channel.split(':');
  return { platform, channel: id, private: true };
}
