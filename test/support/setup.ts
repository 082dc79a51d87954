import fc from 'fast-check';
import { afterAll } from 'vitest';

fc.configureGlobal({ seed: Number(process.env.SEED ?? 1), numRuns: 200 });

// Files share a process, and a cloud provider that is loaded sets variables in it.
const variables = new Set(Object.keys(process.env));
afterAll(() => {
  for (const name of Object.keys(process.env)) if (!variables.has(name)) delete process.env[name];
});
