import { expect, test } from 'vitest';
import { batches, isUsualBatch, playBatch } from './batches.ts';
import { SITES } from './world/setup.ts';
import { play } from './world/story.ts';

const KINDS_OF_WRITE = {
  'a step': ({ verb }) => verb === 'set',
  'an undo': ({ verb }) => verb === 'undo',
  'a finally': ({ verb }) => verb === 'revoke',
  'a task': ({ isTask }) => isTask,
  'with a secret': ({ key }) => key,
  'with tries': ({ shape }) => shape.tries > 1,
  'at a time': ({ shape }) => shape.window,
  "under a block's lock": ({ shape }) => shape.lock === 'block',
  'in a called recipe': ({ shape, verb }) => shape.calls && verb === 'set',
  'in a loop that may give up an item': ({ shape, verb }) => shape.maxFailures > 0 && verb === 'set',
  "under a whole recipe's card": ({ shape }) => shape.plan === 'recipe',
};

test.each(batches)(
  'the world is as the thread says it is: stories $first to $last',
  { timeout: 300_000 },
  async (batch) => {
    const happened = await playBatch(batch, play, SITES.length);

    // Runbooks that never wrote or never undid anything would satisfy the oracle too.
    if (!isUsualBatch(batch)) return;
    const writes = happened.filter(({ applied }) => applied);
    expect(Object.keys(KINDS_OF_WRITE).filter((kind) => !writes.some(KINDS_OF_WRITE[kind]))).toEqual([]);
  },
);
