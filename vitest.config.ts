import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

/** These run Skein's source in the test's own process. */
const FAST = [
  'test/architecture.test.ts',
  'test/{common,config,core,policy,session,stories}/**/*.test.ts',
  'test/recipes/{arguments,custom,freeze,load,runbooks,steps,template,values}.test.ts',
];

const shared = {
  setupFiles: ['test/support/loopback-only.mjs', 'test/support/setup.ts'],
  testTimeout: 60_000,
  hookTimeout: 60_000,
  expect: { poll: { timeout: 20_000, interval: 20 } },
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
      // Files share a worker, so that the source is loaded once for each core.
      {
        test: {
          ...shared,
          name: 'fast',
          include: FAST,
          isolate: false,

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
          // Most of these wait on a child process, so more files than cores can run at once.
          isolate: false,
          maxWorkers: 4,
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
