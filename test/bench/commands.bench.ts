// Commands that go through all of a set-up's rules or recipes.
import { setTimeout as pause } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { skein } from '../support/process.ts';
import { parameter, prepare, stepsOf } from '../support/scenario.ts';
import { times } from './growth.ts';
import { manyTools, median, report, startRig } from './rig.ts';

/** Nine in ten name one of `tools` tools, and the others a pattern. */
const ruleAt = (index, tools) => ({
  tool: index % 10 === 9 ? `many__tool_${index % 7}*` : `many__tool_${index % tools}`,
  when: { name: `service-${index}`, ...(index % 4 === 0 && { kind: ['job', 'cron*'] }) },
  ...(index % 5 === 0 && { channels: `slack:C${index}` }),
  ...[{ allow: true }, { approve: { by: 'sre', count: 2 } }, { deny: true }][index % 3],
});

test('policy list with 100 and 1,000 rules', async () => {
  const rows = {};
  for (const [count, tools] of [
    [100, 100],
    [1000, 100],
    [1000, 1],
  ]) {
    const rules = times(count, (index) => ruleAt(index, tools));
    const t = await prepare({
      config: { groups: { sre: ['slack:SSRE'] }, rules, extensions: { many: manyTools(100) } },
    });
    const seconds = [];
    for (let run = 0; run < 3; run++) {
      const began = performance.now();
      const { stdout } = await skein(['policy', 'list'], { ...t.options, ownProcess: true });
      seconds.push((performance.now() - began) / 1000);
      expect(stdout).toContain(`service-${count - 1}`);
    }
    rows[`${count} rules, over ${tools} of 100 tools`] = { seconds: median(seconds) };
  }
  report('skein policy list', rows);
  for (const { seconds } of Object.values(rows)) expect(seconds).toBeLessThan(1);
});

test('help with 30 and 300 recipes', async () => {
  const rows = {};
  for (const count of [30, 300]) {
    // One in ten calls another, and so depends on which files there are.
    const recipeAt = (index) =>
      index % 10 === 9
        ? { steps: [{ recipe: 'task-0', values: { service: 'api' } }] }
        : { parameters: [parameter('service')], steps: [{ ...stepsOf('job')[0], args: { n: '{{ service }}' } }] };
    const recipes = Object.fromEntries(times(count, (index) => [`task-${index}`, recipeAt(index)]));
    const { t, cpuPer } = await startRig({ recipes });
    const ms = [];
    async function help() {
      t.fake.ephemerals.length = 0;
      const began = performance.now();
      await t.slash('help');
      while (t.fake.ephemerals.length === 0) await pause(1);
      ms.push(performance.now() - began);
    }
    await cpuPer(10, 1, help);
    const { cpuMs } = await cpuPer(41, 1, help);
    expect(t.fake.ephemerals[0].shown).toContain(`and ${count - 15} more`);
    rows[count] = { ms: median(ms.slice(10)), 'CPU ms': cpuMs };
  }
  report('/skein help', rows);
  expect(rows[300].ms).toBeLessThan(30);
});
