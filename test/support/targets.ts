// A runbook's small world: named targets with values, which `ops__get` reads, `ops__set` writes and `ops__diff` previews.
import { startCore } from './core.ts';
import { say } from './servers/ops.ts';

export const BROKEN = { ...say('It broke.'), isError: true };
export const TWO = { by: ['sre'], count: 2, requester: false };
export const ASKS_TWO = [{ tool: 'ops__set', approve: TWO }];
export const PREVIEWS = { ops__set: { tool: 'ops__diff' } };

export const get = (id, name) => ({ id, tool: 'ops__get', args: { name } });
export const set = (name, value) => ({ tool: 'ops__set', args: { name, value } });
export const FAIL = { id: 'boom', tool: 'ops__fail' };

/** `faults` has, by `name=value`, what a write gives in place of succeeding, or `hangs`. */
export async function startTargets(
  recipe,
  { values = {}, faults = {}, recipes = {}, command = 'go', user = 'dev', ...config } = {},
) {
  const t = await startCore({ recipes: { go: recipe, ...recipes }, config: { mode: 'auto', ...config } });
  const targets = giveTargets(t, values, faults);
  const thread = await t.run(command, { user });
  return {
    ...{ t, thread, ...targets },
    async press(label, ...users) {
      for (const user of users.length > 0 ? users : ['dev']) await thread.click(label, user).then(t.idle);
    },
    async pressWithReason(label, user = 'dev', reason = 'I have looked.') {
      await thread.click(label, user);
      await t.fill({ reason }, user).then(t.idle);
    },
  };
}

export function giveTargets(t, values, faults) {
  const world = new Map(Object.entries(values));
  const readOnly = { annotations: { readOnlyHint: true } };
  Object.assign(t.ops.tools, {
    get: { ...readOnly, run: ({ name }) => say(world.get(name) ?? 'none') },
    diff: { ...readOnly, run: ({ name, value }) => say(`${name}: ${world.get(name)} becomes ${value}`) },
    set: {
      run({ name, value }, extra) {
        const fault = faults[`${name}=${value}`];
        if (fault) return fault === 'hangs' ? t.ops.tools.migrate.run({}, extra) : fault;
        world.set(name, value);
        return say({ id: `${name}-1` });
      },
    },
  });
  return {
    world,
    faults,
    writes: () => t.ops.callsTo('set').map(({ name, value }) => `${name}=${value}`),
  };
}
