import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { until } from '../support/process.ts';
import { call } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';

const TWO = { by: ['sre'], count: 2, requester: false, expires: '1h', break_glass: 'slack:UOPS' };
const diffFrom = (replicas) => `--- live\n+++ new\n@@ -1 +1 @@\n-replicas: ${replicas}\n+replicas: 2\n`;
const BROKEN = { ...say('No route to the cluster.'), isError: true };

async function waiting({ plan = () => say(diffFrom(6)), preview = {}, rules = [], ...setup } = {}) {
  const previews = { ops__deploy: { tool: 'ops__plan', ...preview } };
  const t = await startCore({
    ...setup,
    config: { previews, rules: [{ tool: 'ops__deploy', approve: TWO }, ...rules] },
  });
  t.ops.tools.plan = { annotations: { readOnlyHint: true }, run: plan };
  t.model.script(call('ops__deploy', { service: 'api' }), 'over');
  const thread = await t.ask('go');
  const approve = async (...users) => {
    for (const user of users) await thread.click('Approve', user).then(t.idle);
  };
  const nowPlans = (run) => Object.assign(t.ops.tools.plan, { run });
  return { t, thread, approve, nowPlans, card: await thread.card('Deny') };
}

test('the preview stands on the card as a diff, is taken again at the last vote, and is in the audit', async () => {
  let looks = 0;
  const plan = () => say(`${diffFrom(6)}took ${++looks} s`);
  const { t, card, approve } = await waiting({
    plan,
    preview: { args: { name: '{{ args.service }}' }, ignore: '^took' },
  });
  expect(card.shown).toContain('Preview +1 -1 by ops__plan\n--- live');
  expect(card.card.lines).toContainEqual(expect.objectContaining({ language: 'diff' }));
  await approve('sre1', 'sre2');
  expect(t.ops.calls.map(({ name, args }) => [name, args])).toEqual([
    ['plan', { name: 'api' }],
    ['plan', { name: 'api' }],
    ['deploy', { service: 'api' }],
  ]);
  const hashes = (await t.audit()).filter(({ tool }) => tool).map(({ previewHash }) => previewHash);
  expect([...new Set(hashes)]).toEqual([expect.stringMatching(/^[0-9a-f]{64}$/)]);
});

test('a preview that has moved voids the votes, says what moved, and buys no time', async () => {
  const { t, card, approve, nowPlans } = await waiting();
  const stale = { ...card };
  await approve('sre1');
  await t.skip(50 * MINUTE);
  await t.restart();
  nowPlans(() => say(diffFrom(12)));
  await approve('sre2');
  expect(card.shown).toMatch(/-replicas: 12.*was: -replicas: 6\nnow: -replicas: 12.*0 of 2/s);
  await t.fake.click(stale, 'Approve', { user: 'USRE3' });
  await t.toldPrivately('sre3', 'has changed since');
  await t.skip(10 * MINUTE);
  expect(card.shown).toMatch(/^Expired/);
  expect(t.ops.callsTo('deploy')).toEqual([]);
});

test('a vote binds to what is masked too', async () => {
  const plan = (letter) => () => say(`+token: ghp_${letter.repeat(36)}`);
  const { t, card, approve, nowPlans } = await waiting({ plan: plan('a') });
  nowPlans(plan('b'));
  await approve('sre1', 'sre2');
  expect(card.shown).toMatch(/hidden as a secret.*0 of 2/s);
  expect(JSON.stringify(await t.events())).not.toContain('ghp_');
});

test.each([
  ['fails', { plan: () => BROKEN }, 'No route'],
  ['is too long', { plan: () => say('x'.repeat(500_001)) }, 'over the limit of 500000'],
  ['writes', { preview: { tool: 'ops__job' } }, 'not marked read-only'],
  ['is denied', { rules: [{ tool: 'ops__plan', deny: 'No plans.' }] }, 'No plans.'],
  ['needs approval', { rules: [{ tool: 'ops__plan', approve: true }] }, 'A rule wants approval'],
  ['reads an argument that is not there', { preview: { args: { a: '{{ args.nope }}' } } }, 'undefined'],
])('a preview that %s is shown as failed, and approving takes a reason', async (_, setup, cause) => {
  const { t, thread, card } = await waiting(setup);
  expect(card.shown).toMatch(new RegExp(`The preview failed.*${cause}`, 's'));
  expect(card.buttons).not.toContain('Approve');
  for (const user of ['sre1', 'sre2']) {
    await thread.click('Approve without a preview…', user);
    await t.fill({ reason: 'Checked by hand.' }, user).then(t.idle);
  }
  expect(t.ops.calls.map(({ name }) => name).filter((name) => name !== 'plan')).toEqual(['deploy']);
  expect((await t.audit()).find(({ event }) => event === 'call_started').previewHash).toBe('failed');
});

test('a good preview that fails at the last vote keeps the votes for Try again', async () => {
  const { t, thread, card, approve, nowPlans } = await waiting();
  nowPlans(() => BROKEN);
  await approve('sre1', 'sre2');
  expect(card.shown).toMatch(/2 of 2.*could not be taken again: No route/s);
  expect(t.ops.callsTo('deploy')).toEqual([]);
  nowPlans(() => say(diffFrom(6)));
  await thread.click('Try again', 'sre1').then(t.idle);
  expect(t.ops.callsTo('deploy')).toHaveLength(1);
});

