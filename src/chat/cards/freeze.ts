import type { EventOf } from '../../session/events.ts';
import type { Card } from '../port.ts';
import { flattened, say } from './text.ts';

export function freezeCard(event: EventOf<'freeze_started' | 'freeze_lifted'>): Card {
  const { name, by, reason } = event;
  const why = reason ? `: ${flattened(reason, 500)}` : '.';
  return event.type === 'freeze_started'
    ? say(
        { strong: `The freeze ${name} is on` },
        ' until ',
        { time: event.until },
        ...(event.wasUntil ? [', in place of ', { time: event.wasUntil }] : []),
        `. ${by.name} ${event.wasUntil ? 'changed' : 'started'} it${why}`,
      )
    : say({ strong: `The freeze ${name} is lifted` }, ` by ${by.name}${why}`);
}
