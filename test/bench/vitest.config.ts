import { defineConfig } from 'vitest/config';

// Vitest only runs the scenarios here, one at a time. They print figures, and fail on a missed target.
export default defineConfig({
  test: {
    include: ['test/bench/*.bench.ts'],
    globalSetup: 'test/support/build.ts',
    fileParallelism: false,
    testTimeout: 1_800_000,
    hookTimeout: 120_000,
    disableConsoleIntercept: true,
  },
});
