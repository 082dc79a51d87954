// A real kube-apiserver on a real etcd. There is no kubelet, and no controller unless a test starts one, so a test sets any status itself.
import { execFile } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from './ports.ts';
import { lacks, startProgram } from './programs.ts';

export const NO_KUBERNETES = lacks('etcd', 'kube-apiserver', 'kubectl');

export async function startKubernetes() {
  const dir = mkdtempSync(join(tmpdir(), 'skein-kubernetes-'));
  const write = (name, text) => writeFileSync(join(dir, name), text) ?? join(dir, name);
  const [client, peer, api] = [await freePort(), await freePort(), await freePort()].map((port) => `127.0.0.1:${port}`);
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const key = write('account.key', privateKey.export({ type: 'pkcs1', format: 'pem' }));
  const etcd = startProgram('etcd', [
    ...[`--data-dir=${dir}/etcd`, `--listen-peer-urls=http://${peer}`],
    ...[`--listen-client-urls=http://${client}`, `--advertise-client-urls=http://${client}`],
  ]);
  const server = startProgram('kube-apiserver', [
    ...[`--etcd-servers=http://${client}`, `--cert-dir=${dir}`, '--service-cluster-ip-range=10.0.0.0/24'],
    ...['--bind-address=127.0.0.1', `--secure-port=${api.split(':')[1]}`],
    ...['--advertise-address=127.0.0.1', '--endpoint-reconciler-type=none'],
    `--token-auth-file=${write('tokens.csv', 'test-token,admin,1,system:masters')}`,
    ...[`--service-account-key-file=${key}`, `--service-account-signing-key-file=${key}`],
    ...['--service-account-issuer=https://127.0.0.1', '--authorization-mode=RBAC'],
  ]);
  const kubeconfig = write(
    'kubeconfig',
    JSON.stringify({
      ...{ apiVersion: 'v1', kind: 'Config', 'current-context': 'test' },
      clusters: [{ name: 'test', cluster: { server: `https://${api}`, 'insecure-skip-tls-verify': true } }],
      users: [{ name: 'test', user: { token: 'test-token' } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    }),
  );
  /** For a process that is to reach this cluster, and keep its cache with it. */
  const env = { PATH: process.env.PATH, HOME: dir, KUBECONFIG: kubeconfig };
  const kubectl = async (...args) => (await promisify(execFile)('kubectl', args, { env })).stdout;
  const isReady = () => kubectl('get', '--raw', '/readyz').then(Boolean, () => false);
  const deadline = performance.now() + 90_000;
  while (!(await isReady()))
    if (performance.now() > deadline) throw new Error(`kube-apiserver is not ready:\n${server.log}`);
  let controllers;
  return {
    env,
    kubectl,
    port: api.split(':')[1],
    apply: (manifest) => kubectl('apply', '--filename', write('manifest.json', manifest)),
    startControllers(...names) {
      controllers = startProgram('kube-controller-manager', [
        ...[`--kubeconfig=${kubeconfig}`, `--root-ca-file=${dir}/apiserver.crt`, `--controllers=${names}`],
        ...['--secure-port=0', '--leader-elect=false', `--flex-volume-plugin-dir=${dir}/plugins`],
      ]);
    },
    async stop() {
      await Promise.all([controllers?.stop(), server.stop(), etcd.stop()]);
      rmSync(dir, { recursive: true, force: true });
    },
  };
}

export const deployment = (namespace, replicas, version = '1.4.0') =>
  JSON.stringify({
    ...{ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'api', namespace } },
    spec: {
      ...{ replicas, selector: { matchLabels: { app: 'api' } } },
      template: {
        metadata: { labels: { app: 'api' } },
        spec: { containers: [{ name: 'api', image: `example/api:${version}` }] },
      },
    },
  });
