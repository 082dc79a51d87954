import { expect, test } from 'vitest';
import { BATCH, batches, isUsualBatch, playBatch } from './batches.ts';
import { play } from './on-call/story.ts';

test.each(batches)(
  'only the on-call approve, and nobody is woken twice: stories $first to $last',
  { timeout: 300_000 },
  async (batch) => {
    const happened = (await playBatch(batch, play, 2)).map(({ kind }) => kind);

    // A gate that let nothing through would satisfy much of the oracle too.
    if (!isUsualBatch(batch)) return;
    expect(happened.filter((kind) => kind === 'write').length).toBeGreaterThan(BATCH / 2);
    expect(happened).toEqual(expect.arrayContaining(['Approve', 'Edit', 'message', 'page', 'kill']));
  },
);
