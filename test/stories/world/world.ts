// The world of a story: what its targets hold, what is broken just now, and all that has happened, in order.
import { MINUTE } from '../../support/clock.ts';
import { randomShapes } from './runbooks.ts';
import { randomTerms } from './setup.ts';

/** With this, a value is longer than what a model is given of one result. */
const BULK = `\n${'a line of the configuration\n'.repeat(700)}the end`;

/** `now` reads the story's clock, which will start at `beganAt`. */
export function createWorld(random, now) {
  const beganAt = Math.floor(Date.now() / MINUTE) * MINUTE;
  const terms = randomTerms(random);
  const shapes = randomShapes(random, beganAt);
  return {
    ...terms,
    shapes,
    now,
    beganAt,
    /** The end of a freeze that began before the story. It is over already, or ends before or after a runbook's time. */
    dayEndsAt: beganAt + (shapes.alpha.window ? random.pick([0, 0, 0, 20, 20, 20, 20, 33]) : 0) * MINUTE,
    site: 'staging',
    /** By site and target, each value that it has held. The last is the one that it holds. */
    values: new Map(),
    sickTargets: new Set(
      ['eu', 'us', 'all'].filter((target) =>
        random.chance(target !== 'eu' ? 0.3 : shapes.alpha.maxFailures ? 0.6 : 0.1),
      ),
    ),
    /** Of `fleet`, `access`, `previews` and `model`, those that answer with errors. */
    failing: new Set(random.chance(0.4) ? ['model'] : []),
    serversAreAway: false,
    /** The history's entry for the start of the freeze that is on. */
    freeze: undefined,
    /** The move that is being made. Skein is idle between two moves, so it can know all that came in earlier ones. */
    move: {},
    history: [],
  };
}

/** Every value has a name of its own, on its first line. */
export const valueNamed = ({ hasLargeValues }, name) => (hasLargeValues ? name + BULK : name);
export const nameOf = (value) => String(value).split('\n', 1)[0];

export function valuesOf(world, site, target) {
  const key = `${site} ${target}`;
  if (!world.values.has(key)) world.values.set(key, [valueNamed(world, `${site}_${target}`)]);
  return world.values.get(key);
}

export const currentValue = (world, site, target) => valuesOf(world, site, target).at(-1);

/** Adds an entry to the history, and returns it. */
export function record(world, fields) {
  const entry = { ...fields, move: world.move, at: world.now() };
  world.history.push(entry);
  return entry;
}
