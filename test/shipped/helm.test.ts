import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { startBot } from '../support/bot.ts';
import { SLACK } from '../support/drivers.ts';
import { deployment, NO_KUBERNETES, startKubernetes } from '../support/kubernetes.ts';
import { textOf } from '../support/pages.ts';
import { folderWith, ROOT, until } from '../support/process.ts';
import { lacks } from '../support/programs.ts';

test.skipIf(NO_KUBERNETES || lacks('helm'))(
  "the example's form offers a release and then its revisions, and Helm rolls back to one (needs helm and an API server)",
  { timeout: 240_000 },
  async () => {
    const cluster = await startKubernetes();
    onTestFinished(cluster.stop);
    const { dir, write } = folderWith();
    async function release(name, version, manifest) {
      write('Chart.yaml', { apiVersion: 'v2', name, version });
      write('templates/all.yaml', manifest);
      const args = ['upgrade', '--install', '--create-namespace', '--namespace=shop', name, dir];
      await promisify(execFile)('helm', args, { env: cluster.env });
    }
    for (const version of ['1.4.0', '1.5.0', '1.6.0']) await release('api', version, deployment('shop', 2, version));
    await release('web', '2.0.0', { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'web' } });

    const example = parse(textOf('examples/kubernetes/skein.yaml'));
    const config = {
      ...example,
      recipes: [join(ROOT, 'examples/kubernetes/recipes')],
      groups: { sre: ['slack:SSRE'] },
    };
    const t = await startBot(SLACK, { env: cluster.env, config, model: false });
    const view = () => t.fake.views.at(-1);
    const field = (key) => view()?.blocks.find(({ block_id }) => block_id === key);
    const labels = (key) =>
      until(
        () => field(key).element.options?.map(({ text }) => text.text),
        () => JSON.stringify(view()),
      );

    await t.slash('', { command: '/rollback' });
    await t.fake.enter(await until(view), 'namespace', 'shop');
    expect(await labels('release')).toEqual(['api', 'web']);
    await t.fake.enter(view(), 'release', 'web');
    await until(() => field('revision').hint?.text === 'There is nothing to choose from.');
    await t.fake.enter(view(), 'release', 'api');
    expect(await labels('revision')).toEqual(['2 · api-1.5.0 · Upgrade complete', '1 · api-1.4.0 · Install complete']);
    const thread = await t.opened(() => t.fill({ revision: '1' }));
    expect((await thread.card('Approve')).shown).toMatch(/-VERSION: 1\.6\.0\n\+VERSION: 1\.4\.0/);
    await thread.click('Approve', 'sre1');
    await thread.shown('Rollback was a success');
    const image = '-o=jsonpath={.spec.template.spec.containers[0].image}';
    expect(await cluster.kubectl('-n', 'shop', 'get', 'deployment/api', image)).toBe('example/api:1.4.0');
  },
);
