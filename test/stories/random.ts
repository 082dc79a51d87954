import { createHash } from 'node:crypto';

/** The same choices for the same seed. */
export function createRandom(seed) {
  let draws = 0;
  const next = () => createHash('sha256').update(`${seed} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
  return {
    chance: (share) => next() < share,
    pick: (items) => items[Math.floor(next() * items.length)],
    /** One of `choices`, each as likely as its `weight`. */
    weighted(choices) {
      let left = next() * choices.reduce((sum, { weight }) => sum + weight, 0);
      return choices.find(({ weight }) => {
        left -= weight;
        return left < 0;
      });
    },
  };
}
