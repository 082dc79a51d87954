import { expect, test } from 'vitest';
import { startBot } from '../support/bot.ts';
import { SLACK } from '../support/drivers.ts';
import { prepare } from '../support/scenario.ts';

const SCOPE = 'users:read.email';
const echo = (who) => ({ tool: 'ops__echo', args: { who } });
const SETUP = {
  recipes: { grant: { steps: [echo('{{ requester.email }}')] } },
  config: { mode: 'auto' },
  model: false,
};

test('on Slack it takes the scope, which doctor misses, and a confirmed address', async () => {
  const t = await startBot(SLACK, SETUP);
  await t.slash('grant', { user: 'sre1' });
  await t.toldPrivately('sre1', `the Slack app lacks the scope ${SCOPE}`);
  expect((await t.cli('doctor')).stdout).toContain(`the app lacks ${SCOPE}`);

  t.fake.scopes.push(SCOPE);
  t.fake.users.get('UOPS').is_email_confirmed = false;
  await t.slash('grant', { user: 'ops' });
  await t.toldPrivately('ops', 'no confirmed address');
  await (await t.run('grant')).shown('Finished');
  expect(t.ops.callsTo('echo')).toEqual([{ who: 'dev@example.com' }]);
});

test('Discord and the terminal say that they have none', async () => {
  const t = await startBot('Discord', SETUP);
  await t.slash('grant');
  await t.toldPrivately('dev', 'only Slack tells');
  expect((await t.cli('run', 'grant')).stderr).toContain('grant reads requester.email, which is not known: a terminal');
  expect(t.ops.calls).toEqual([]);
});

test('the manifest has the scope only where a recipe reads the address', async () => {
  const scopesFor = async (setup) =>
    JSON.parse((await (await prepare(setup)).cli('manifest')).stdout).oauth_config.scopes.bot;
  expect(await scopesFor(SETUP)).toContain(SCOPE);
  expect(await scopesFor({ recipes: { grant: { steps: [echo('{{ requester.name }}')] } } })).not.toContain(SCOPE);
});

test('doctor reports a schedule whose recipe needs it', async () => {
  const schedules = { nightly: { recipe: 'grant', cron: '0 0 * * *', channel: 'slack:CGENERAL' } };
  const t = await prepare({ ...SETUP, config: { schedules } });
  expect((await t.cli('doctor')).stdout).toMatch(/FAIL +schedule nightly: grant reads requester.email/);
});

test('a case gives it, whoever and wherever it names', async () => {
  const t = await prepare(SETUP);
  const one = { name: 'grant', recipe: 'grant', expect: { calls: [echo('a@example.com')] } };
  const settings = [{}, { user: 'slack:UDEV' }, { channel: 'slack:CPROD' }];
  t.write('given.yaml', JSON.stringify(settings.map((setting) => ({ ...one, ...setting, email: 'a@example.com' }))));
  expect((await t.cli('test', 'given.yaml')).stdout).toContain('3 of 3 cases pass.');
  t.write('bare.yaml', JSON.stringify([one]));
  expect((await t.cli('test', 'bare.yaml')).stderr).toContain('the case gives none');
});
