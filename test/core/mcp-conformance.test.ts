// `.ci/conformance` installs the MCP conformance suite, chooses its server scenarios, and runs this file.
import { execFile } from 'node:child_process';
import { request as send } from 'node:http';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { CI_TOKEN, startApi } from '../support/api.ts';
import { listen } from '../support/servers/index.ts';
import { say } from '../support/servers/ops.ts';

/** A program and its arguments, one a line; and a scenario and a version on each line. */
const { CONFORMANCE_COMMAND = '', CONFORMANCE_SCENARIOS = 'needs .ci/conformance' } = process.env;

const readOnly = { annotations: { readOnlyHint: true } };

/** As the suite's scenarios describe them. */
const TOOLS = {
  test_simple_text: { ...readOnly, run: () => say('This is a simple text response for testing.') },
  test_error_handling: { ...readOnly, run: () => ({ ...say('It broke.'), isError: true }) },
};

/** Skein answers a call of a tool that it lacks in words too, which would pass these. */
const MUST_CALL = { 'tools-call-simple-text': 'test_simple_text', 'tools-call-error': 'test_error_handling' };

const SUITES_NAME = new RegExp(`\\b(${Object.keys(TOOLS).join('|')})\\b`, 'g');
const prefixed = (written) => written.replace(SUITES_NAME, 'ops__$1');
const bare = (written) => written.replace(/\bops__/g, '');

/** The suite sends no token, and knows its tools without the name of an extension. Nothing else is changed. */
const proxyTo = (url) =>
  listen(async (request, response) => {
    const { 'content-length': _length, ...headers } = request.headers;
    if (headers['mcp-name']) headers['mcp-name'] = prefixed(headers['mcp-name']);
    const options = { method: request.method, headers: { ...headers, authorization: `Bearer ${CI_TOKEN}` } };
    const passed = send(`${url}/mcp`, options, (answer) => {
      const { 'content-length': _length, ...headers } = answer.headers;
      response.writeHead(answer.statusCode, headers).flushHeaders();
      answer.setEncoding('utf8').on('data', (chunk) => response.write(bare(chunk)));
      answer.on('close', () => response.end());
    });
    passed.on('error', () => response.destroy());
    response.on('close', () => passed.destroy());
    passed.end(prefixed(await text(request)));
  });

const scenarios = CONFORMANCE_SCENARIOS.trim()
  .split('\n')
  .map((line) => line.split(' '));

test.skipIf(!CONFORMANCE_COMMAND).for(scenarios)('/mcp conforms: %s %s', async ([scenario, version]) => {
  const { t } = await startApi({ ci: { tools: Object.keys(TOOLS).map(prefixed) } });
  for (const [name, tool] of Object.entries(TOOLS)) t.ops.tools[name] = { description: name, ...tool };
  const proxy = await proxyTo(await t.url());
  const [program, ...args] = CONFORMANCE_COMMAND.split('\n');
  const asked = ['--url', `${proxy.url}/mcp`, '--scenario', scenario, '--spec-version', version];
  const { code = 0, stdout, stderr } = await promisify(execFile)(program, [...args, ...asked]).catch((error) => error);
  expect(code, stdout + stderr).toBe(0);
  expect(stdout).toMatch(/^Passed: [1-9]/m);
  if (MUST_CALL[scenario]) expect(t.ops.callsTo(MUST_CALL[scenario])).toHaveLength(1);
});
