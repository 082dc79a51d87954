import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { collect } from '../../src/extensions/commands/output.ts';
import { until } from '../support/process.ts';

test('of a flood of lines, progress shows the first and the last, and the result has all', async () => {
  const stream = new PassThrough();
  const lines: string[] = [];
  const read = collect(stream, { onData() {}, onLine: (line) => lines.push(line) });
  for (let line = 1; line <= 1000; line++) stream.write(`${line}\n`);
  await until(() => lines.includes('1000'));
  stream.end();
  expect((await read()).text.trim().split('\n')).toHaveLength(1000);
  expect(lines).toEqual(['1', '1000']);
});
