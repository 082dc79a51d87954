// examples/runbooks, and the database and hosts that its README asks for.
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { filesIn } from './leaks.ts';
import { textOf, tokensOf } from './pages.ts';
import { query } from './postgres.ts';
import { folderWith, ROOT } from './process.ts';

export const EXAMPLE = join(ROOT, 'examples/runbooks');

/** A copy of the example, as the set-up of `startCore` and its like. */
export const exampleWith = (env) => ({
  files: filesIn(EXAMPLE),
  config: { ...parse(textOf('examples/runbooks/skein.yaml')), groups: { sre: ['slack:SSRE'] } },
  env: { PATH: process.env.PATH, ...env },
});

/** Runs the README's SQL, so Skein is no superuser. */
export async function createShop(server) {
  await query(server.url('postgres'), 'create database shop');
  const statements = [
    "create table orders as select 1 as id; create role reporting login password 'old'; create role billing login",
    tokensOf('examples/runbooks/README.md', 'code').find(({ lang }) => lang === 'sql').text,
    "alter role skein password 'for-skein'",
  ];
  for (const text of statements) await query(server.url('shop'), text);
}

export function shopVariables({ port }) {
  const entry = ['[shop]', 'host=127.0.0.1', `port=${port}`, 'dbname=shop', 'user=skein', 'password=for-skein'];
  return { PGSERVICEFILE: join(folderWith({ services: `${entry.join('\n')}\n` }).dir, 'services') };
}

/** The fields that a node must have. */
const NODE_INFO =
  'architecture containerRuntimeVersion kernelVersion kubeProxyVersion kubeletVersion machineID operatingSystem osImage systemUUID';

const node = (name) => ({
  ...{ apiVersion: 'v1', kind: 'Node', metadata: { name, labels: { pool: name.split('-')[0] } } },
  status: {
    nodeInfo: { ...Object.fromEntries(NODE_INFO.split(' ').map((key) => [key, ''])), bootID: 'first' },
    conditions: [{ type: 'Ready', status: 'True' }],
  },
});

/** Real nodes with no machines behind them. So `ssh` is a script, which notes its host and connects to nothing. */
export async function createHosts(cluster, names, { unreachable = [] } = {}) {
  await cluster.apply(JSON.stringify({ apiVersion: 'v1', kind: 'List', items: names.map(node) }));
  const { dir } = folderWith({
    rebooted: '',
    unreachable: unreachable.join('\n'),
    ssh: `#!/bin/sh
cd "$(dirname "$0")"
if grep -qxF "$3" unreachable; then echo "ssh: connect to host $3 port 22: Connection refused" >&2; exit 255; fi
echo "$3" >> rebooted
`,
  });
  chmodSync(join(dir, 'ssh'), 0o755);
  const rebooted = () => readFileSync(join(dir, 'rebooted'), 'utf8').split('\n').filter(Boolean);
  let back = 0;
  return {
    env: { ...cluster.env, PATH: `${dir}:${cluster.env.PATH}` },
    rebooted,
    /** Reports a new boot id for the hosts that are down, as their kubelets would. Resolves with their number. */
    async comeBack() {
      const down = rebooted().slice(back);
      if (down.length === 0) return 0;
      back += down.length;
      const patch = JSON.stringify({ status: { nodeInfo: { bootID: 'second' } } });
      await cluster.kubectl('patch', 'node', ...down, '--subresource=status', `--patch=${patch}`);
      return down.length;
    },
  };
}

/** Reports the API's pods, as the controller would. */
export async function apiComesUp(cluster) {
  const { metadata, spec } = JSON.parse(await cluster.kubectl('-n', 'shop', 'get', 'deployment/api', '-o=json'));
  const counts = ['replicas', 'updatedReplicas', 'readyReplicas', 'availableReplicas'].map((key) => [
    key,
    spec.replicas,
  ]);
  const patch = JSON.stringify({ status: { observedGeneration: metadata.generation, ...Object.fromEntries(counts) } });
  await cluster.kubectl('-n', 'shop', 'patch', 'deployment/api', '--subresource=status', '--type=merge', '-p', patch);
}
