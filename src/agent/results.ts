import { isUtf8 } from 'node:buffer';
import type { Secrets } from '../config/secrets.ts';
import type { ResultFile, ToolResult } from '../extensions/index.ts';
import type { DraftOf } from '../session/events.ts';
import type { Session } from '../session/session.ts';
import type { Call } from '../session/state.ts';

/** Characters that the model gets of one result, and of all the results of one turn. */
export const RESULT_CHARS = 16_000;
const TURN_CHARS = 48_000;
const MIN_CHARS = 2000;

/** Of a step's structured result, which later steps read from the log. */
const MAX_DATA_CHARS = 1_000_000;

type StoredResult = Pick<DraftOf<'call_finished'>, 'text' | 'blob' | 'data' | 'files'>;

/** The start and the end of a long text, and how to read the rest, which is kept under `id`. */
export function excerpt(text: string, limit: number, id: string): string {
  const head = text.slice(0, Math.floor(limit * 0.75)).toWellFormed();
  const tail = text.slice(-Math.floor(limit * 0.25)).toWellFormed();
  const gap = `${text.length - head.length - tail.length} of ${text.length} characters are left out here`;
  return `${head}\n\n[${gap}. Page or search them with results__read, id "${id}".]\n\n${tail}`;
}

export async function boundedText(session: Session, call: Call, text: string): Promise<StoredResult> {
  const siblings = Object.values(session.state.calls).filter(
    ({ agent, turn, step }) => agent === call.agent && turn === call.turn && !step,
  );
  const limit = call.step ? RESULT_CHARS : Math.min(RESULT_CHARS, Math.max(MIN_CHARS, TURN_CHARS / siblings.length));
  return text.length <= limit ? { text } : { text: excerpt(text, limit, call.id), blob: await session.putBlob(text) };
}

/** Moves what is big or binary in a result to the blob table. */
export async function storeResult(
  session: Session,
  call: Call,
  { text, data, files }: ToolResult,
): Promise<StoredResult> {
  const keepsData = call.step && data !== undefined && JSON.stringify(data).length <= MAX_DATA_CHARS;
  const stored = files?.map(async ({ bytes, ...file }) => ({ ...file, blob: await session.putBlob(bytes) }));
  return {
    ...(await boundedText(session, call, text)),
    data: keepsData ? data : undefined,
    files: stored && (await Promise.all(stored)),
  };
}

/** A file of text goes to the thread, where nothing else would mask it. */
export function maskedFile({ mask }: Secrets, file: ResultFile): ResultFile {
  if (!isUtf8(file.bytes)) return file;
  return { ...file, bytes: Buffer.from(mask(Buffer.from(file.bytes).toString())) };
}
