// Turns the inbox rows and drawings of earlier releases into today's as they are read.
import { verbWithId } from '../approval/press.ts';
import type { Item } from './draw/outbox.ts';
import type { Input } from './interpret/input.ts';

export function upgradeInput(stored: Input): Input {
  if ((stored.kind as string) === 'frozen') return { ...stored, kind: 'resolved' } as Input;
  if (stored.kind !== 'press') return stored;
  // Release 0.1.0 stored a verb as its button id has it.
  const { target } = stored;
  return { ...stored, target: { ...target, verb: verbWithId(target.verb) ?? target.verb } };
}

export const upgradeItem = ({ aside, ...item }: Item & { aside?: Item['elsewhere'] }): Item =>
  aside ? { ...item, elsewhere: aside } : item;
