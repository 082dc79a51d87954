import { yieldIfBusy } from '../common/event-loop.ts';
import type { ToolResult } from '../extensions/index.ts';
import type { DraftOf, FileRef } from '../session/events.ts';
import type { Call, State } from '../session/state.ts';
import { UnstorableError } from '../store/database.ts';
import type { MoveContext } from './context.ts';

/** Characters that the model gets of one result, and of all the results of one turn. */
export const RESULT_CHARS = 16_000;
const TURN_CHARS = 48_000;
const MIN_CHARS = 2000;
/** Instructions with no middle would be followed all the same, so they get this many times the room. */
const INSTRUCTIONS_FACTOR = 4;

/** Of a step's structured result, which later steps read from the log. */
const MAX_DATA_CHARS = 1_000_000;

type StoredResult = Pick<DraftOf<'call_finished'>, 'text' | 'blob' | 'data' | 'files' | 'warning'>;

/** The start and the end of a long text, and how to read the rest, if that is kept under an `id`. */
export function excerpt(text: string, limit: number, id?: string): string {
  // Through a buffer, since a slice would keep the whole text in memory.
  const copy = (part: string) => Buffer.from(part).toString();
  const head = copy(text.slice(0, Math.floor(limit * 0.75)));
  const tail = copy(text.slice(-Math.floor(limit * 0.25)));
  const gap = `${text.length - head.length - tail.length} of ${text.length} characters are left out here`;
  return `${head}\n\n[${gap}.${id ? ` Page or search them with results__read, id "${id}".` : ''}]\n\n${tail}`;
}

function charsFor({ calls }: State, call: Call): number {
  if (call.step) return RESULT_CHARS;
  const siblings = Object.values(calls).filter(
    ({ agent, turn, step }) => agent === call.agent && turn === call.turn && !step,
  );
  return Math.min(RESULT_CHARS, Math.max(MIN_CHARS, TURN_CHARS / siblings.length));
}

/** Moves what is big or binary in a result to the blob table. What cannot be stored is left out, with a warning. */
export async function storeResult(
  { session, secrets, log }: MoveContext,
  call: Call,
  result: Omit<ToolResult, 'outcome'>,
): Promise<StoredResult> {
  const warnings = result.warning ? [result.warning] : [];
  const store = (what: string, content: Uint8Array | string) =>
    session.putBlob(content).catch((error) => {
      if (!(error instanceof UnstorableError)) throw error;
      log.error({ session: session.thread.id, call: call.id, err: error }, 'could not store a result');
      warnings.push(`${what} could not be kept: ${error.message}.`);
      return undefined;
    });

  const limit = charsFor(session.state, call) * (result.isInstructions ? INSTRUCTIONS_FACTOR : 1);
  // Masked before any cut, which could leave half of a secret. A step's short result stays real, for the next step.
  const staysReal = call.step && !call.attempt && result.text.length <= limit;
  const text = staysReal ? secrets.maskSignIns(result.text) : await secrets.maskLong(result.text);
  await yieldIfBusy();
  const blob = text.length > limit ? await store('The whole result', text) : undefined;
  const files: FileRef[] = [];
  for (const { bytes, ...file } of result.files ?? []) {
    const stored = await store(`The file ${file.name}`, bytes);
    if (stored) files.push({ ...file, blob: stored });
  }
  const { data } = result;
  return {
    text: text.length > limit ? excerpt(text, limit, blob && call.id) : text,
    blob,
    data:
      call.step && data !== undefined && JSON.stringify(data).length <= MAX_DATA_CHARS
        ? secrets.maskSignIns(data)
        : undefined,
    files: files.length > 0 ? files : undefined,
    warning: warnings.join(' ') || undefined,
  };
}
