import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { text as textOf } from 'node:stream/consumers';
import { serialize } from 'node:v8';
import { untilAborted, withDeadline } from '../../common/abort.ts';
import { createQueue } from '../../common/queue.ts';
import { startGroup } from '../processes.ts';

const MAX_MS = 60_000;
const MAX_MEMORY_MB = 300;
const AT_ONCE = 2;

// A limit on the heap would miss the buffers that a file inflates into. So one thread parses, and the other watches.
const PROGRAM = `
  const { Worker } = require('node:worker_threads');
  const answer = (fields) => process.stdout.write(JSON.stringify(fields), () => process.kill(process.pid, 'SIGKILL'));
  const { source, ...workerData } = require('node:v8').deserialize(require('node:fs').readFileSync(0));
  new Worker(source, { eval: true, workerData, stdout: true })
    .on('message', answer)
    .on('error', (error) => answer({ problem: error.message }));
  setInterval(() => {
    if (process.memoryUsage.rss() > ${MAX_MEMORY_MB} * 2 ** 20) process.kill(process.pid, 'SIGKILL');
  }, 5);`;

const lanes = createQueue();
let documents = 0;

/**
 * Parses a stranger's document in a process of its own, where it can neither stall the bot nor use up its memory.
 * `parse` is the source of a function from the package's exports and `input` to text.
 */
export function parseApart(packageName: string, parse: string, input: unknown, signal?: AbortSignal): Promise<string> {
  const source = `
    const { parentPort, workerData: { library, input } } = require('node:worker_threads');
    Promise.resolve((${parse})(require(library), input))
      .then((text) => ({ text }), (error) => ({ problem: String(error.message) }))
      .then((fields) => parentPort.postMessage(fields));`;
  const library = createRequire(import.meta.url).resolve(packageName);
  const result = lanes.run(`${documents++ % AT_ONCE}`, () =>
    withDeadline(MAX_MS, signal ? [signal] : [], (deadline) => run(serialize({ source, library, input }), deadline)),
  );
  return signal ? untilAborted(result, signal) : result;
}

async function run(job: Buffer, signal: AbortSignal): Promise<string> {
  signal.throwIfAborted();
  const { child, stop } = await startGroup({ cmd: process.execPath, args: ['-e', PROGRAM], cwd: tmpdir(), env: {} });
  try {
    child.stderr.resume();
    child.stdin.end(job);
    const output = await untilAborted(textOf(child.stdout), signal);
    if (!output.endsWith('}')) throw new Error(`Reading it takes over the limit of ${MAX_MEMORY_MB} MB of memory.`);
    const { text, problem } = JSON.parse(output);
    if (problem !== undefined) throw new Error(problem);
    return text;
  } finally {
    await stop();
  }
}
