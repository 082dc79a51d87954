import { execFile } from 'node:child_process';
import { appendFileSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { CALLBACK_PATH, START_PATH } from '../../src/extensions/oauth/paths.ts';
import { DRIVERS, SLACK } from '../support/drivers.ts';
import { IMAGE_PROGRAMS, kubeletIn } from '../support/kubelet.ts';
import { deployment, NO_KUBERNETES, startKubernetes } from '../support/kubernetes.ts';
import { examplesIn, textOf } from '../support/pages.ts';
import { peopleOn } from '../support/people.ts';
import { newPostgres, onPostgres, query } from '../support/postgres.ts';
import { NO_POSTGRES_SERVER, startPostgresServer } from '../support/postgres-server.ts';
import { folderWith, ROOT, skein, until } from '../support/process.ts';
import { lacks } from '../support/programs.ts';

const CHART = join(ROOT, 'charts/skein');
const EXAMPLE = join(ROOT, 'examples/kubernetes');
const run = promisify(execFile);

/** Runs Helm as the guide does, with the files at `paths` in `dir`. */
async function helm(args, { dir, paths, values = [], release = 'skein', env = { PATH: process.env.PATH, HOME: dir } }) {
  const { stdout: files } = await run(process.execPath, [join(CHART, 'files.mjs'), ...paths], { cwd: dir });
  const given = folderWith({ ...[{ image: 'example/skein:1' }, ...values] });
  const flags = [0, ...values].map((_, index) => `--values=${join(given.dir, `${index}`)}`);
  const running = run('helm', [...args, release, CHART, '--values=-', ...flags], { env });
  running.child.stdin.end(files);
  return (await running).stdout;
}

describe.skipIf(lacks('helm'))('what the chart renders (needs helm)', () => {
  async function render(files, values = {}, release = undefined) {
    const { dir } = folderWith(files);
    const text = await helm(['template'], { dir, paths: Object.keys(files), values: [values], release });
    return Object.fromEntries(parseAllDocuments(text).map((one) => [one.get('kind'), one.toJS()]));
  }
  const EMPTY = { 'skein.yaml': '' };
  const POSTGRES = { postgres: { secret: 'database' } };

  test.each([
    [165, EMPTY, {}],
    [170, EMPTY, POSTGRES],
    [900, EMPTY, { terminationGracePeriodSeconds: 900 }],
    [740, { 'skein.yaml': 'limits: { shutdown_grace: 10m }\n# stop_grace: 1d' }, {}],
    [5445, { ...EMPTY, 'a/b.yml': 'stop_grace: &long "1.5 H"', 'c.json': '{"stop_grace": "3m"}' }, {}],
    [400, { 'skein.yaml': 'stop_grace: *long' }, { terminationGracePeriodSeconds: 400 }],
  ])('the grace is %i s for %j and %j', async (seconds, files, values) => {
    const { StatefulSet, Deployment } = await render(files, values);
    expect((StatefulSet ?? Deployment).spec.template.spec.terminationGracePeriodSeconds).toBe(seconds);
  });

  test.each([
    ['SQLite serves one pod', EMPTY, { replicas: 2 }],
    ['must be at least 165', EMPTY, { terminationGracePeriodSeconds: 30 }],
    ['skein.yaml has a stop_grace that the chart cannot read', { 'skein.yaml': 'stop_grace: *long' }, {}],
    ["missing property 'skein.yaml'", { 'other.yaml': '' }, {}],
    ["'.env'", { ...EMPTY, '.env': 'A=b' }, {}],
    ["'../up.yaml'", EMPTY, { files: { '../up.yaml': '' } }],
    ["'SKEIN_DATA_DIR'", EMPTY, { env: { SKEIN_DATA_DIR: '/tmp' } }],
    ["'replica' not allowed", EMPTY, { replica: 2 }],
    ['/image', EMPTY, { image: '' }],
    ['/volume/size', EMPTY, { volume: { size: '10' } }],
    ['/volume/size', EMPTY, { volume: { size: '10GB' } }],
    ['/postgres/secret', EMPTY, { postgres: { secret: 'postgres://skein@database/skein' } }],
    ["'TOKEN_FILE'", EMPTY, { secretFiles: { TOKEN_FILE: { secret: 'tokens' } } }],
    ['/rules/0/verbs', EMPTY, { serviceAccount: { roles: [{ namespaces: ['eu'], rules: [{ verbs: 'get' }] }] } }],
    ['tool is not UTF-8 text', { ...EMPTY, tool: Buffer.from([0xff]) }, {}],
  ])('it refuses, with: %s', async (message, files, values) => {
    await expect(render(files, values)).rejects.toMatchObject({ stderr: expect.stringContaining(message) });
  });

  const OPTIONAL = Object.entries(parse(textOf('charts/skein/values.yaml'))).flatMap(([key, value]) =>
    typeof value === 'object' && key !== 'files' ? key : [],
  );
  test.each(OPTIONAL)('%s may be left with nothing under it', async (key) => {
    const expected = await render(EMPTY);
    if (key === 'resources') expected.StatefulSet.spec.template.spec.containers[0].resources = {};
    expect(await render(EMPTY, { [key]: null })).toEqual(expected);
  });

  test('each name that Helm allows a release gives its own, which a Service and a StatefulSet can have', async () => {
    const long = 'a'.repeat(52);
    const releases = ['skein', 'ops', '1skein', 'skein.prod', 'skein-prod', long, `${long}a`, `${long}b`];
    const names = [];
    for (const release of releases) names.push((await render(EMPTY, {}, release)).Service.metadata.name);
    expect(names.slice(0, 2)).toEqual(['skein', 'ops-skein']);
    expect(new Set(names.filter((name) => /^[a-z][a-z0-9-]{0,50}[a-z0-9]$/.test(name))).size).toBe(releases.length);
  });

  test("replicas can have the database's URL from a file of another's making, and no Secret", async () => {
    const all = await render(EMPTY, { replicas: 2, secret: '', env: { DATABASE_URL_FILE: '/vault/secrets/url' } });
    expect(Object.keys(all).sort().join()).toBe('ConfigMap,Deployment,PodDisruptionBudget,Service,ServiceAccount');
    const [container] = all.Deployment.spec.template.spec.containers;
    expect(container).not.toHaveProperty('envFrom');
    expect(container.env).toContainEqual({ name: 'DATABASE_URL_FILE', value: '/vault/secrets/url' });
  });

  test('the ingress passes the public paths and no others', async () => {
    expect(await render(EMPTY)).not.toHaveProperty('Ingress');
    const { Ingress } = await render(EMPTY, { ingress: { host: 'skein.example.com' } });
    const { paths } = Ingress.spec.rules[0].http;
    const passes = (url) =>
      paths.some(({ path, pathType }) =>
        pathType === 'Exact' ? url === path : `${url}/`.startsWith(path.replace(/\/?$/, '/')),
      );
    const open = ['/slack/events', '/hooks/alerts', '/api/v1/runs', '/mcp', '/mcp/', START_PATH, CALLBACK_PATH];
    expect([...open, '/', '/metrics', '/healthz', '/readyz'].filter(passes)).toEqual(open);
  });
});

describe.skipIf(NO_KUBERNETES || lacks('helm', 'kube-controller-manager', ...IMAGE_PROGRAMS))(
  'the chart on a real API server (needs helm, Kubernetes, bubblewrap and tini)',
  () => {
    let cluster;
    beforeAll(async () => {
      cluster = await startKubernetes();
      cluster.startControllers('statefulset', 'deployment', 'replicaset', 'root-ca-cert-publisher');
      for (const region of ['eu', 'us', 'ap', 'elsewhere']) await cluster.kubectl('create', 'namespace', region);
    });
    afterAll(() => cluster?.stop());

    /** The guide's first steps: a restricted namespace, and a Secret from the .env that `init` wrote. */
    async function prepare(namespace, files, variables = {}) {
      const chat = await DRIVERS[SLACK]();
      onTestFinished(chat.fake.close);
      const { dir, write } = folderWith(files);
      await skein(['init', '--platform', 'none', '--yes'], { dir });
      for (const [name, value] of Object.entries({ ...chat.fake.env, ...variables }))
        appendFileSync(join(dir, '.env'), `${name}='${value}'\n`);
      const kubelet = kubeletIn(cluster, namespace);
      await cluster.kubectl('create', 'namespace', namespace);
      await cluster.kubectl('label', 'namespace', namespace, 'pod-security.kubernetes.io/enforce=restricted');
      await kubelet.kubectl('create', 'secret', 'generic', 'skein', `--from-env-file=${dir}/.env`);

      const seen = new Set();
      let latest;
      const nextPod = () =>
        until(async () => {
          const pod = (await kubelet.pods()).find(({ metadata }) => !seen.has(metadata.uid));
          return pod && seen.add(pod.metadata.uid) && pod;
        });
      return {
        ...{ ...peopleOn(chat, () => latest.log()), ...kubelet, fake: chat.fake, dir, write, nextPod },
        install: (paths, ...values) =>
          helm(['upgrade', '--install', `--namespace=${namespace}`], { dir, paths, values, env: cluster.env }),
        async start(pod) {
          latest = await kubelet.runPod(pod);
          await chat.attach(latest.url);
          await until(async () => (await fetch(latest.url + pod.spec.containers[0].readinessProbe.httpGet.path)).ok);
          await kubelet.markReady(pod);
          return latest;
        },
      };
    }

    const [, SCRIPT, SETTINGS] = /```sh\n(#!.*?)```.*```yaml\n(.*?)```/s.exec(textOf('docs/start.md'));
    const FIRST_PAGE = { 'limit.sh': SCRIPT, 'skein.yaml': SETTINGS.replace('U0456', 'USRE1') };

    test("one pod runs the first page's script, and a card that waits outlives a roll with no overlap", async () => {
      const odd = '\ufeff{{ .Values }} <no value> \u0085\u2028\x7f é 🧶 1.30\r\n---\n\ttab  \n\n';
      const t = await prepare('single', { ...FIRST_PAGE, 'a/b c.txt': odd, 'a/b_c.txt': 'other', 'a/.env': 'A=b' });
      const paths = ['skein.yaml', 'recipes', 'limit.sh', 'a'];
      await t.install(paths);
      const pod = await t.nextPod();
      const [{ startupProbe, livenessProbe, ports }] = pod.spec.containers;
      const asRoot = { spec: { serviceAccountName: 'skein' } };
      await expect(t.kubectl('run', 'root', '--image=a', `--overrides=${JSON.stringify(asRoot)}`)).rejects.toThrow(
        'violates PodSecurity "restricted',
      );

      const first = await t.start(pod);
      expect(first.variables).toMatchObject({ HOST: '0.0.0.0', PORT: `${ports[0].containerPort}` });
      for (const { httpGet } of [startupProbe, livenessProbe])
        expect([httpGet.port, (await fetch(first.url + httpGet.path)).status]).toEqual([ports[0].name, 200]);
      expect(Buffer.from(await first.exec('base64', 'a/b c.txt'), 'base64').toString()).toBe(odd);
      expect(await first.exec('ls', '-A', 'a/')).toBe('b c.txt\nb_c.txt\n');
      expect(await first.exec('sh', '-c', 'touch new || echo read-only')).toBe('read-only\n');
      const doctor = await first.exec('skein', 'doctor');
      expect(doctor).toMatch(/^warn .*bubblewrap does not work here/m);
      expect(doctor).toContain('No check failed');
      const thread = await t.run('250', { command: '/limit' });
      expect((await thread.card('Approve')).shown).toContain('-100\n+250');

      await t.install(paths);
      expect((await t.get('statefulset', 'skein')).metadata.generation).toBe(1);

      t.write('skein.yaml', `${FIRST_PAGE['skein.yaml']}include: [teams/*.yaml]\n`);
      t.write('teams/web.yaml', { commands: { plan: 'api__plan' } });
      await t.install([...paths, 'teams']);
      await until(async () => (await t.pods())[0].metadata.deletionTimestamp);
      await until(async () => (await t.get('statefulset', 'skein')).status.observedGeneration === 2);
      expect((await t.pods()).map(({ metadata }) => metadata.uid)).toEqual([pod.metadata.uid]);
      expect(await first.stop()).toBe(0);

      const second = await t.start(await t.nextPod());
      await thread.click('Approve', 'sre1');
      await thread.shown('The limit is 250.');
      await (await t.run('7', { command: '/plan' })).shown('-250\n+7');
      expect(await second.exec('skein', 'audit', '--changes')).toContain('api__limit  ok');

      await run('helm', ['uninstall', '--namespace=single', 'skein'], { env: cluster.env });
      expect((await t.get('persistentvolumeclaim', 'skein')).metadata).not.toHaveProperty('deletionTimestamp');
    });

    test('a pod that never became ready is replaced when its files are mended', async () => {
      const t = await prepare('mended', { 'skein.yaml': 'mode: wrong' });
      await t.install(['skein.yaml']);
      await t.nextPod();
      t.write('skein.yaml', 'mode: approve');
      await t.install(['skein.yaml']);
      expect(await (await t.start(await t.nextPod())).exec('cat', 'skein.yaml')).toBe('mode: approve');
    });

    test('a variable in secretFiles overrides the one in the Secret, and changes with no restart', async () => {
      const show = { description: 'Shows it.', read_only: true, run: ['sh', '-c', 'echo "has ${#OPS_TOKEN} letters"'] };
      const ops = { type: 'custom', env_keys: ['OPS_TOKEN'], tools: { show } };
      const settings = { extensions: { ops }, commands: { show: 'ops__show' } };
      const t = await prepare('rotated', { 'skein.yaml': settings }, { OPS_TOKEN: 'x'.repeat(10) });
      await t.kubectl('create', 'secret', 'generic', 'ops', `--from-literal=token=${'y'.repeat(20)}`);
      await t.install(['skein.yaml'], { secretFiles: { OPS_TOKEN: { secret: 'ops', key: 'token' } } });
      await t.start(await t.nextPod());
      await (await t.run('', { command: '/show' })).shown('has 20 letters');
      await t.kubectl('patch', 'secret', 'ops', `--patch={"stringData":{"token":"${'z'.repeat(30)}"}}`);
      await t.syncSecrets();
      await (await t.run('', { command: '/show' })).shown('has 30 letters');
    });

    test('replicas keep their files while a change does not start, and no longer than they need them', async () => {
      const t = await prepare('stuck', {});
      async function stored() {
        const { items } = await t.get('configmaps', '--selector=app.kubernetes.io/name=skein');
        return new Set(items.map(({ metadata }) => metadata.name));
      }
      async function install(mode, replicas) {
        t.write('skein.yaml', { mode });
        await t.install(['skein.yaml'], { replicas, postgres: { secret: 'database' } });
      }
      await install('approve', 1);
      const serving = await t.nextPod();
      await t.markReady(serving);
      await until(async () => (await t.get('deployment', 'skein')).status.readyReplicas);
      for (const mode of ['wrong', 'worse']) {
        await install(mode, 1);
        const pods = [serving, await t.nextPod()];
        expect(await stored()).toEqual(new Set(pods.map(({ spec }) => spec.volumes[0].configMap.name)));
      }

      await install('auto', 0);
      await until(async () => (await t.pods()).length === 0);
      await install('auto', 0);
      expect((await stored()).size).toBe(1);
    });

    test("the example makes an approved change through the pod's service account, and only where its role allows", async () => {
      const settings = textOf('examples/kubernetes/skein.yaml').replace('S0456', 'SSRE');
      const t = await prepare('gate', { 'skein.yaml': settings });
      cpSync(join(EXAMPLE, 'recipes'), join(t.dir, 'recipes'), { recursive: true });
      for (const namespace of ['eu', 'elsewhere']) await cluster.apply(deployment(namespace, 6));
      const replicasIn = (namespace) =>
        cluster.kubectl('-n', namespace, 'get', 'deployment/api', '-o=jsonpath={.spec.replicas}');
      await t.install(['skein.yaml', 'recipes'], textOf('examples/kubernetes/values.yaml'));
      const pod = await t.start(await t.nextPod());

      const allowed = await t.run('eu api 3', { command: '/scale' });
      expect((await allowed.card('Approve')).shown).toContain('-replicas: 6\n+replicas: 3');
      expect(await replicasIn('eu')).toBe('6');
      await allowed.click('Approve', 'sre1');
      await allowed.shown('deployment.apps/api scaled');
      expect(await replicasIn('eu')).toBe('3');

      const refused = await t.run('elsewhere api 3', { command: '/scale' });
      await refused.shown(/User "system:serviceaccount:gate:skein" cannot get/);
      expect(await replicasIn('elsewhere')).toBe('6');
      expect(await pod.exec('kubectl', 'auth', 'can-i', 'get', 'secrets', '--namespace=eu')).toBe('no\n');

      // The role also covers the example's other calls.
      const others = `set -e; kubectl get -n eu deployments,replicasets,pods,services,events >/dev/null
        kubectl set image -n eu deployment/api api=example/api:2; kubectl rollout status -n eu deployment/api --watch=false >/dev/null
        echo "$1" | kubectl diff -f - | grep -c 'replicas: 2'; echo "$1" | kubectl apply -f -`;
      expect(await pod.exec('sh', '-c', others, 'sh', deployment('eu', 2))).toMatch(
        /image updated\n[1-9]\n.*configured/,
      );
    });

    test.skipIf(NO_POSTGRES_SERVER)("a replica takes the database's new password with no restart", async () => {
      const server = await startPostgresServer();
      onTestFinished(server.remove);
      const admin = (text) => query(server.url('postgres'), text);
      await admin("create user app password 'old-password'");
      await admin('create database skein owner app');
      const t = await prepare('password', FIRST_PAGE, { DATABASE_URL: server.url('left-in-env') });
      const url = (password) => server.url('skein', 'app', password);
      await t.kubectl('create', 'secret', 'generic', 'database', `--from-literal=DATABASE_URL=${url('old-password')}`);
      await t.install(['skein.yaml', 'recipes', 'limit.sh'], { postgres: { secret: 'database' } });
      const pod = await t.start(await t.nextPod());
      const thread = await t.run('250', { command: '/limit' });
      await thread.card('Approve');

      await admin("alter user app password 'new-password'");
      await t.kubectl(
        'patch',
        'secret',
        'database',
        `--patch={"stringData":{"DATABASE_URL":"${url('new-password')}"}}`,
      );
      await t.syncSecrets();
      await admin("select pg_terminate_backend(pid, 5000) from pg_stat_activity where usename = 'app'");
      await until(async () => (await fetch(`${pod.url}/readyz`)).ok);
      await thread.click('Approve', 'sre1');
      await thread.shown('The limit is 250.');
    });

    onPostgres(() => {
      test("with the guide's values, replicas share their work, and a new pod comes before an old one goes", async () => {
        const { DATABASE_URL } = await newPostgres();
        const t = await prepare('replicas', FIRST_PAGE, { SKEIN_ENCRYPTION_KEY: 'a $KEY # '.repeat(4) });
        await t.kubectl('create', 'secret', 'generic', 'skein-database', `--from-literal=uri=${DATABASE_URL}`);
        const token = `--from-literal=bot-token=${t.fake.env.SLACK_BOT_TOKEN}`;
        await t.kubectl('create', 'secret', 'generic', 'slack', token);
        const values = examplesIn('docs/kubernetes.md').flatMap(({ kind, text }) => (kind === 'chart' ? text : []));
        const paths = ['skein.yaml', 'recipes', 'limit.sh'];
        const metadata = { name: 'skein-sessions', namespace: 'replicas' };
        const spec = { accessModes: ['ReadWriteMany'], resources: { requests: { storage: '1Gi' } } };
        await cluster.apply(JSON.stringify({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata, spec }));
        await t.install(paths, ...values);
        expect((await t.get('ingress', 'skein')).spec.tls).toHaveLength(1);

        const first = await t.start(await t.nextPod());
        expect(first.variables.SKEIN_PUBLIC_URL).toBe('https://skein.example.com');
        const thread = await t.run('250', { command: '/limit' });
        await thread.card('Approve');
        const second = await t.start(await t.nextPod());
        expect(await second.exec('skein', 'runs', '--open')).toContain('waiting for approval');

        t.write('recipes/notes.txt', 'Changed.');
        await t.install(paths, ...values);
        await t.nextPod();
        expect((await t.pods()).filter(({ metadata }) => !metadata.deletionTimestamp)).toHaveLength(3);
        expect(await first.stop()).toBe(0);
        await thread.click('Approve', 'sre1');
        await thread.shown('The limit is 250.');
        expect(await second.exec('sh', '-c', 'cat /data/limit.txt /data/skein.db')).toBe('250\n');
      });
    });
  },
);
