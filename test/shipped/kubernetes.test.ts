import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { MINUTE, SECOND } from '../support/clock.ts';
import { startCore } from '../support/core.ts';
import { deployment, NO_KUBERNETES, startKubernetes } from '../support/kubernetes.ts';
import { examplesIn, textOf } from '../support/pages.ts';
import { folderWith, ROOT, skein } from '../support/process.ts';
import { lacks } from '../support/programs.ts';
import { call, toolResults } from '../support/scenario.ts';

const EXAMPLE = join(ROOT, 'examples/kubernetes');
const GROUPS = { sre: ['slack:SSRE'] };

test("the manual quotes the example's runbook", () => {
  expect(textOf('docs/runbooks.md')).toContain(textOf('examples/kubernetes/recipes/rollout.yaml'));
});

describe.skipIf(NO_KUBERNETES)('against a real API server (needs etcd, kube-apiserver and kubectl)', () => {
  let cluster;
  beforeAll(async () => {
    cluster = await startKubernetes();
  });
  afterAll(() => cluster?.stop());

  const replicasIn = async (namespace) =>
    Number(await cluster.kubectl('-n', namespace, 'get', 'deployment/api', '-o=jsonpath={.spec.replicas}'));

  /** The history that the deployment controller would keep. */
  async function leaveRevisions(namespace, versions) {
    const { metadata, spec } = JSON.parse(await cluster.kubectl('-n', namespace, 'get', 'deployment/api', '-o=json'));
    const ownerReferences = [
      { apiVersion: 'apps/v1', kind: 'Deployment', name: 'api', uid: metadata.uid, controller: true },
    ];
    for (const [index, version] of versions.entries()) {
      const annotations = { 'deployment.kubernetes.io/revision': `${index + 1}` };
      const own = { name: `api-${index}`, namespace, labels: spec.selector.matchLabels, annotations, ownerReferences };
      await cluster.apply(
        JSON.stringify({ ...JSON.parse(deployment(namespace, 0, version)), kind: 'ReplicaSet', metadata: own }),
      );
    }
  }

  const example = () => ({
    ...parse(readFileSync(join(EXAMPLE, 'skein.yaml'), 'utf8')),
    recipes: [join(EXAMPLE, 'recipes')],
  });

  async function startIn(namespace, config = example()) {
    await cluster.kubectl('create', 'namespace', namespace);
    await cluster.apply(deployment(namespace, 6));
    const t = await startCore({
      env: cluster.env,
      config: { ...config, groups: GROUPS },
    });
    const approve = async (thread, ...users) => {
      for (const user of users) await thread.click('Approve', user).then(t.idle);
    };
    return { t, approve };
  }

  test('an apply does not run after the deployment was scaled under its card, which comes back with 12 to 2', async () => {
    const { t, approve } = await startIn('shop');
    t.model.script(call('k8s__apply', { manifest: deployment('shop', 2) }), 'Applied.');
    const thread = await t.ask('apply it');
    const card = await thread.card('Approve');
    expect(card.shown).toMatch(/^- +replicas: 6\n\+ +replicas: 2$/m);
    await approve(thread, 'sre1');
    await cluster.kubectl('-n', 'shop', 'scale', 'deployment/api', '--replicas=12');
    await approve(thread, 'sre2');
    expect(await replicasIn('shop')).toBe(12);
    expect(card.shown).toMatch(
      /- +replicas: 12\n\+ +replicas: 2\n.*was: - +replicas: 6\nnow: - +replicas: 12.*0 of 2/s,
    );
    await approve(thread, 'sre1', 'sre2');
    expect(await replicasIn('shop')).toBe(2);
  });

  test('a new object can be applied, though the server makes up other ids at each look', async () => {
    const { t, approve } = await startIn('fresh');
    const pod = { restartPolicy: 'Never', containers: [{ name: 'run', image: 'example/job' }] };
    const manifest = JSON.stringify({
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { name: 'once', namespace: 'fresh' },
      spec: { template: { spec: pod } },
    });
    t.model.script(call('k8s__apply', { manifest }), 'Applied.');
    await approve(await t.ask('apply it'), 'sre1', 'sre2');
    expect(toolResults(t.model.requests[1])).toEqual(['job.batch/once created']);

    const secret = (more) =>
      JSON.stringify({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db', namespace: 'fresh', ...more } });
    await cluster.apply(JSON.stringify({ ...JSON.parse(secret()), stringData: { password: 'not-for-chat' } }));
    t.model.script(call('k8s__apply', { manifest: secret({ labels: { a: 'b' } }) }));
    const { shown } = await (await t.ask('label it')).card('Approve');
    expect([shown.includes('+  labels:'), shown.includes('not-for-chat')]).toEqual([true, false]);
  });

  test('reads run unasked, /scale to zero takes two, and a rollout is undone', async () => {
    const { t, approve } = await startIn('web');
    await leaveRevisions('web', ['1.3.0', '1.4.0']);
    const reads = [
      call('k8s__get', { namespace: 'web', kind: 'deployments' }),
      call('k8s__logs', { namespace: 'web', pod: 'gone' }),
    ];
    t.model.script(...reads, call('k8s__rollout_undo', { namespace: 'web', deployment: 'api' }), 'Undone.');
    const undo = await t.ask('undo it');
    expect((await undo.card('Approve')).shown).toContain('example/api:1.3.0');
    await approve(undo, 'sre1');
    const results = [/api +0\/6/, /pods "gone" not found/, /rolled back/].map((one) => expect.stringMatching(one));
    expect(toolResults(t.model.requests.at(-1))).toEqual(results);

    const scale = await t.run('web api 0', { command: '/scale' });
    expect((await scale.card('Approve')).shown).toMatch(/-replicas: 6\n\+replicas: 0.*0 of 2/s);
    await approve(scale, 'sre1', 'sre2');
    expect(await replicasIn('web')).toBe(0);
  });

  test('the rollout reaches three namespaces on two votes, and goes back when the pods of one never become ready', async () => {
    const { t, approve } = await startIn('eu');
    await cluster.kubectl('create', 'namespace', 'us');
    await cluster.kubectl('create', 'namespace', 'ap');
    const withSidecar = JSON.parse(deployment('us', 6));
    withSidecar.spec.template.spec.containers.unshift({ name: 'proxy', image: 'example/proxy:9' });
    await cluster.apply(JSON.stringify(withSidecar));
    await cluster.apply(deployment('ap', 0));
    const read = async (region) => JSON.parse(await cluster.kubectl('-n', region, 'get', 'deployment/api', '-o=json'));
    const versionsIn = async (region) =>
      (await read(region)).spec.template.spec.containers.map(({ image }) => image.split(':')[1]).join(' ');
    const versions = () => Promise.all(['eu', 'us', 'ap'].map(versionsIn));
    /** As the controller would report it. The server leaves out each count that is zero. */
    async function comesUp(region, { isReady = true } = {}) {
      const { metadata, spec } = await read(region);
      const ready = isReady ? spec.replicas : 0;
      const status = {
        ...{ observedGeneration: metadata.generation, replicas: spec.replicas, updatedReplicas: spec.replicas },
        ...{ readyReplicas: ready, availableReplicas: ready },
      };
      const patch = ['--subresource=status', '--type=merge', `--patch=${JSON.stringify({ status })}`];
      await cluster.kubectl('-n', region, 'patch', 'deployment/api', ...patch);
      await t.skip(10 * SECOND);
    }
    const healthy = await t.run('rollout 1.5.0');
    expect((await healthy.card('Approve')).shown).toMatch(
      /3 calls and 3 undos.*-image: example\/api:1.4.0\n\+image: example\/api:1.5.0/s,
    );
    expect(healthy.text()).not.toContain('example/proxy');
    await approve(healthy, 'sre1', 'sre2');
    expect(await versions()).toEqual(['1.5.0', '9 1.4.0', '1.4.0']);
    for (const region of ['eu', 'us', 'ap']) await comesUp(region);
    await healthy.shown('Checked and passed.');

    const sick = await t.run('rollout 1.6.0');
    await approve(sick, 'sre1', 'sre2');
    await comesUp('eu');
    await comesUp('us', { isReady: false });
    expect(await versions()).toEqual(['1.6.0', '9 1.6.0', '1.5.0']);
    await t.skip(5 * MINUTE);
    await sick.shown(/gave up after 5m.*Undone: deploy \(eu\), deploy \(us\)/s);
    expect(await versions()).toEqual(['1.5.0', '9 1.5.0', '1.5.0']);
  });

  test('the example passes doctor', async () => {
    const env = { ...cluster.env, SKEIN_CONFIG: join(EXAMPLE, 'skein.yaml') };
    expect((await skein(['doctor'], { dir: folderWith().dir, env })).stdout).toContain('No check failed');
  });

  test.skipIf(lacks('kubernetes-mcp-server'))(
    "the manual's starter rules hold on the real kubernetes-mcp-server",
    async () => {
      const { text } = examplesIn('docs/security.md').find(({ text }) => text.includes('kubernetes-mcp-server'));
      const { t, approve } = await startIn(
        'starter',
        parse(text.replaceAll('/etc/skein/kubeconfig', cluster.env.KUBECONFIG)),
      );
      const { dir } = folderWith({ 'skein.yaml': readFileSync(join(t.dir, 'skein.yaml'), 'utf8') });
      const { stdout } = await skein(['doctor'], { dir, env: cluster.env });
      expect(stdout).toContain('No check failed');
      expect(stdout).not.toMatch(/^warn +rule/m);

      const target = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'api', namespace: 'starter' };
      const secrets = call('kubernetes__resources_list', { apiVersion: 'v1', kind: 'Secret' });
      t.model.script(
        secrets,
        call('kubernetes__resources_scale', { ...target, scale: 0 }),
        call('kubernetes__resources_create_or_update', { resource: deployment('starter', 2) }),
      );
      const thread = await t.ask('scale it to zero');
      expect(thread.text()).toContain('Secrets are not read from chat');
      await approve(thread, 'sre1');
      expect(await replicasIn('starter')).toBe(6);
      await approve(thread, 'sre2');
      expect(await replicasIn('starter')).toBe(0);
      expect((await thread.card('Approve')).shown).toMatch(/^\+ +replicas: 2$/m);
      await approve(thread, 'sre1', 'sre2');
      expect(await replicasIn('starter')).toBe(2);
    },
  );
});
