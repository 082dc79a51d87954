// Does a kubelet's part for one pod of Skein. Bubblewrap gives the process the pod's user and mounts, and this
// checkout stands in for the image, with the Dockerfile's entry point and variables.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, realpathSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { findProgram } from '../../src/extensions/processes.ts';
import { textOf } from './pages.ts';
import { folderWith, logsIn, ROOT, until } from './process.ts';

/** The ones that need not be under /usr on this machine. */
export const IMAGE_PROGRAMS = ['node', 'tini', 'bwrap', 'kubectl'];

const instruction = (name) => textOf('Dockerfile').match(new RegExp(`^${name} (.*)`, 'm'))[1];

/** As in a real ConfigMap's volume, each name is a link into a folder whose name differs from pod to pod. */
function projected(pod, files) {
  const { dir } = folderWith();
  const own = `..${pod.metadata.uid}`;
  for (const { path, content, mode } of files) {
    mkdirSync(dirname(join(dir, own, path)), { recursive: true });
    writeFileSync(join(dir, own, path), content, { mode });
  }
  symlinkSync(own, join(dir, '..data'));
  for (const name of readdirSync(join(dir, own))) symlinkSync(`..data/${name}`, join(dir, name));
  return dir;
}

export function kubeletIn(cluster, namespace) {
  const kubectl = (...args) => cluster.kubectl('--namespace', namespace, ...args);
  const get = async (...what) => JSON.parse(await kubectl('get', ...what, '--output=json'));
  const claims = folderWith().dir;
  const secret = async (name) =>
    Object.entries((await get('secret', name)).data).map(([key, data]) => [key, `${Buffer.from(data, 'base64')}`]);
  /** The projected volumes that hold a Secret, by their folders. */
  const mounted = new Map();

  async function filesOf({ name, items }) {
    const { data, binaryData } = await until(() => get('configmap', name));
    return items.map(({ key, path, mode }) => ({
      path,
      mode,
      content: data?.[key] ?? Buffer.from(binaryData[key], 'base64'),
    }));
  }

  /** One source of a projected volume: a Secret, or what the API server has added for the service account. */
  async function sourceFiles(pod, { secret: source, serviceAccountToken, configMap, downwardAPI }) {
    if (source) {
      const values = new Map(await secret(source.name));
      return source.items.map(({ key, path }) => ({ path, content: values.get(key) }));
    }
    if (configMap) return filesOf(configMap);
    if (downwardAPI) return [{ path: downwardAPI.items[0].path, content: namespace }];
    const bound = ['--bound-object-kind=Pod', `--bound-object-name=${pod.metadata.name}`];
    const token = await kubectl('create', 'token', pod.spec.serviceAccountName, ...bound);
    return [{ path: serviceAccountToken.path, content: token.trim() }];
  }

  const sourcesFiles = async (pod, sources) => (await Promise.all(sources.map((one) => sourceFiles(pod, one)))).flat();

  /** Brings changed Secrets to the running pods, by turning each volume's link to a new folder. */
  async function syncSecrets() {
    for (const [dir, { pod, sources }] of mounted) {
      const own = `..${randomUUID()}`;
      mkdirSync(join(dir, own));
      for (const { path, content } of await sourcesFiles(pod, sources)) writeFileSync(join(dir, own, path), content);
      symlinkSync(own, join(dir, '..next'));
      renameSync(join(dir, '..next'), join(dir, '..data'));
    }
  }

  async function folderOf(pod, volume) {
    if (volume.emptyDir) return folderWith().dir;
    if (volume.configMap) return projected(pod, await filesOf(volume.configMap));
    if (volume.projected) {
      const { sources } = volume.projected;
      const dir = projected(pod, await sourcesFiles(pod, sources));
      if (sources.some((one) => one.secret)) mounted.set(dir, { pod, sources });
      return dir;
    }
    const { metadata } = await get('persistentvolumeclaim', volume.persistentVolumeClaim.claimName);
    mkdirSync(join(claims, metadata.uid), { recursive: true });
    return join(claims, metadata.uid);
  }

  async function variablesOf({ envFrom = [], env }) {
    const all = instruction('ENV')
      .split(' ')
      .map((pair) => pair.split('='));
    for (const { secretRef } of envFrom) all.push(...(await secret(secretRef.name)));
    for (const { name, value = '' } of env) all.push([name, value]);
    return Object.fromEntries(all);
  }

  /** The arguments of bubblewrap that make the container. */
  async function containerOf(pod) {
    const [{ volumeMounts, workingDir, securityContext }] = pod.spec.containers;
    const { runAsUser, runAsGroup } = pod.spec.securityContext;
    const mounts = [];
    for (const { name, mountPath, readOnly } of volumeMounts) {
      const volume = pod.spec.volumes.find((one) => one.name === name);
      mounts.push(readOnly ? '--ro-bind' : '--bind', await folderOf(pod, volume), mountPath);
    }
    const shared = ['/usr', '/bin', '/lib', '/lib64', '/etc', realpathSync(join(ROOT, 'node_modules'))];
    return [
      // The runtime's default seccomp profile forbids new user namespaces too.
      ...['--unshare-user', '--disable-userns', '--uid', `${runAsUser}`, '--gid', `${runAsGroup}`, '--cap-drop', 'ALL'],
      ...['--unshare-pid', '--as-pid-1', '--die-with-parent'],
      ...['--dev', '/dev', '--proc', '/proc', ...mounts, '--ro-bind', ROOT, '/app'],
      ...shared.filter(existsSync).flatMap((path) => ['--ro-bind', path, path]),
      ...IMAGE_PROGRAMS.flatMap((name) => ['--ro-bind', findProgram(name, process.env), `/opt/bin/${name}`]),
      ...['--symlink', '/app/dist/bin/skein.js', '/opt/bin/skein', '--chdir', workingDir],
      ...(securityContext.readOnlyRootFilesystem ? ['--remount-ro', '/'] : []),
    ];
  }

  /** Resolves once Skein has connected to its chat platform. */
  async function runPod(pod) {
    const { name } = pod.metadata;
    const [container] = pod.spec.containers;
    // A pod on a node stays until its kubelet says that it has stopped.
    const binding = { apiVersion: 'v1', kind: 'Binding', metadata: { name }, target: { kind: 'Node', name: 'test' } };
    const { dir, write } = folderWith();
    write('binding.json', JSON.stringify(binding));
    await kubectl('create', '--filename', join(dir, 'binding.json'));

    const variables = await variablesOf(container);
    const env = {
      ...variables,
      ...{ KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: cluster.port },
      // The pod has no network of its own.
      ...{ HOST: '127.0.0.1', PORT: '0', NODE_OPTIONS: '--import=/app/test/support/loopback-only.mjs' },
      PATH: '/opt/bin:/usr/bin:/bin',
    };
    const args = await containerOf(pod);
    function start(command) {
      const child = spawn(findProgram('bwrap', process.env), ['--info-fd', '3', ...args, ...command], {
        env,
        stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
      });
      const exited = once(child, 'close').then(([code]) => code);
      onTestFinished(async () => {
        child.kill('SIGKILL');
        await exited;
      });
      return { child, exited };
    }

    const { child, exited } = start([...JSON.parse(instruction('ENTRYPOINT')), ...container.args]);
    let log = '';
    child.stderr.setEncoding('utf8').on('data', (more) => {
      log += more;
    });
    const info = await text(child.stdio[3]);
    const logged = (message) =>
      until(
        () => logsIn(log).find(({ msg }) => msg === message),
        () => `"${message}" in:\n${log}`,
      );
    await logged('connected');
    return {
      variables,
      url: `http://127.0.0.1:${(await logged('listening')).port}`,
      log: () => log,
      exec: (...command) => text(start(command).child.stdout),
      /** Resolves with the exit code, once the pod is gone. */
      async stop() {
        process.kill(JSON.parse(info)['child-pid'], 'SIGTERM');
        const code = await exited;
        await kubectl('delete', 'pod', name, '--grace-period=0', '--force', '--wait=false');
        return code;
      },
    };
  }

  async function markReady({ metadata }) {
    const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    await kubectl('patch', 'pod', metadata.name, '--subresource=status', `--patch=${JSON.stringify({ status })}`);
  }

  return { kubectl, get, runPod, markReady, syncSecrets, pods: async () => (await get('pods')).items };
}
