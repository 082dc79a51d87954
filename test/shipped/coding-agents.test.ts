import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { CI_TOKEN, startApi } from '../support/api.ts';
import { AWKWARD_TOOLS, giveAwkwardTools } from '../support/awkward-tools.ts';
import { startProcess } from '../support/bot.ts';
import { gemini, goose } from '../support/coding-agents.ts';
import { SLACK } from '../support/drivers.ts';
import { deployment, NO_KUBERNETES, startKubernetes } from '../support/kubernetes.ts';
import { examplesIn } from '../support/pages.ts';
import { lacks } from '../support/programs.ts';
import { deferred } from '../support/scenario.ts';

const AGENTS = Object.entries({ goose, gemini });
const NO_AGENTS = lacks('goose', 'gemini');

/** Each agent puts something of its own before a tool's name. */
const callAmong = (tools, name, args) => ({ name: tools.find((one) => one.endsWith(name)) ?? name, args });

test.skipIf(NO_AGENTS).for(AGENTS)('%s can call each tool, however its schema is written', async ([, agent]) => {
  const { t } = await startApi({ ci: { tools: ['ops__*'] } });
  giveAwkwardTools(t.ops);
  const wanted = Object.entries(AWKWARD_TOOLS).map(([name, { fits }]) => ({ name, args: fits }));
  let told;
  const printed = await agent(await t.url(), CI_TOKEN, ({ tools, results }) => {
    told = results;
    const next = wanted[results.length];
    return next ? callAmong(tools, `ops__${next.name.replace('.', '_')}`, next.args) : 'That is all.';
  });
  expect(printed).toContain('That is all.');
  expect(told).toEqual(wanted.map(({ args }) => expect.stringContaining(JSON.stringify(args))));
  expect(t.ops.calls).toEqual(wanted);
});

describe.skipIf(NO_AGENTS || NO_KUBERNETES || lacks('kubernetes-mcp-server'))('with a real cluster', () => {
  let cluster;
  beforeAll(async () => {
    cluster = await startKubernetes();
  });
  afterAll(() => cluster?.stop());

  /** With the manual's starter rules. */
  function startSkein() {
    const { text } = examplesIn('docs/security.md').find(({ text }) => text.includes('kubernetes-mcp-server'));
    const agent = { token_env: 'CI_TOKEN', tools: ['kubernetes__*'] };
    return startProcess(SLACK, {
      env: { ...cluster.env, CI_TOKEN },
      config: ({ chat }) => ({
        ...parse(text.replaceAll('/etc/skein/kubeconfig', cluster.env.KUBECONFIG)),
        groups: { sre: [chat.sreGroup] },
        api: { wait: 1, callers: { agent: { ...agent, channel: `slack:${chat.channels.general}` } } },
      }),
    });
  }

  test.for(AGENTS)('%s learns of a write approved after its first wait', async ([namespace, agent]) => {
    await cluster.kubectl('create', 'namespace', namespace);
    await cluster.apply(deployment(namespace, 6));
    const replicas = () => cluster.kubectl('-n', namespace, 'get', 'deployment/api', '-o=jsonpath={.spec.replicas}');
    const t = await startSkein();

    const toldToWait = deferred();
    let told = [];
    const ended = agent(t.bot.url, CI_TOKEN, ({ tools, results }) => {
      told = results;
      const target = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'api', namespace };
      if (results.length === 0) return callAmong(tools, 'kubernetes__resources_get', target);
      if (results.length === 1)
        return callAmong(tools, 'kubernetes__resources_create_or_update', { resource: deployment(namespace, 2) });
      const [, id] = /It has not finished.*Its id is ([\w-]+)/s.exec(results.at(-1)) ?? [];
      if (results.at(-1).includes('It waits for')) toldToWait.resolve(results.at(-1));
      return id ? callAmong(tools, 'skein__wait', { id }) : 'That is all.';
    });
    const thread = await t.opened(async () => {
      const last = await Promise.race([toldToWait.promise, ended.then(() => told.at(-1))]);
      expect(last).toContain('It has not finished. It waits for approval from sre (0 of 2).');
    });
    expect((await thread.card('Approve')).shown).toMatch(/^- +replicas: 6\n\+ +replicas: 2$/m);
    await thread.click('Approve', 'sre1');
    await thread.showing('1 of 2');
    expect(await replicas()).toBe('6');
    await thread.click('Approve', 'sre2');

    expect(await ended).toContain('That is all.');
    expect(await replicas()).toBe('2');
    expect(told[0]).toMatch(/^ +replicas: 6$/m);
    expect(told.at(-1)).toMatch(/created or updated successfully.*generation: 2.*^ +replicas: 2$/ms);
    expect(t.chat.roots()).toHaveLength(1);
  });
});
