import { expect, test } from 'vitest';
import { batches, isUsualBatch, playBatch } from './batches.ts';
import { SITES } from './world/setup.ts';
import { play } from './world/story.ts';

test.each(batches)(
  'the world is as the thread says it is: stories $first to $last',
  { timeout: 300_000 },
  async (batch) => {
    const happened = await playBatch(batch, play, SITES.length);

    // Runbooks that never wrote or never undid anything would satisfy the oracle too.
    if (!isUsualBatch(batch)) return;
    const verbs = happened.filter(({ applied }) => applied).map(({ verb }) => verb);
    expect([...new Set(verbs)].sort()).toEqual(['grant', 'revoke', 'set', 'undo']);
  },
);
