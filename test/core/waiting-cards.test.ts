// What may change in the world while a card waits.

import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { call, stepsOf } from '../support/scenario.ts';
import { ENCRYPTION_KEY, enterCode, linkFor, serveOAuth, signIn } from '../support/servers/oauth.ts';
import { startOps } from '../support/servers/ops.ts';
import { BROKEN, set, startTargets } from '../support/targets.ts';

const TWO = { by: 'sre', count: 2, expires: '1h' };
const rules = (approve = TWO) => ({ rules: [{ tool: 'ops__job', approve }] });

async function waiting(config, ...voters) {
  const t = await startCore({ config, recipes: { go: { steps: stepsOf('job') } } });
  const thread = await t.run('go');
  const card = await thread.card('Approve');
  async function approve(...users) {
    for (const user of users) {
      await thread.click('Approve', user);
      await t.idle();
    }
  }
  await approve(...voters);
  return { t, thread, card, approve };
}

describe('a server that is away', () => {
  test('leaves its card in the list of each person who can have it tried again', async () => {
    const { t, approve } = await waiting(rules());
    await t.ops.stop();
    await approve('sre1', 'sre2');
    for (const user of ['dev', 'sre1', 'sre3', 'ops']) {
      await t.slash('approvals', { user });
      await t.toldPrivately(user, user === 'ops' ? 'No approval waits' : /asked by dev, waiting for Try again/);
    }
  });

  test('costs no vote, and the call goes on once it is back', async () => {
    const { t, thread, card, approve } = await waiting(rules());
    await t.ops.stop();
    await approve('sre1');
    expect(card.shown).toMatch(/^Approval needed.*1 of 2/s);
    await approve('sre2');
    expect(card.shown).toMatch(/^Approved, and not sent yet.*2 of 2.*ops is not connected/s);
    await thread.click('Try again', 'ops');
    await t.toldPrivately('ops', 'Only sre');
    await thread.click('Try again');
    await t.idle();
    await t.restart();
    await t.ops.start();
    await Promise.all(['dev', 'sre1'].map((user) => t.fake.click(card, 'Try again', { user: t.chat.ids[user] })));
    await thread.shown('Finished: go');
    expect(t.ops.calls).toHaveLength(1);
  });

  test('just as the call is sent costs none either', async () => {
    const isolated = ({ ops }) => ({ ...rules(), extensions: { ops: { ...ops.extension, isolate: true } } });
    const { t, thread, approve } = await waiting(isolated, 'sre1');
    // The requester is looked up last, after the server has listed its tools.
    t.fake.before.identify = (name) => name === 'dev' && t.ops.stop();
    await approve('sre2');
    t.fake.before.identify = () => {};
    await t.ops.start();
    await t.skip(MINUTE);
    await thread.click('Try again');
    await thread.shown('Finished: go');
    expect(t.ops.calls).toHaveLength(1);
  });

  test('does not keep the card from expiring', async () => {
    const { t, card, approve } = await waiting(rules(), 'sre1');
    await t.ops.stop();
    await approve('sre2');
    await t.skip(HOUR);
    expect(card.shown).toMatch(/^Expired/);
  });
});

describe('the extension', () => {
  test('is pointed at another server, which voids the votes', async () => {
    const { t, thread, card, approve } = await waiting(rules(), 'sre1');
    const other = await startOps();
    t.configure({ extensions: { ops: other.extension } });
    await t.restart();
    await approve('sre2');
    await thread.shown('now reaches another server');
    expect(card.shown).toContain('0 of 2');
    await approve('sre1', 'sre2');
    expect([t.ops.calls.length, other.calls.length]).toEqual([0, 1]);
  });

  test('gets a new description, timeout and secret, which voids none', async () => {
    const { t, approve } = await waiting(rules(), 'sre1');
    const more = {
      description: 'New.',
      timeout: 9,
      env_keys: ['TOKEN'],
      headers: { Authorization: 'Bearer ${TOKEN}' },
    };
    t.options.env.TOKEN = 'a-new-secret';
    t.configure({ extensions: { ops: { ...t.ops.extension, ...more } } });
    await t.restart();
    await approve('sre2');
    expect(t.ops.calls).toHaveLength(1);
  });

  test('is pointed at another server, which ends "Allow for this thread"', async () => {
    const { t, thread } = await waiting({});
    await thread.click('Allow for this thread');
    await thread.shown('Finished: go');
    const other = await startOps();
    t.configure({ extensions: { ops: other.extension } });
    await t.reload();
    await thread.mention('run go');
    await thread.card('Approve');
    expect(other.calls).toEqual([]);
  });
});

describe('a tool that its server starts to mark read-only', () => {
  test('takes the votes that its card asked for, and is not sent again after a crash', async () => {
    const { t, thread, card, approve } = await waiting({ default_approve: TWO });
    t.ops.tools.job = { ...t.ops.tools.watch };
    await approve('sre1');
    expect(card.shown).toMatch(/^Approval needed.*1 of 2/s);
    await thread.click('Edit', 'dev');
    await t.fill({ json: '{"a": 1}' });
    await t.idle();
    await approve('sre1');
    await thread.click('Approve', 'sre2');
    await until(() => t.ops.held[0]);
    await t.restart();
    await thread.card('It took effect');
    expect(t.ops.calls).toHaveLength(1);
  });

  test('is not sent again after a crash once the mark is gone', async () => {
    const t = await startCore({ config: { mode: 'auto' } });
    t.model.script(call('ops__watch'));
    const thread = await t.mention('watch');
    await until(() => t.ops.held[0]);
    t.ops.tools.watch.annotations = {};
    await t.restart();
    await thread.shown('Outcome unknown');
    expect(t.ops.calls).toHaveLength(1);
  });
});

