import { expect, test } from 'vitest';
import { BATCH, batches, isUsualBatch, playBatch } from './batches.ts';
import { play } from './live-options/story.ts';

test.each(batches)(
  'only a listed value is sent, and no list blocks an undo: stories $first to $last',
  { timeout: 300_000 },
  async (batch) => {
    const happened = (await playBatch(batch, play, 1)).map(({ kind }) => kind);

    // A gate that let nothing through would satisfy much of the oracle too.
    if (!isUsualBatch(batch)) return;
    expect(happened.filter((kind) => kind === 'write').length).toBeGreaterThan(BATCH / 2);
    expect(happened).toEqual(expect.arrayContaining(['undo', 'held', 'refused']));
  },
);
