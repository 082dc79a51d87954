// Real coding agents, headless, each with a stand-in for its model and with Skein as its only MCP server.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { startModel } from './model.ts';
import { folderWith, ROOT } from './process.ts';
import { toolNames, toolResults } from './scenario.ts';
import { listen } from './servers/index.ts';

/** Resolves with what it printed, and rejects if it fails. */
async function runToEnd(program, args, files, env) {
  const home = folderWith(files).dir;
  const child = spawn(program, args, {
    cwd: folderWith().dir,
    env: { PATH: process.env.PATH, HOME: home, TMPDIR: home, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const closed = once(child, 'close');
  onTestFinished(() => child.kill('SIGKILL') && closed);
  let printed = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (printed += text));
  const [code] = await closed;
  if (code !== 0) throw new Error(`${program} ended with ${code}:\n${printed}`);
  return printed;
}

/** `decide` is the model. It is given `{tools, results}`, and gives `{name, args}` to call a tool, or its last words. */
export async function goose(url, token, decide) {
  const model = await startModel();
  onTestFinished(model.close);
  model.respond(async (request) => {
    // It asks for a title too, and offers no tools with that.
    if (!request.tools) return 'A title';
    const reply = await decide({ tools: toolNames(request), results: toolResults(request) });
    return typeof reply === 'string' ? reply : { calls: [reply] };
  });
  // It is no Node program, so what it would send elsewhere is caught by a proxy that serves nothing.
  const elsewhere = [];
  const proxy = createServer((socket) => socket.once('data', (text) => elsewhere.push(`${text}`) && socket.destroy()));
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const skein = {
    ...{ enabled: true, type: 'streamable_http', name: 'skein', uri: `${url}/mcp` },
    ...{ env_keys: ['SKEIN_TOKEN'], headers: { Authorization: `Bearer \${SKEIN_TOKEN}` } },
  };
  const printed = await runToEnd(
    'goose',
    ['run', '--no-session', '--text', 'go'],
    { '.config/goose/config.yaml': { extensions: { skein }, GOOSE_TELEMETRY_ENABLED: false } },
    {
      ...{ SKEIN_TOKEN: token, GOOSE_MODE: 'auto', GOOSE_DISABLE_KEYRING: '1', GOOSE_TELEMETRY_OFF: '1' },
      ...{ GOOSE_PROVIDER: 'openai', GOOSE_MODEL: 'fake', OPENAI_API_KEY: 'none' },
      OPENAI_HOST: new URL(model.env.OPENAI_COMPATIBLE_BASE_URL).origin,
      ...{ ALL_PROXY: `http://127.0.0.1:${proxy.address().port}`, NO_PROXY: '127.0.0.1' },
    },
  );
  expect(elsewhere).toEqual([]);
  return printed;
}

export async function gemini(url, token, decide) {
  const model = await listen(async (request, response) => {
    const { tools = [], contents } = await json(request);
    const answers = contents.flatMap(({ parts }) => parts.flatMap((part) => part.functionResponse?.response ?? []));
    const reply = await decide({
      tools: tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations.map(({ name }) => name)),
      results: answers.map(({ output, error }) => output ?? error),
    });
    const part = typeof reply === 'string' ? { text: reply } : { functionCall: reply };
    const candidates = [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }];
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(`data: ${JSON.stringify({ candidates })}\n\n`);
  });
  const settings = {
    mcpServers: { skein: { httpUrl: `${url}/mcp`, headers: { Authorization: `Bearer \${SKEIN_TOKEN}` }, trust: true } },
    security: { auth: { selectedType: 'gemini-api-key' } },
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    privacy: { usageStatisticsEnabled: false },
    telemetry: { enabled: false },
  };
  return runToEnd(
    'gemini',
    ['--model', 'gemini-2.5-flash', '--prompt', 'go'],
    { '.gemini/settings.json': JSON.stringify(settings) },
    {
      ...{ SKEIN_TOKEN: token, GEMINI_CLI_TRUST_WORKSPACE: 'true', GEMINI_CLI_NO_RELAUNCH: 'true' },
      ...{ GEMINI_API_KEY: 'none', GOOGLE_GEMINI_BASE_URL: model.url },
      NODE_OPTIONS: `--import ${JSON.stringify(join(ROOT, 'test/support/loopback-only.mjs'))}`,
    },
  );
}
