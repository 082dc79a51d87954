// Which seeds are played, and what they are played against.
import { expect, onTestFinished } from 'vitest';
import { startModel } from '../support/model.ts';
import { startOps } from '../support/servers/ops.ts';

const FIRST_SEED = Number(process.env.SEED ?? 1);
const STORIES = Number(process.env.STORIES ?? 24);

/** Stories share their servers, and a test frees what its stories held, so a long run is many short tests. */
export const BATCH = 24;

/** So that a deadlock is reported with its story. */
export const HUNG_AFTER_MS = 60_000;

export const batches = Array.from({ length: Math.ceil(STORIES / BATCH) }, (_, index) => ({
  first: FIRST_SEED + index * BATCH,
  last: FIRST_SEED + Math.min(STORIES, (index + 1) * BATCH) - 1,
}));

/** Any other batch may lack some kind of move by chance. This one is the same in each run, so a test can say what it must hold. */
export const isUsualBatch = ({ first, last }) => first === 1 && last === BATCH;

/** Fails with the seed and the lines of each story that was objected to. Returns all that happened in the stories. */
export async function playBatch({ first, last }, play, serverCount) {
  const model = await startModel();
  onTestFinished(model.close);
  const servers = await Promise.all(Array.from({ length: serverCount }, () => startOps({ streams: false })));
  const failures = [];
  const happened = [];
  for (let seed = first; seed <= last; seed++) {
    const { objections, told, world } = await play(seed, { servers, model });
    if (objections.length > 0) failures.push([`SEED=${seed} STORIES=1`, ...told, ...objections].join('\n'));
    happened.push(...world.history.filter(({ refused }) => !refused));
  }
  if (failures.length > 0) expect.fail(failures.join('\n\n'));
  expect(model.violations).toEqual([]);
  return happened;
}
