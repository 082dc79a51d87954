// Two lists on the `ops` server, of which the second depends on the first, and a recipe that asks for both.
import { say } from './servers/ops.ts';

export const SERVICE = {
  key: 'service',
  input_type: 'select',
  options_from: { tool: 'ops__releases', items: 'data', value: 'item.name' },
};
export const REVISION = {
  key: 'revision',
  input_type: 'select',
  options_from: {
    ...{ tool: 'ops__history', args: { release: '{{ service }}' }, items: 'data' },
    ...{ value: 'item.revision', label: '{{ item.revision }} · {{ item.chart }}' },
  },
};

export const ROLLBACK = {
  parameters: [SERVICE, REVISION],
  steps: [{ id: 'back', tool: 'ops__job', args: { service: '{{ service }}', revision: '{{ revision }}' } }],
};

/** A test changes `releases`, and can hold or fail a list in `before`. */
export function giveReleases(ops) {
  const world = { releases: { api: [1, 2], web: [7] }, before: async (_tool) => undefined };
  const read = (tool, list) => ({
    annotations: { readOnlyHint: true },
    run: async (args) => (await world.before(tool)) ?? say(list(args)),
  });
  ops.tools.releases = read('releases', () => Object.keys(world.releases).map((name) => ({ name })));
  ops.tools.history = read('history', ({ release }) =>
    (world.releases[release] ?? []).map((revision) => ({ revision, chart: `${release}-0.${revision}` })),
  );
  return world;
}

export const FAILURE = { ...say('The cluster is away.'), isError: true };

export const manyReleases = (count) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`service-${index}`, [index + 1]]));
