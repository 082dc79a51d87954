// Callers behind a load balancer, which sends each of their requests to any replica.
import { expect, test } from 'vitest';
import { CHANNEL, CI_TOKEN, callersOf } from '../support/api.ts';
import { serve, startBot } from '../support/bot.ts';
import { newPostgres, onPostgres } from '../support/postgres.ts';
import { until } from '../support/process.ts';
import { tokenOn } from './callers.ts';

const JOB = { tool: 'ops__job', args: { id: 'one' } };
const keyed = (key) => ({ headers: { 'idempotency-key': key } });

const REACH = { channel: CHANNEL, tools: ['ops__job', 'ops__migrate'] };
const CONFIG = {
  mode: 'auto',
  rules: [{ tool: 'ops__job', approve: { by: 'sre' } }],
  api: {
    callers: { ci: { ...REACH, token_env: 'CI_TOKEN', by: 'sre' } },
    people: { ...REACH, allow: 'slack:UDEV' },
    wait: 0,
  },
};

/** Until `join` is called there is one replica, which so has every thread. Slack then sends all to the newcomer. */
async function startReplica(ownProcess = false) {
  const t = await startBot('Slack over HTTP', {
    config: CONFIG,
    env: { ...(await newPostgres()), CI_TOKEN },
    ownProcess,
  });
  async function join() {
    const { url } = await serve({ ...t.options, ownProcess: false }, [t.chat]);
    return callersOf(() => url);
  }
  async function thread(index) {
    const { root, thread: id } = await until(() => t.chat.roots()[index]);
    return t.threadAt(id, root.channel);
  }
  return { t, first: callersOf(() => t.bot.url), join, thread };
}

const idsOf = async (answers) => [...new Set((await Promise.all(answers)).map(({ id }) => id))];

onPostgres(() => {
  test('copies of a request that reach both replicas at once make one run, for which either answers', async () => {
    const { t, first, join, thread } = await startReplica();
    const both = [first, await join()];
    const agents = await Promise.all(both.map(({ connect }) => connect()));
    const copies = (send, ones) => idsOf([1, 2, 3].flatMap(() => ones.map(send)));
    async function approveOnlyRun(ids, index) {
      expect(ids).toEqual([expect.any(String)]);
      await (await thread(index)).click('Approve', 'sre1');
      const [one, other] = await Promise.all(both.map(({ send }) => send(`/runs/${ids[0]}?wait=45`)));
      expect([one, one.ending, one.text]).toEqual([other, 'finished', 'job started']);
      return ids[0];
    }

    await approveOnlyRun(await copies(({ post }) => post(JOB, keyed('job-7')), both), 0);
    const id = await approveOnlyRun(await copies(({ call }) => call('ops__job', { id: 'two' }), agents), 1);
    await approveOnlyRun(await copies(({ call }) => call('skein__again', { id }), agents), 2);
    expect([t.ops.callsTo('job').map(({ id }) => id), t.chat.roots().length]).toEqual([['one', 'two', 'two'], 3]);
  });

  test.each([
    ['its call returns', ({ held }) => held.finish('migrated'), 'finished', /^migrated$/],
    ['it is stopped', ({ second, id }) => second.send(`/runs/${id}/stop`, { method: 'POST' }), 'stopped', /unknown/],
    ['its replica dies', ({ t }) => t.bot.kill(), 'failed', /^The outcome is unknown/],
  ])(
    'a caller that waits on one replica for the run of another is answered when %s',
    async (how, end, ending, text) => {
      const { t, first, join } = await startReplica(how.includes('dies'));
      const migrate = ({ post }) => post({ tool: 'ops__migrate' }, keyed('migration'));
      const { id } = await migrate(first);
      const held = await until(() => t.ops.held[0]);
      const second = await join();
      // This outlasts `until`, so only a caller that is woken passes.
      const waiting = second.send(`/runs/${id}?wait=45`);
      expect(await second.send(`/runs/${id}?wait=1`)).toMatchObject({ state: 'running' });
      await end({ t, held, second, id });
      let run;
      void waiting.then((answer) => (run = answer));
      expect(await until(() => run)).toMatchObject({ ending, text: expect.stringMatching(text) });
      expect([await migrate(second), t.ops.calls.length]).toMatchObject([{ id, ending }, 1]);
    },
  );

  test('a token that is revoked on one replica stops on both, and so do its runs and its waits', async () => {
    const { t, first, join, thread } = await startReplica();
    const token = await tokenOn(t.chat, 'dev');
    const both = [first, await join()];
    const runs = await Promise.all(both.map(({ post }) => post(JOB, { token })));
    const threads = await Promise.all([thread(0), thread(1)]);
    for (const { card } of threads) await card('Approve');
    const waits = both.map(({ send }, index) => send(`/runs/${runs[1 - index].id}?wait=45`, { token }));
    await t.slash('tokens revoke laptop');
    await t.toldPrivately('dev', 'is revoked');

    const answers = await Promise.all([...waits, ...both.map(({ post }) => post(JOB, { token }))]);
    expect(answers.map(({ status }) => status)).toEqual([401, 401, 401, 401]);
    for (const { connect } of both) await expect(connect(token)).rejects.toThrow('That token is not known');
    for (const { shown } of threads) await shown('has been revoked');
    expect(t.ops.calls).toEqual([]);
  });
});
