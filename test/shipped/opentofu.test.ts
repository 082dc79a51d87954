import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { startCore } from '../support/core.ts';
import { ROOT, until } from '../support/process.ts';
import { lacks } from '../support/programs.ts';

const EXAMPLE = join(ROOT, 'examples/opentofu');

async function startExample() {
  const config = { ...parse(readFileSync(join(EXAMPLE, 'skein.yaml'), 'utf8')), groups: { sre: ['slack:SSRE'] } };
  const t = await startCore({ config, env: { PATH: process.env.PATH } });
  for (const name of ['plan.sh', 'apply.sh', 'infra/main.tf']) cpSync(join(EXAMPLE, name), join(t.dir, name));
  const state = () => JSON.parse(readFileSync(join(t.dir, 'infra/terraform.tfstate'), 'utf8'));
  const ask = (count) => t.run(count, { command: '/apply' }).then((thread) => t.idle().then(() => thread));
  async function approve(thread) {
    for (const user of ['sre1', 'sre2']) await thread.click('Approve', user).then(t.idle);
  }
  return { t, state, ask, approve };
}

test.skipIf(lacks('tofu'))(
  'the plan that was approved is applied, and one that another has overtaken comes back',
  async () => {
    const { state, ask, approve } = await startExample();
    const replicas = () => state().outputs.replicas.value;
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

test.skipIf(lacks('tofu'))('Stop in the middle of an apply leaves the state saved and unlocked', async () => {
  const { t, state, ask } = await startExample();
  const slow = `resource "terraform_data" "slow" {
    input = terraform_data.service.id
    provisioner "local-exec" { command = "touch begun; sleep 600" }
  }`;
  t.write('infra/slow.tf', slow);
  const thread = await ask('3');
  await thread.click('Approve', 'sre1').then(t.idle);
  await thread.click('Approve', 'sre2');
  await until(() => existsSync(join(t.dir, 'infra/begun')));
  await thread.click('Stop');
  await t.idle();
  expect((await t.events()).findLast(({ type }) => type === 'call_finished')).toMatchObject({
    outcome: 'unknown',
    text: expect.stringContaining('Interrupt received'),
  });
  expect(state().resources.map(({ name }) => name)).toContain('service');
  expect(readdirSync(join(t.dir, 'infra')).filter((name) => name.includes('lock.info'))).toEqual([]);

  // The resource that was cut short is replaced, and such a plan has no true count of lines.
  expect((await (await ask('3')).card('Approve')).shown).toMatch(/Preview by tofu__plan.*-\/\+ resource/s);
});
