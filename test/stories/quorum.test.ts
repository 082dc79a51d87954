import { expect, onTestFinished, test } from 'vitest';
import { startModel } from '../support/model.ts';
import { startOps } from '../support/servers/ops.ts';
import { play } from './story.ts';

const FIRST_SEED = Number(process.env.SEED ?? 1);
const STORIES = Number(process.env.STORIES ?? 24);

// Stories share their servers, and a test frees what its stories held, so a long run is many short tests.
const BATCH = 24;
const batches = Array.from({ length: Math.ceil(STORIES / BATCH) }, (_, index) => ({
  first: FIRST_SEED + index * BATCH,
  last: FIRST_SEED + Math.min(STORIES, (index + 1) * BATCH) - 1,
}));

test.each(batches)(
  'what runs is what was approved, and nothing runs twice: stories $first to $last',
  { timeout: 300_000 },
  async ({ first, last }) => {
    const [model, ...servers] = await Promise.all([
      startModel(),
      startOps({ streams: false }),
      startOps({ streams: false }),
    ]);
    onTestFinished(model.close);
    const failures = [];
    const happened = [];
    for (let seed = first; seed <= last; seed++) {
      const { objections, told, world } = await play(seed, { servers, model });
      if (objections.length > 0) failures.push([`SEED=${seed} STORIES=1`, ...told, ...objections].join('\n'));
      happened.push(...world.history.filter(({ refused }) => !refused).map(({ kind }) => kind));
    }
    if (failures.length > 0) expect.fail(failures.join('\n\n'));
    expect(model.violations).toEqual([]);

    // A gate that let nothing through would satisfy the oracle too.
    if (last - first + 1 < BATCH) return;
    expect(happened.filter((kind) => kind === 'write').length).toBeGreaterThan(BATCH);
    expect(happened).toEqual(expect.arrayContaining(['Approve', 'Retry', 'stop']));
  },
);
