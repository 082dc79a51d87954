// How often a search has the right tool in its first five, over the real lists of public servers. None is called.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toolsOf } from '../../src/agent/tools/listing.ts';
import { searchTools } from '../../src/extensions/index.ts';
import { startCore } from '../support/core.ts';
import { folderWith, ROOT } from '../support/process.ts';
import { report } from './rig.ts';

/** By the name that it is given here: its package and its program. */
const SERVERS = {
  github: ['@modelcontextprotocol/server-github@2025.4.8', 'mcp-server-github'],
  gitlab: ['@modelcontextprotocol/server-gitlab@2025.4.25', 'mcp-server-gitlab'],
  slack: ['@modelcontextprotocol/server-slack@2025.4.25', 'mcp-server-slack'],
  files: ['@modelcontextprotocol/server-filesystem@2026.8.31', 'mcp-server-filesystem', '.'],
  graph: ['@modelcontextprotocol/server-memory@2026.8.31', 'mcp-server-memory'],
  browser: ['@playwright/mcp@0.0.86', 'playwright-mcp'],
  notion: ['@notionhq/notion-mcp-server@2.5.2', 'notion-mcp-server'],
  kubernetes: ['mcp-server-kubernetes@4.1.7', 'mcp-server-kubernetes'],
};

test('the right tool is among the first five', async () => {
  const { dir } = folderWith();
  const packages = Object.values(SERVERS).map(([name]) => name);
  execFileSync('npm', ['install', '--silent', '--ignore-scripts', '--prefix', dir, ...packages]);
  const envs = { GITLAB_PERSONAL_ACCESS_TOKEN: 'none', SLACK_BOT_TOKEN: 'none', SLACK_TEAM_ID: 'none', HOME: dir };
  const guard = ['--import', join(ROOT, 'test/support/loopback-only.mjs')];
  const extensions = Object.entries(SERVERS).map(([name, [, program, ...args]]) => [
    name,
    {
      type: 'stdio',
      cmd: process.execPath,
      args: [...guard, join(dir, 'node_modules/.bin', program), ...args],
      envs,
      startup_timeout: 120,
    },
  ]);
  const t = await startCore({ config: { extensions: Object.fromEntries(extensions) } });
  const table = await toolsOf(t.app, undefined, '');
  expect(table.extensions.filter(({ error }) => error)).toEqual([]);
  const tools = table.tools.filter(({ extension }) => extension in SERVERS);

  async function score(questions) {
    expect(Object.values(questions).filter((name) => !tools.some((tool) => tool.name === name))).toEqual([]);
    const ranks = [];
    for (const [question, right] of Object.entries(questions))
      ranks.push((await searchTools({ tools, version: 'public' }, question)).findIndex(({ name }) => name === right));
    const within = (count) => ranks.filter((rank) => rank >= 0 && rank < count).length;
    return { questions: ranks.length, first: within(1), 'first five': within(5), 'first eight': within(8) };
  }
  const sets = JSON.parse(readFileSync(join(ROOT, 'test/bench/tool-questions.json'), 'utf8'));
  const unseen = await score(sets.unseen);
  report(`Model-labelled questions over ${tools.length} tools`, { tuning: await score(sets.tuning), unseen });
  expect(unseen['first five'] / unseen.questions).toBeGreaterThan(0.7);
});
