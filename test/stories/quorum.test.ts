import { expect, test } from 'vitest';
import { BATCH, batches, isUsualBatch, playBatch } from './batches.ts';
import { play } from './story.ts';

test.each(batches)(
  'what runs is what was approved, and nothing runs twice: stories $first to $last',
  { timeout: 300_000 },
  async (batch) => {
    const happened = (await playBatch(batch, play, 2)).map(({ kind }) => kind);

    // A gate that let nothing through would satisfy the oracle too.
    if (!isUsualBatch(batch)) return;
    expect(happened.filter((kind) => kind === 'write').length).toBeGreaterThan(BATCH);
    expect(happened).toEqual(expect.arrayContaining(['Approve', 'Retry', 'stop']));
  },
);
