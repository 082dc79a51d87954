import { expect, test } from 'vitest';
import { batches, isUsualBatch, playBatch } from './batches.ts';
import { play } from './callers/story.ts';

const KINDS_OF_EVENT = {
  'a write for a named caller': ({ kind, thread }) => kind === 'write' && thread.request.holder === 'ci',
  "a write for a person's token": ({ kind, thread }) => kind === 'write' && thread.request.holder !== 'ci',
  'a write on behalf of someone': ({ kind, thread, card }) => kind === 'write' && card && thread.requester,
  'a clean-up without its token': ({ kind, isWithoutToken }) => kind === 'write' && isWithoutToken,
  'a repeat by HTTP': ({ door, opened }) => door === 'http' && !opened,
  'a repeat by /mcp': ({ door, opened }) => door === 'mcp' && !opened,
  'a run by skein__again': ({ door, opened }) => door === 'again' && opened,
  'a success': ({ run }) => run?.ending === 'finished',
  'a denial': ({ run }) => run?.ending === 'denied',
  'a stop': ({ run }) => run?.ending === 'stopped',
  'an unknown outcome': ({ run }) => run?.text?.includes('outcome is unknown'),
};

test.each(batches)(
  'a caller gets one run, and is told the truth of it: stories $first to $last',
  { timeout: 300_000 },
  async (batch) => {
    const happened = await playBatch(batch, play, 1);

    // An API that ran nothing would satisfy the oracle too.
    if (!isUsualBatch(batch)) return;
    expect(Object.keys(KINDS_OF_EVENT).filter((kind) => !happened.some(KINDS_OF_EVENT[kind]))).toEqual([]);
  },
);
