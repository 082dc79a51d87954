import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

/** These need no build, and no fake chat server. */
const FAST = [
  'test/architecture.test.ts',
  'test/{common,config,core,policy,session,stories}/**/*.test.ts',
  'test/recipes/{arguments,custom,foresee,load,resolve,runbooks,steps,template,values}.test.ts',
  'test/store/{replay,stored-runs}.test.ts',
];

const shared = {
  setupFiles: ['test/support/loopback-only.mjs', 'test/support/setup.ts'],
  // Files share a worker, so that the source is loaded once for each.
  isolate: false,
  // Far more than any test needs, so that a busy machine fails none.
  testTimeout: 180_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 45_000, interval: 20 } },
};

/** Vitest starts the largest file first. The stories' is small and takes longest, and would end the run alone. */
class StoriesFirst extends BaseSequencer {
  async sort(files) {
    const isStory = ({ moduleId }) => Number(moduleId.includes('/stories/'));
    return (await super.sort(files)).toSorted((a, b) => isStory(b) - isStory(a));
  }
}

export default defineConfig({
  test: {
    sequence: { sequencer: StoriesFirst },
    projects: [
      {
        test: {
          ...shared,
          name: 'fast',
          include: FAST,
          maxWorkers: 2,
          sequence: { groupOrder: 0 },
        },
      },
      {
        test: {
          ...shared,
          name: 'full',
          include: ['test/**/*.test.ts'],
          exclude: FAST,
          globalSetup: 'test/support/build.ts',
          // These often wait on a socket or a child process, so more files than cores can run at once.
          maxWorkers: 4,
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
