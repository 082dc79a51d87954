import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { deployment, NO_KUBERNETES, startKubernetes } from '../support/kubernetes.ts';
import { apiComesUp, createHosts, exampleWith } from '../support/runbooks-example.ts';

const cardsIn = (thread) => thread.texts().filter((text) => /Approved|Approval needed/.test(text));

describe.skipIf(NO_KUBERNETES)('against a real API server (needs etcd, kube-apiserver and kubectl)', () => {
  let cluster;
  beforeAll(async () => {
    cluster = await startKubernetes();
    await cluster.kubectl('create', 'namespace', 'shop');
    await cluster.kubectl('-n', 'shop', 'create', 'serviceaccount', 'default');
  });
  afterAll(() => cluster?.stop());

  test('30 hosts restart five at a time on one card, and the ending names the two that failed', async () => {
    const names = Array.from({ length: 31 }, (_, index) => `web-${`${index + 1}`.padStart(2, '0')}`);
    const hosts = await createHosts(cluster, [...names, 'db-01'], { unreachable: ['web-19'] });
    await cluster.kubectl('cordon', 'web-31');
    // A drain refuses to evict a pod that nothing would replace.
    await cluster.kubectl(
      '-n',
      'shop',
      'run',
      'by-hand',
      '--image=example/job',
      '--overrides={"spec":{"nodeName":"web-07"}}',
    );
    const t = await startCore(exampleWith(hosts.env));
    const thread = await t.run('restart-hosts web');
    await thread.click('Approve', 'sre1');
    await t.idle();
    const downAtOnce = [];
    for (let down = await hosts.comeBack(); down > 0; down = await hosts.comeBack()) {
      downAtOnce.push(down);
      await t.skip(10 * SECOND);
    }

    expect(downAtOnce).toEqual([5, 5, 5, 5, 5, 3]);
    expect(hosts.rebooted().sort()).toEqual(names.filter((name) => !/07|19|31/.test(name)));
    expect([(await t.ending()).ending, cardsIn(thread).length]).toEqual(['finished', 1]);
    expect(thread.texts().at(-1)).toMatch(/web-07.*declare no controller.*web-19.*Connection refused/s);
    expect(thread.text()).toContain(
      '✗ web-19 · Reboot · failed: ssh: connect to host web-19 port 22: Connection refused · Exit',
    );
    const cordoned = await cluster.kubectl('get', 'nodes', '--field-selector=spec.unschedulable=true', '-o=name');
    expect(cordoned).toBe('node/web-31\n');
  });

  describe('night-rollout', () => {
    const version = async () =>
      (await cluster.kubectl('-n', 'shop', 'get', 'deployment/api', '-o=jsonpath={..image}')).split(':')[1];

    /** Asks at the next noon, for the time that is `hours` later. */
    async function askAtNoon(hours) {
      await cluster.apply(deployment('shop', 3));
      const t = await startCore(exampleWith(cluster.env));
      await t.skip(36 * HOUR - (t.clock.now() % (24 * HOUR)));
      const thread = await t.run(`night-rollout 1.5.0 ${new Date(t.clock.now() + hours * HOUR).toISOString()}`);
      await t.idle();
      return { t, thread };
    }

    async function approveForTwo() {
      const { t, thread } = await askAtNoon(14);
      expect((await thread.card('Approve')).shown).toMatch(/02:00.*-image: \S+:1.4.0\n\+image: \S+:1.5.0/s);
      await thread.click('Approve', 'sre1');
      await t.skip(6 * HOUR);
      await t.restart();
      await t.skip(8 * HOUR - SECOND);
      expect(await version()).toBe('1.4.0');
      return { t, thread };
    }

    test('is approved at noon, within the freeze, and runs at 02:00 after a restart', async () => {
      const { t, thread } = await approveForTwo();
      await t.skip(SECOND);
      expect(await version()).toBe('1.5.0');
      await apiComesUp(cluster);
      await t.skip(10 * SECOND);
      expect([(await t.ending()).ending, cardsIn(thread).length]).toEqual(['passed', 1]);
    });

    test('goes back unasked when the version does not come up', async () => {
      const { t, thread } = await approveForTwo();
      await t.skip(SECOND);
      expect(await version()).toBe('1.5.0');
      await t.skip(10 * MINUTE);
      expect([(await t.ending()).ending, cardsIn(thread).length, await version()]).toEqual([
        'check_failed',
        1,
        '1.4.0',
      ]);
      expect(thread.texts().at(-1)).toMatch(/gave up after 10m\. Waiting for deployment/);
    });

    test('leaves alone a fix that was made in the evening', async () => {
      const { t, thread } = await approveForTwo();
      await cluster.apply(deployment('shop', 3, '1.4.1'));
      await t.skip(SECOND);
      expect((await thread.card('Approve')).shown).toContain('-image: example/api:1.4.1');
      await t.skip(HOUR + SECOND);
      expect([(await t.ending()).ending, await version()]).toEqual(['failed', '1.4.1']);
    });

    test('is denied for the afternoon, before anyone is asked', async () => {
      const { t, thread } = await askAtNoon(3);
      expect([(await t.ending()).ending, cardsIn(thread), await version()]).toEqual(['denied', [], '1.4.0']);
      expect(thread.text()).toContain('The API changes only at night.');
    });
  });
});
