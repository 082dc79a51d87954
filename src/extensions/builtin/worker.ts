import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { untilAborted, withDeadline } from '../../common/abort.ts';

const MAX_MS = 60_000;
const MAX_HEAP_MB = 512;

/**
 * Parses a stranger's document on a thread of its own, where it can neither stall the bot nor use up its heap.
 * `parse` is the source of a function from the package's exports and `input` to text.
 */
export async function inWorker(
  packageName: string,
  parse: string,
  input: unknown,
  signal?: AbortSignal,
): Promise<string> {
  const source = `
    const { parentPort, workerData: { library, input } } = require('node:worker_threads');
    Promise.resolve((${parse})(require(library), input)).then((text) => parentPort.postMessage(text));`;
  const worker = new Worker(source, {
    eval: true,
    execArgv: [],
    workerData: { library: createRequire(import.meta.url).resolve(packageName), input },
    resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB },
  });
  try {
    const answer = once(worker, 'message');
    const [text] = await withDeadline(MAX_MS, signal ? [signal] : [], (deadline) => untilAborted(answer, deadline));
    return text;
  } finally {
    await worker.terminate();
  }
}