test('an edit takes a new preview, also while the last look hangs', async () => {
  const { t, thread, card, approve, nowPlans } = await waiting();
  nowPlans((args, extra) => (args.service === 'web' ? say('+web') : t.ops.tools.watch.run(args, extra)));
  await approve('sre1');
  await thread.click('Approve', 'sre2');
  await until(() => t.ops.held[0]);
  await thread.click('Edit');
  await t.fill({ service: 'web' });
  await until(() => /\+web.*0 of 2/s.test(card.shown) && t.ops.held[0].cancelled);
  expect(t.ops.callsTo('deploy')).toEqual([]);
});

test('a card that expires during the last look does not run', async () => {
  const { t, thread, approve, nowPlans } = await waiting();
  nowPlans(() => t.clock.advance(HOUR) ?? say(diffFrom(6)));
  await approve('sre1', 'sre2');
  await thread.shown(/^Expired/);
  expect(t.ops.callsTo('deploy')).toEqual([]);
});

test('the glass is not held up by a preview that keeps changing', async () => {
  let looks = 0;
  const { t, thread, approve } = await waiting({ plan: () => say(diffFrom(looks++)) });
  await thread.click('Break glass…', 'ops');
  await approve('sre1', 'sre2');
  await t.fill({ reason: 'It is down.' }, 'ops').then(t.idle);
  expect(t.ops.callsTo('deploy')).toHaveLength(1);
  expect((await t.audit()).find(({ event }) => event === 'call_permitted').previewNote).toContain('not taken again');
});

test("a long preview is attached whole, and skein.yaml's is taken though the recipe has its own and lacks its tool", async () => {
  const t = await startCore({
    config: { mode: 'approve', previews: { ops__job: { tool: 'ops__plan' } } },
    recipes: {
      go: {
        extensions: [{ name: 'ops', available_tools: ['job'] }],
        previews: { ops__job: { tool: 'ops__status' } },
        steps: [{ tool: 'ops__job' }],
      },
    },
  });
  t.ops.tools.plan = { annotations: { readOnlyHint: true }, run: () => say(`${'+line\n'.repeat(5000)}+last`) };
  const thread = await t.run('go');
  await t.idle();
  expect((await thread.card('Approve')).shown).toMatch(
    /Preview \+5001 -0 by ops__plan.*…\n(\+line\n)+\+last\n.*waits for their own approval/s,
  );
  expect(`${t.fake.files[0].content}`).toContain('+last');
});

test('"Allow for this thread" is a vote for the preview on its card', async () => {
  const t = await startCore({ config: { previews: { ops__job: { tool: 'ops__status' } } } });
  t.model.script(call('ops__job'));
  const thread = await t.ask('go');
  t.ops.tools.status.run = () => say('It has moved.');
  await thread.click('Allow for this thread').then(t.idle);
  expect((await thread.card('Approve')).shown).toContain('It has moved.');
  expect(t.ops.callsTo('job')).toEqual([]);
});

test.each([
  [{}, /only its standard error.*waits for their own approval/s],
  [{ stderr: 'ignore' }, /^Done/],
])("a vote binds to a command's standard error too, unless its preview ignores that: %j", async (more, shown) => {
  const tools = {
    dry: { description: 'A dry run.', read_only: true, run: ['sh', '-c', 'echo same; cat state/* >&2'] },
    push: { description: 'Pushes.', run: ['true'] },
  };
  const config = {
    extensions: { git: { type: 'custom', tools } },
    previews: { git__push: { tool: 'git__dry', ...more } },
  };
  const t = await startCore({
    config,
    recipes: { go: { steps: [{ tool: 'git__push' }] } },
    files: { 'state/refs': 'a..b' },
    env: { PATH: process.env.PATH },
  });
  const thread = await t.run('go');
  const card = await thread.card('Approve');
  expect(card.shown.includes('a..b')).toBe(!more.stderr);
  t.write('state/refs', 'a..c');
  await thread.click('Approve').then(t.idle);
  expect(card.shown).toMatch(shown);
});

test("a Kubernetes Secret's values are masked on the card, and a vote still binds to them", async () => {
  const manifests = (password) =>
    [
      ...['---', 'apiVersion: v1', 'data:', `  password: ${password}`, '  key: |', '    line-one', 'kind: Secret'],
      ...['metadata:', '  name: db', '---', 'kind: ConfigMap', 'data:', '  level: debug'],
    ].join('\n');
  const { t, card, approve, nowPlans } = await waiting({ plan: () => say(manifests('aHVudGVyMg==')) });
  expect(card.shown).toMatch(/ {2}password: \[secret\]\n {2}key: \|\n {4}\[secret\]\n.*name: db.*level: debug/s);
  nowPlans(() => say(manifests('c3dvcmRmaXNo')));
  await approve('sre1', 'sre2');
  expect([card.shown, t.ops.callsTo('deploy')]).toEqual([expect.stringContaining('hidden as a secret'), []]);
  expect(JSON.stringify([t.fake.drawn, await t.events(), await t.audit()])).not.toMatch(/aHVudGVy|c3dvcmRm|line-one/);
});

test("a Kubernetes Secret's values are masked in a preview that fails too", async () => {
  const plan = () => ({ ...say('kind: Secret\ndata:\n  password: aHVudGVyMg==\nError: no chart'), isError: true });
  const { t, card } = await waiting({ plan });
  await t.idle();
  expect(card.shown).toContain('no chart');
  expect(JSON.stringify([t.fake.drawn, await t.events(), await t.audit()])).not.toContain('aHVudGVy');
});
