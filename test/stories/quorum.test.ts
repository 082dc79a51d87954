import { expect, onTestFinished, test } from 'vitest';
import { startModel } from '../support/model.ts';
import { startOps } from '../support/servers/ops.ts';
import { play } from './story.ts';

const FIRST = Number(process.env.SEED ?? 1);
const STORIES = Number(process.env.STORIES ?? 40);

test('what runs is what was approved, by people who may, and nothing runs twice', {
  timeout: 60_000 + STORIES * 2000,
}, async () => {
  const [model, ...servers] = await Promise.all([
    startModel(),
    startOps({ streams: false }),
    startOps({ streams: false }),
  ]);
  onTestFinished(model.close);
  const seen = new Map();
  const failures = [];
  for (let seed = FIRST; seed < FIRST + STORIES && failures.length < Number(process.env.MAXF ?? 5); seed++) {
    const { objections, told, world } = await play(seed, { servers, model });
    if (objections.length > 0) failures.push([`SEED=${seed} STORIES=1`, ...told, ...objections].join('\n'));
    for (const { kind, refused } of world.history) if (!refused) seen.set(kind, (seen.get(kind) ?? 0) + 1);
  }
  if (failures.length > 0) expect.fail(failures.join('\n\n'));
  expect(model.violations).toEqual([]);
  console.log(seen);

  // A gate that let nothing through would satisfy the oracle too.
  if (STORIES < 40) return;
  expect(seen.get('write') / STORIES).toBeGreaterThan(2);
  const kinds = ['Approve', 'Deny', 'Edit', 'Retry', 'It took effect', 'Run again…', 'Try again', 'stop'];
  expect(kinds.filter((kind) => !seen.has(kind))).toEqual([]);
});
