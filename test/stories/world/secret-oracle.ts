// Judges, at the end of a story, who has seen its secret.
import { HOUR } from '../../support/clock.ts';
import { exitsOf, placesWith } from '../../support/leaks.ts';
import { KEY, REQUESTER } from './setup.ts';

/** Everyone has pressed Show on each of the `notes`. */
export function objectionsToSecret({ t, world }, notes) {
  const { secrets: shown, deactivated } = t.fake;
  const isOwn = ({ user }) => user === t.chat.ids[REQUESTER];
  const isDue = !deactivated.has(REQUESTER) && world.now() < world.beganAt + 24 * HOUR;
  const seen = shown.filter((one) => isOwn(one) && one.text.includes(KEY)).length;
  return [
    ...placesWith(KEY, exitsOf(t)).map((place) => `it is in ${place}`),
    ...shown.filter((one) => !isOwn(one) || deactivated.has(REQUESTER)).map(({ user }) => `it was shown to ${user}`),
    ...(isDue && seen < notes.length ? ['its requester could not read it'] : []),
  ];
}
