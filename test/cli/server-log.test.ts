import { expect, test } from 'vitest';
import { placesWith } from '../support/leaks.ts';
import { skein } from '../support/process.ts';
import { prepare } from '../support/scenario.ts';

const LINES = ['Yc1Jd5Fg0UaMx7Vb2Qw', 'Hn4Ks8Pe3TrWz6Lo9Ai'];

/** It says each line of its value, or of what it is given, in all the ways that a server can, and answers later. With `once`, its first process gives another value and ends. */
const SERVER = `
  import { existsSync, writeFileSync } from 'node:fs';
  import { createInterface } from 'node:readline';
  import { setTimeout } from 'node:timers/promises';
  const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
  const isFirst = process.argv[2] === 'once' && !existsSync('began');
  const results = {
    initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 'loud', version: '1' } },
    'tools/list': { tools: [{ name: 'say', inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } }] },
  };
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, method, params } = JSON.parse(line);
    if (method === 'tools/call') {
      if (isFirst) writeFileSync('began', '');
      const text = isFirst ? 'an-older-value' : params.arguments.text ?? ${JSON.stringify(LINES.join('\n'))};
      for (const one of text.split('\\n')) {
        console.error('stderr has', one);
        send({ method: 'notifications/message', params: { level: 'debug', data: 'its log has ' + one } });
        await setTimeout(20);
      }
      send({ id, result: { content: [{ type: 'text', text }] } });
      if (isFirst) process.exit();
    } else if (id !== undefined)
      send({ id, ...(results[method] ? { result: results[method] } : { error: { code: -32601, message: 'Unknown' } }) });
  }`;

const MAKE = { id: 'new', tool: 'vault__say', secret: true };
const USE = { tool: 'db__say', args: { text: '{{ steps.new.text }}' } };

test.each([
  ['as it makes it, and no line of one that it is sent', 'vault', [MAKE, USE]],
  ['when a new process reads it again for an undo', 'once', [MAKE, { wait: '1s' }, { ...USE, undo: USE }]],
])('the debug log has no secret that a server prints %s', async (_, vault, steps) => {
  const server = (name) => ({ type: 'stdio', cmd: process.execPath, args: ['loud.mjs', name] });
  const config = { mode: 'auto', extensions: { vault: server(vault), db: server('db') } };
  const { write, options } = await prepare({ model: false, config, recipes: { go: { steps } } });
  write('loud.mjs', SERVER);
  const { code, stderr } = await skein(['run', 'go'], {
    ...options,
    ownProcess: true,
    env: { ...options.env, LOG_LEVEL: 'debug' },
  });
  expect([code, stderr]).toEqual([0, expect.stringContaining('stderr has')]);
  expect(LINES.flatMap((line) => placesWith(line, { stderr }))).toEqual([]);
});
