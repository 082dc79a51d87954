// Freezes, reloads and trials, where they cross a process and each platform's wire.
import { describe, expect, test } from 'vitest';
import { startBot, startProcess } from '../support/bot.ts';
import { DRIVERS, SLACK } from '../support/drivers.ts';
import { jsonLines, until } from '../support/process.ts';
import { stepsOf } from '../support/scenario.ts';

const recipes = { go: { steps: stepsOf('job') }, slow: { steps: stepsOf('migrate') } };
const count = (t, text) => t.bot.logs().filter(({ msg }) => msg.includes(text)).length;

async function hangUp(t, text = 'reloaded') {
  const before = count(t, text);
  t.bot.child.kill('SIGHUP');
  await until(() => count(t, text) > before);
}

describe.each(Object.keys(DRIVERS))('%s', (platform) => {
  const channelOf = (chat) => `${chat.platform}:${chat.channels.general}`;

  test('a freeze is announced and lifted, a trial runs in private, and the auditor gets a link', async () => {
    const config = ({ chat }) => ({
      mode: 'auto',
      admins: 'sre',
      access: { allow: ['sre', `${chat.platform}:${chat.ids.dev}`] },
      freezes: { incident: { by: 'sre' } },
      rules: [{ tool: 'ops__job', during: 'incident', deny: true }],
      schedules: { yearly: { recipe: 'go', cron: '0 0 1 7 *', channel: channelOf(chat) } },
    });
    const t = await startBot(platform, { recipes, config });
    const announced = await t.opened(() => t.slash('freeze incident 4h db down', { user: 'sre1' }));
    expect(announced.root.shown).toContain('The freeze incident is on');
    await (await t.run('go')).shown('The freeze incident is on.');
    await t.opened(() => t.slash('unfreeze incident', { user: 'sre1' }));
    const thread = await t.run('go');
    await thread.shown('Finished');
    const [{ link }] = jsonLines((await t.cli('audit', '--changes', '--json')).stdout);
    expect(link).toMatch(new RegExp(`^https?://.*${thread.id.replace('.', '')}$`));

    await t.slash('schedules trial yearly', { user: 'sre1' });
    await t.toldPrivately('sre1', 'Started a trial');
    await until(() => t.ops.callsTo('job').length === 2);
    expect(t.chat.roots().filter(({ root }) => root.channel === t.chat.channels.general)).toHaveLength(4);
  });
});

test('SIGHUP swaps rules and webhooks, a bad file changes nothing, and a drain still stores posts', async () => {
  const t = await startProcess(SLACK, { recipes, env: { HOOK: 'a-long-hook-token' } });
  const post = () =>
    fetch(`${t.bot.url}/hooks/new`, {
      method: 'POST',
      headers: { authorization: 'Bearer a-long-hook-token' },
      body: '{}',
    });
  const metric = async () =>
    (await (await fetch(`${t.bot.url}/metrics`)).text()).match(/^skein_config_last_reload_successful (\d)/m)[1];
  const webhooks = { new: { recipe: 'go', channel: `slack:${t.chat.channels.general}`, token_env: 'HOOK' } };
  t.configure({ mode: 'atuo', webhooks });
  await hangUp(t, 'was not reloaded');
  expect([(await post()).status, await metric()]).toEqual([404, '0']);
  t.configure({ mode: 'auto', webhooks });
  await hangUp(t);
  expect(await metric()).toBe('1');
  const loads = jsonLines((await t.cli('audit', '--json')).stdout).map(({ reason }) => reason);
  expect(loads).toEqual([
    'the first load on record',
    expect.stringMatching(/changed mode from "smart_approve" to "auto"; added webhooks.new/),
  ]);

  await t.run('slow');
  const running = await until(() => t.ops.held[0]);
  const exited = t.bot.kill('SIGTERM');
  await until(() => count(t, 'stopping'));
  expect((await post()).status).toBe(202);
  running.finish();
  expect(await exited).toMatchObject({ code: 0 });
  await t.restart();
  await until(() => t.ops.callsTo('job').length === 1);
});
