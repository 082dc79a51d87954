import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/app/config.ts';
import { BUILT_IN, missingForRecipe } from '../../src/app/prerequisites.ts';
import { loadRecipe } from '../../src/recipes/index.ts';
import { folderWith, skein } from '../support/process.ts';
import { prepare } from '../support/scenario.ts';

const recipe = (fields) => ({ title: 'T', description: 'D', ...fields });
const server = (more) => ({ type: 'stdio', name: 'ops', cmd: process.execPath, ...more });
const MODEL = { SKEIN_MODEL: 'openai/small', OPENAI_API_KEY: 'a-key' };

/** On a machine with a model, and with nothing on its PATH. */
function needs(fields, { config = {}, env = {}, files = {} } = {}) {
  const { dir } = folderWith({ 'skein.yaml': config, 'it.yaml': recipe({ prompt: 'Go.', ...fields }), ...files });
  return missingForRecipe(loadConfig({ PATH: dir, ...MODEL, ...env }, dir), loadRecipe(join(dir, 'it.yaml')));
}

const retry = { max_retries: 1, checks: [{ type: 'shell', command: 'true' }] };
const version = { key: 'version', input_type: 'number', requirement: 'required' };

test.each([
  [{ extensions: [server({ cmd: 'ops-server' })] }, [/"ops": the command "ops-server" was not found/]],
  [{ extensions: [server({ cmd: '{{ recipe_dir }}/serve' })] }, [/the command "\/.*\/serve" was not found/]],
  [{ extensions: [server({ env_keys: ['A_KEY', 'SLACK_BOT_TOKEN'] })] }, [/A_KEY is not set/, /Skein's own/]],
  [{ extensions: [{ type: 'builtin', name: 'browser' }, 'memroy'] }, [/"browser": it is neither/, /mean "memory"/]],
  [{ extensions: [{ type: 'inline_python', name: 'py', code: '' }] }, [/uv is not on PATH/]],
  [{ extensions: ['developer'], retry }, [/no sandbox: it needs bubblewrap/]],
  [{ retry }, [/no sandbox/]],
  [{ steps: [{ tool: 'ops__status' }] }, [/"ops": a step calls it.*skein\.yaml/]],
  [{ settings: { goose_provider: 'anthropic', goose_model: 'big' } }, [/ANTHROPIC_API_KEY.*runs on openai\/small/]],
  [{ extensions: [server({ optional_env_keys: ['A_KEY'] }), { name: 'developer', read_only: true }] }, []],
  [{ extensions: [server({ cmd: 'ops-{{ version }}' })], parameters: [version] }, []],
])('%j', async (fields, wanted) => {
  expect(await needs(fields)).toEqual(wanted.map((pattern) => expect.stringMatching(pattern)));
});

test("a named extension needs what the operator's definition needs", async () => {
  const extensions = { ops: server({ env_keys: ['OPS_TOKEN'] }), developer: { type: 'builtin', sandbox: 'none' } };
  const fields = { extensions: ['ops', 'developer'], retry };
  expect(await needs(fields, { config: { extensions } })).toEqual([expect.stringContaining('OPS_TOKEN')]);
  expect(await needs(fields, { config: { extensions }, env: { OPS_TOKEN: 'set' } })).toEqual([]);
});

test('only a recipe that talks needs a model', async () => {
  const env = { SKEIN_MODEL: '' };
  expect(await needs({}, { env })).toEqual([expect.stringContaining('No model is set up')]);
  expect(await needs({ prompt: '', extensions: [server({})], steps: [{ tool: 'ops__status' }] }, { env })).toEqual([]);
});

test("a sub-recipe's needs are named, unless its parent has them too", async () => {
  const files = { 'sub.yaml': recipe({ prompt: 'Go.', extensions: ['github', 'jira'] }) };
  expect(await needs({ extensions: ['github'], sub_recipes: [{ name: 'sub', path: 'sub.yaml' }] }, { files })).toEqual([
    expect.stringMatching(/^extension "github"/),
    expect.stringMatching(/^sub-recipe "sub": extension "jira"/),
  ]);
});

test('each extension that is taken for built in does connect', async () => {
  const { cli, events } = await prepare({
    config: { skills: 'skills' },
    files: { 'skills/a/SKILL.md': '---\ndescription: One.\n---' },
    recipes: { all: { prompt: 'Go.', extensions: BUILT_IN } },
  });
  await cli('run', 'all');
  const connected = (await events()).filter(({ type }) => type === 'extension_connected');
  expect(connected.map(({ extension }) => extension)).toEqual(expect.arrayContaining(BUILT_IN));
});

test('recipe check warns of needs, passes, and starts no server', async () => {
  const extensions = [server({ cmd: './serve', env_keys: ['OPS_TOKEN'] })];
  const { dir, write } = folderWith({
    serve: '#!/bin/sh\n: > started\n',
    'it.yaml': recipe({ prompt: 'Go.', extensions }),
  });
  chmodSync(join(dir, 'serve'), 0o755);
  const check = (env = {}) => skein(['recipe', 'check', 'it.yaml'], { dir, env: { ...MODEL, ...env } });
  expect(await check()).toMatchObject({ code: 0, stdout: expect.stringMatching(/needs: extension "ops": OPS_TOKEN/) });
  expect(await check({ OPS_TOKEN: 'set' })).toMatchObject({ code: 0, stdout: 'ok    it.yaml\n' });
  expect(existsSync(join(dir, 'started'))).toBe(false);

  write('skein.yaml', 'mdoe: auto');
  expect(await check()).toMatchObject({ code: 0, stderr: expect.stringMatching(/"mode".*not checked/s) });
});