describe('a person who is deactivated', () => {
  const listed = rules({ by: ['slack:USRE1', 'slack:USRE2', 'slack:USRE3'], count: 2 });

  test('loses their vote', async () => {
    const { t, card, approve } = await waiting(listed, 'sre1');
    t.fake.deactivated.add('sre1');
    await approve('sre2');
    expect(card.shown).toMatch(/^Approval needed.*1 of 2/s);
    await approve('sre3');
    expect(t.ops.calls).toHaveLength(1);
  });

  test('loses their call', async () => {
    const { t, thread, approve } = await waiting(listed, 'sre1');
    t.fake.deactivated.add('dev');
    await approve('sre2');
    await thread.shown(/^Denied: Step "job".*dev, who asked for this, no longer has an active account/);
    expect(t.ops.calls).toEqual([]);
  });

  test('loses a later write that needs no card', async () => {
    const t = await startCore({ config: { mode: 'auto' }, recipes: { go: { steps: stepsOf('watch', 'job') } } });
    const thread = await t.run('go');
    await until(() => t.ops.held[0]);
    t.fake.deactivated.add('dev');
    t.ops.held[0].finish();
    await thread.shown('no longer has an active account');
    expect(t.ops.callsTo('job')).toEqual([]);
  });
});

test('a requester who has lost access loses their call', async () => {
  const { t, thread, approve } = await waiting(rules(), 'sre1');
  t.configure({ access: { allow: 'sre' } });
  await t.reload();
  await approve('sre2');
  await thread.shown('no longer has access');
  expect(t.ops.calls).toEqual([]);
});

test('a requester who cannot be looked up holds the call back, and the votes stay', async () => {
  const { t, thread } = await waiting(rules(), 'sre1');
  t.fake.before.identify = (name) => name === 'dev' && Promise.reject(new Error('Slack is down.'));
  await thread.click('Approve', 'sre2');
  await t.passUntil(() => thread.text().includes('Slack is down.'));
  expect(t.ops.calls).toEqual([]);
  t.fake.before.identify = () => {};
  await thread.click('Try again', 'sre1');
  await thread.shown('Finished: go');
});

describe("a call on a person's own account", () => {
  async function signedIn(rules) {
    const server = await serveOAuth();
    const crm = { ...server.extension, name: 'crm', oauth: 'per_person' };
    const t = await startCore({
      env: { SKEIN_ENCRYPTION_KEY: ENCRYPTION_KEY },
      config: { extensions: { crm }, rules },
    });
    t.options.env.SKEIN_PUBLIC_URL = await t.url();
    await t.restart();
    async function signInAs(account) {
      await t.idle();
      await enterCode(t, thread, (await signIn(await linkFor(t), account)).code);
      await t.idle();
    }
    t.model.script(call('crm__whoami', { id: 1 }));
    const thread = await t.mention('go');
    await signInAs('first');
    expect((await thread.card('Approve')).shown).toContain("Runs on dev's own account");
    return { t, thread, server, signInAs };
  }

  test.each([
    ['that its editor may approve', { tool: 'crm__*', approve: { by: 'sre' } }],
    ['that no rule then asks for', { tool: 'crm__*', when: { id: 1 }, approve: { by: 'sre' } }],
  ])('waits for its owner after an edit %s', async (_what, rule) => {
    const { t, thread, server } = await signedIn([rule]);
    await thread.click('Edit', 'sre1');
    await t.fill({ json: '{"id": 2}' }, 'sre1');
    await t.idle();
    await thread.click('Approve', 'sre1');
    await t.idle();
    expect(server.calls).toEqual([]);
    await thread.click('Approve', 'dev');
    await thread.shown(/^ok/);
    expect(server.calls).toEqual(['first']);
  });

  test('asks again after a new sign-in', async () => {
    const { t, thread, server, signInAs } = await signedIn([{ tool: 'crm__*', approve: { by: 'sre' } }]);
    await t.slash('disconnect');
    await t.toldPrivately('dev', 'is forgotten');
    await thread.click('Approve', 'sre1');
    await signInAs('second');
    await thread.shown('now runs on a new sign-in');
    expect(server.calls).toEqual([]);
    await thread.click('Approve', 'sre1');
    await thread.shown(/^ok/);
    expect(server.calls).toEqual(['second']);
  });
});

test('a card that cannot be approved without its preview is listed as waiting for Try again', async () => {
  const previews = { ops__set: { tool: 'ops__diff', required: true } };
  const { t } = await startTargets({ steps: [{ wait: '1m' }, set('a', '1')] }, { mode: 'approve', previews });
  t.ops.tools.diff.run = () => BROKEN;
  await t.skip(60_000);
  await t.slash('approvals');
  await t.toldPrivately('dev', /ops__set name: "a".*waiting for Try again/);
});
