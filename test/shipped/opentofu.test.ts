import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { startCore } from '../support/core.ts';
import { ROOT } from '../support/process.ts';
import { lacks } from '../support/programs.ts';

const EXAMPLE = join(ROOT, 'examples/opentofu');

test.skipIf(lacks('tofu'))(
  'the plan that was approved is applied, and one that another has overtaken comes back',
  { timeout: 120_000 },
  async () => {
    const config = { ...parse(readFileSync(join(EXAMPLE, 'skein.yaml'), 'utf8')), groups: { sre: ['slack:SSRE'] } };
    const t = await startCore({ config, env: { PATH: process.env.PATH } });
    for (const name of ['plan.sh', 'apply.sh', 'infra/main.tf']) cpSync(join(EXAMPLE, name), join(t.dir, name));
    const replicas = () =>
      JSON.parse(readFileSync(join(t.dir, 'infra/terraform.tfstate'), 'utf8')).outputs.replicas.value;
    const ask = (count) => t.run(count, { command: '/apply' }).then((thread) => t.idle().then(() => thread));
    async function approve(thread) {
      for (const user of ['sre1', 'sre2']) await thread.click('Approve', user).then(t.idle);
    }
    const [three, five] = [await ask('3'), await ask('5')];
    expect((await three.card('Approve')).shown).toMatch(/replicas = 3.*Plan: 1 to add/s);
    await approve(three);
    expect(replicas()).toBe(3);
    await approve(five);
    expect(replicas()).toBe(3);
    expect((await five.card('Approve')).shown).toMatch(/replicas = 3 -> 5.*0 of 2/s);
    await approve(five);
    expect(replicas()).toBe(5);
  },
);
