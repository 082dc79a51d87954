// The state only refers to a step's long result. This reads in those that a template or the model comes to need.

import { yieldIfBusy } from '../../common/event-loop.ts';
import { parseJsonKeepingDigits } from '../../common/json.ts';
import { mapWrittenNumbers } from '../../common/written-numbers.ts';
import { InputError } from '../../config/errors.ts';
import { MASK } from '../../config/secrets/index.ts';
import type { Execution, StepState } from '../../session/agents.ts';
import type { StoredResult } from '../../session/events.ts';
import { resultOf } from '../../session/execution.ts';
import type { HistoryMessage } from '../../session/history.ts';
import { outputText } from '../../session/history.ts';
import type { Session } from '../../session/session.ts';
import { begunSteps } from '../../session/step-tree.ts';
import { maskedExcerpt, RESULT_CHARS } from '../calls/results.ts';
import type { MoveContext } from '../context.ts';
import { dataAsWritten } from './written-data.ts';

/** Of the texts that a worker keeps after it has read them. */
const MAX_CACHED_CHARS = 16_000_000;
/** A template that goes through a loop's results would otherwise be rendered once for each. */
const ROUNDS_BEFORE_ALL = 8;
/** Of a result's text, beyond which its data is not posted or told to the model. */
const MAX_SHOWN_DATA = 1_000_000;

interface Blob {
  text: string;
  /** Parsed when it is first read. */
  data?: unknown;
}

const caches = new WeakMap<Session, { blobs: Map<string, Blob>; chars: number }>();

async function readBlob(session: Session, id: string): Promise<Blob> {
  const cache = caches.get(session) ?? { blobs: new Map<string, Blob>(), chars: 0 };
  caches.set(session, cache);
  const cached = cache.blobs.get(id);
  if (cached) return cached;
  await yieldIfBusy();
  const blob = { text: (await session.getBlob(id)).toString() };
  cache.blobs.set(id, blob);
  cache.chars += blob.text.length;
  for (const [oldest, { text }] of cache.blobs) {
    if (cache.chars <= MAX_CACHED_CHARS) break;
    cache.blobs.delete(oldest);
    cache.chars -= text.length;
  }
  return blob;
}

function dataIn(blob: Blob): unknown {
  blob.data ??= parseJsonKeepingDigits(blob.text);
  return blob.data;
}

/** Gives a result's text or data whole, or throws an InputError that says why it cannot. */
export type ReadResult = (result: StoredResult, part: 'text' | 'data') => unknown;

/**
 * Runs `use`, which cannot wait, until it has had each result that it reads. It may run more than once, so it must
 * change nothing.
 */
export async function withResults<T>(session: Session, execution: Execution, use: (read: ReadResult) => T): Promise<T> {
  const blobs = new Map<string, Blob>();
  const wanted = new Set<string>();
  const read: ReadResult = (result, part) => {
    const why = result.missing?.[part];
    if (why) throw new InputError(`a step's ${part} is not there whole, since ${why}.`);
    const id = part === 'text' ? result.blob : result.dataBlob;
    if (!id) return result[part];
    const blob = blobs.get(id) ?? caches.get(session)?.blobs.get(id);
    if (!blob) return void wanted.add(id);
    if (result.blobIsMasked && blob.text.includes(MASK))
      throw new InputError(`a step's ${part} was stored with its secrets masked. Run the recipe anew.`);
    return part === 'text' ? blob.text : dataIn(blob);
  };

  for (let round = 1; ; round++) {
    try {
      const value = use(read);
      if (wanted.size === 0) return value;
    } catch (error) {
      if (wanted.size === 0) throw error;
    }
    const all = round === ROUNDS_BEFORE_ALL ? blobsOf(execution) : [];
    for (const id of new Set([...wanted, ...all])) blobs.set(id, await readBlob(session, id));
    wanted.clear();
  }
}

const blobsOf = ({ steps }: Execution): string[] =>
  [...begunSteps(steps)].flatMap(({ step: { result } }) => [result?.blob ?? [], result?.dataBlob ?? []].flat());

/** A step's result as it is posted. */
export function showResult({ session, secrets }: MoveContext, execution: Execution, step: StepState) {
  const result = { ...resultOf(step), missing: undefined, blobIsMasked: false };
  return withResults(session, execution, (read) => {
    const text = `${read(result, 'text')}`;
    const source = () => (read(result, 'text') as string | undefined)?.slice(0, result.stdout?.length);
    return {
      text: result.blob ? maskedExcerpt(secrets, text, RESULT_CHARS, step.call?.id) : text,
      data:
        text.length <= MAX_SHOWN_DATA
          ? mapWrittenNumbers(dataAsWritten(read(result, 'data'), source), String)
          : undefined,
    };
  });
}

/** A history in which each note on a step has the step's output in its text. */
export async function withOutputs(
  { session, secrets }: MoveContext,
  history: HistoryMessage[],
): Promise<HistoryMessage[]> {
  const messages: HistoryMessage[] = [];
  for (const message of history) {
    if (message.kind !== 'note' || !message.output) {
      messages.push(message);
      continue;
    }
    const { call, blob, data, dataBlob } = message.output;
    const text = blob ? maskedExcerpt(secrets, (await readBlob(session, blob)).text, RESULT_CHARS, call) : '';
    const json = dataBlob && dataBlob !== blob ? await readBlob(session, dataBlob) : undefined;
    const more = json && json.text.length <= MAX_SHOWN_DATA ? dataIn(json) : data;
    messages.push({ ...message, text: message.text + outputText(text, more), output: undefined });
  }
  return messages;
}
