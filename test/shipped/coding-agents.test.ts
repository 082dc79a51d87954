import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { startProcess } from '../support/bot.ts';
import { gemini, goose } from '../support/coding-agents.ts';
import { SLACK } from '../support/drivers.ts';
import { deployment, NO_KUBERNETES, startKubernetes } from '../support/kubernetes.ts';
import { examplesIn, textOf } from '../support/pages.ts';
import { ROOT } from '../support/process.ts';
import { lacks } from '../support/programs.ts';
import { deferred } from '../support/scenario.ts';

const TOKEN = 'agent-0123456789abcdefghijk';

describe.skipIf(NO_KUBERNETES || lacks('kubernetes-mcp-server', 'goose', 'gemini'))(
  'real coding agents (needs goose, gemini, kubernetes-mcp-server, etcd, kube-apiserver and kubectl)',
  () => {
    let cluster;
    beforeAll(async () => {
      cluster = await startKubernetes();
    }, 120_000);
    afterAll(() => cluster?.stop());

    test.for([
      ['goose', goose],
      ['gemini', gemini],
    ])('%s learns the result of a write that two people approve after its first wait', { timeout: 120_000 }, async ([namespace, agent]) => {
      await cluster.kubectl('create', 'namespace', namespace);
      await cluster.apply(deployment(namespace, 6));
      const replicas = () => cluster.kubectl('-n', namespace, 'get', 'deployment/api', '-o=jsonpath={.spec.replicas}');
      const { text } = examplesIn('docs/security.md').find(({ text }) => text.includes('kubernetes-mcp-server'));
      const starter = parse(text.replaceAll('/etc/skein/kubeconfig', cluster.env.KUBECONFIG));
      const t = await startProcess(SLACK, {
        env: { ...cluster.env, AGENT_TOKEN: TOKEN },
        config: ({ chat }) => ({
          ...starter,
          groups: { sre: [chat.sreGroup] },
          api: {
            wait: 1,
            callers: {
              agent: { token_env: 'AGENT_TOKEN', channel: `slack:${chat.channels.general}`, tools: ['kubernetes__*'] },
            },
          },
        }),
      });

      const toldToWait = deferred();
      let seen;
      function model({ tools, results }) {
        seen = { tools, results };
        const call = (name, args) => ({ name: tools.find((one) => one.endsWith(name)) ?? name, args });
        if (results.length === 0)
          return call('kubernetes__resources_get', { apiVersion: 'apps/v1', kind: 'Deployment', name: 'api', namespace });
        if (results.length === 1)
          return call('kubernetes__resources_create_or_update', { resource: deployment(namespace, 2) });
        const [, id] = /It has not finished.*Its id is ([\w-]+)/s.exec(results.at(-1)) ?? [];
        if (!id) return 'That is all.';
        if (results.at(-1).includes('It waits for')) toldToWait.resolve();
        return call('skein__wait', { id });
      }

      const ended = agent(t.bot.url, TOKEN, model);
      const thread = await t.opened(async () => {
        await Promise.race([toldToWait.promise, ended]);
        expect(seen.results.at(-1)).toContain('It has not finished. It waits for');
      });
      expect((await thread.card('Approve')).shown).toMatch(/^- +replicas: 6\n\+ +replicas: 2$/m);
      await thread.click('Approve', 'sre1');
      await thread.showing('1 of 2');
      expect(await replicas()).toBe('6');
      await thread.click('Approve', 'sre2');

      expect(await ended).toContain('That is all.');
      expect(await replicas()).toBe('2');
      expect(seen.results[0]).toContain('replicas: 6');
      expect(seen.results.at(-1)).toMatch(/created or updated successfully.*replicas: 2/s);
      expect(t.chat.roots()).toHaveLength(1);
    });
  },
);
