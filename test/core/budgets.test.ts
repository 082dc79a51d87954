import { expect, test } from 'vitest';
import { startCore } from '../support/core.ts';
import { call } from '../support/scenario.ts';

const spending = { text: 'spent', usage: { input: 900, output: 100 } };

test("a person's and all chat's stop with which and when, usage shows them, and a trigger is not starved", async () => {
  const t = await startCore({
    env: { HOOK: 'a-long-hook-token' },
    recipes: { look: { prompt: 'Look.' } },
    config: {
      budgets: { person_per_day: 1000, chat_per_day: 2000, trigger_per_day: 1000 },
      prices: { 'compatible/fake': { input: 10, output: 50 } },
      webhooks: { alerts: { recipe: 'look', channel: 'slack:CGENERAL', token_env: 'HOOK' } },
    },
  });
  t.model.respond(spending);
  const ask = async (user, wanted) => (await t.mention('hello', { user })).shown(wanted);
  await ask('dev', 'spent');
  await ask('dev', /dev.* daily budget of 1000 tokens\. It resets at .* 00:00 UTC/i);
  await ask('ops', 'spent');
  await ask('sre1', /All chat together .* 2000 tokens/);
  await t.slash('usage');
  await t.toldPrivately('dev', 'You, today (UTC): 1000 of 1000 tokens, $0.0140');
  const alert = (body) =>
    t.opened(async () => {
      await fetch(`${await t.url()}/hooks/alerts`, {
        method: 'POST',
        body,
        headers: { authorization: 'Bearer a-long-hook-token' },
      });
      await t.sweep();
    });
  await (await alert('1')).shown('spent');
  await (await alert('2')).shown('The trigger alerts has used');
});

test("a run's budget counts its subagents, and a person has a rate", async () => {
  const t = await startCore({ config: { budgets: { run: 1000, requests_per_minute: 1 } } });
  t.model.script(call('delegate', { instructions: 'Spend.' }), spending);
  const thread = await t.mention('hello');
  await thread.shown('This run has used its budget of 1000 tokens');
  await thread.click('Retry');
  await t.toldPrivately('dev', 'limit of 1');
  await thread.say('again');
  await thread.shown(/limit of 1 requests a minute.*resets in \d+/);
  expect(t.model.requests).toHaveLength(2);
});
