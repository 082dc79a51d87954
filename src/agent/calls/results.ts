import { yieldIfBusy } from '../../common/event-loop.ts';
import { MAX_DATA_TEXT } from '../../common/json.ts';
import { clip } from '../../common/text.ts';
import type { Secrets } from '../../config/secrets/index.ts';
import type { ToolResult } from '../../extensions/index.ts';
import { parseJson } from '../../extensions/index.ts';
import type { ToolCall } from '../../session/calls.ts';
import type { DraftOf, FileRef, StoredResult } from '../../session/events.ts';
import type { State } from '../../session/state.ts';
import { UnstorableError } from '../../store/database.ts';
import type { MoveContext } from '../context.ts';

/** Characters that the model gets of one result, and of all the results of one model turn. */
export const RESULT_CHARS = 16_000;
const MODEL_TURN_CHARS = 48_000;
const MIN_CHARS = 2000;
const HEADER_CHARS = 8000;
/** Instructions with no middle would be followed all the same, so they get this many times the room. */
const INSTRUCTIONS_FACTOR = 4;

/** A step's result that is longer is kept as a blob, so that neither the log nor the state grows with it. */
const INLINE_CHARS = 1000;

type Stored = Pick<DraftOf<'call_finished'>, keyof StoredResult | 'files' | 'warning'>;

type Returned = Omit<ToolResult, 'outcome'>;

/** Resolves with a blob's id, or with nothing when it cannot be stored. */
type Store = (what: string, content: Uint8Array | string) => Promise<string | undefined>;

/** The start and the end of a long text, and how to read the rest, if that is kept under an `id`. */
export const excerpt = (text: string, limit: number, id?: string): string =>
  cutMiddle(text, limit, id, (start, end) => text.slice(start, end));

/** The same, masked as it is cut, since half of a secret could no longer be found. */
export const maskedExcerpt = ({ maskSlice }: Secrets, text: string, limit: number, id?: string): string =>
  cutMiddle(text, limit, id, (start, end) => maskSlice(text, start, end));

/** Through a buffer, since a slice would keep the whole text in memory. */
const copyOf = (slice: string) => Buffer.from(slice).toString();

function cutMiddle(text: string, limit: number, id: string | undefined, slice: (start: number, end: number) => string) {
  const part = (start: number, end: number) => copyOf(slice(start, end));
  if (text.length <= limit) return part(0, text.length);
  const [head, tail] = [Math.floor(limit * 0.75), Math.floor(limit * 0.25)];
  const gap = `${text.length - head - tail} of ${text.length} characters are left out here`;
  const advice = id ? ` Page or search them with results__read, id "${id}".` : '';
  return `${part(0, head)}\n\n[${gap}.${advice}]\n\n${part(text.length - tail, text.length)}`;
}

function charsFor({ calls }: State, call: ToolCall): number {
  if (call.kind !== 'model') return RESULT_CHARS;
  const siblings = Object.values(calls).filter(
    (one) => one.kind === 'model' && one.agent === call.agent && one.modelTurn === call.modelTurn,
  );
  return Math.min(RESULT_CHARS, Math.max(MIN_CHARS, MODEL_TURN_CHARS / siblings.length));
}

/** Moves what is big or binary in a result to the blob table. What cannot be stored is left out, with a warning. */
export async function storeResult(
  context: MoveContext,
  call: ToolCall,
  result: Returned,
  isError = false,
): Promise<Stored> {
  const { session, log } = context;
  const warnings = result.warning ? [result.warning] : [];
  const store: Store = (what, content) =>
    session.putBlob(content).catch((error) => {
      if (!(error instanceof UnstorableError)) throw error;
      log.error({ session: session.thread.id, call: call.id, err: error }, 'could not store a result');
      warnings.push(`${what} could not be kept: ${error.message}.`);
      return undefined;
    });

  if (result.isSecret) return { text: result.text, http: result.http, isSecret: true };
  const stored = await (call.kind === 'step'
    ? storeForSteps(context, call, result, store, isError)
    : storeMasked(context, call, result, store));
  const files: FileRef[] = [];
  for (const { bytes, ...file } of result.files ?? []) {
    const blob = await store(`The file ${file.name}`, await context.secrets.maskShortLivedFile(bytes));
    if (blob) files.push({ ...file, blob });
  }
  return { ...stored, files: files.length > 0 ? files : undefined, warning: warnings.join(' ') || undefined };
}

/** Only the model and people read it. */
async function storeMasked(
  { session, secrets }: MoveContext,
  call: ToolCall,
  result: Returned,
  store: Store,
): Promise<StoredResult> {
  const limit = charsFor(session.state, call) * (result.isInstructions ? INSTRUCTIONS_FACTOR : 1);
  const text = await secrets.maskLong(result.text);
  const told = (body: string) =>
    result.http && call.kind === 'model' ? withHead(body, secrets.maskData(result.http)) : body;
  if (text.length <= limit) return { text: told(text) };
  await yieldIfBusy();
  const blob = await store('The whole result', text);
  return { text: told(excerpt(text, limit, blob && call.id)), blob, blobIsMasked: true };
}

/** An HTTP answer's status and headers, and then its text. Without them, a first page would look like the whole. */
function withHead(text: string, { status, headers }: NonNullable<ToolResult['http']>): string {
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${clip(value, HEADER_CHARS)}`);
  // The text of an error begins with the status already.
  if (text.startsWith(`HTTP ${status}`)) return [text, lines.join('\n')].filter(Boolean).join('\n\n');
  return [[`HTTP ${status}`, ...lines].join('\n'), text].filter(Boolean).join('\n\n');
}

/** A later step may send it on, so it is kept whole and real. */
async function storeForSteps(
  { secrets }: MoveContext,
  call: ToolCall,
  result: Returned,
  store: Store,
  isError: boolean,
): Promise<StoredResult> {
  const { text, data, http } = secrets.maskShortLived({ text: result.text, data: result.data, http: result.http });
  const stdout = result.streams && (await storeStandardOutput(secrets, result, result.streams, store, isError));
  const stored: StoredResult = { text, data, http, stdout };
  const missing = { text: result.overLimit, data: result.overLimit };
  if (text.length > (isError ? RESULT_CHARS : INLINE_CHARS)) {
    await yieldIfBusy();
    stored.blob = await store('The whole result', text);
    // An error is quoted in the run's ending. Of any other result, the trace shows only the start.
    stored.text = isError
      ? maskedExcerpt(secrets, text, RESULT_CHARS, stored.blob && call.id)
      : `${copyOf(secrets.maskSlice(text, 0, INLINE_CHARS))}…`;
    if (!stored.blob) missing.text ??= 'it could not be stored';
  }
  const json = JSON.stringify(data) ?? '';
  if (json.length > INLINE_CHARS) {
    const isText = stored.blob && (json === text || json === JSON.stringify(parseJson(text)));
    stored.dataBlob = isText ? stored.blob : await store("The result's data", json);
    stored.data = undefined;
    if (!stored.dataBlob) missing.data ??= 'it could not be stored';
  }
  if (data === undefined && text.length > MAX_DATA_TEXT)
    missing.data ??= `its text is over the limit of ${MAX_DATA_TEXT} characters for reading it as JSON`;
  return missing.text || missing.data ? { ...stored, missing } : stored;
}

async function storeStandardOutput(
  { maskShortLived }: Secrets,
  { overLimit }: Returned,
  streams: NonNullable<Returned['streams']>,
  store: Store,
  isError: boolean,
): Promise<StoredResult['stdout']> {
  const { stdout, printed } = maskShortLived({ stdout: streams.stdout, printed: streams.printed });
  const { length } = stdout.trimEnd();
  const place = { length, end: stdout.slice(length), hasFailed: isError || undefined };
  if (printed === stdout) return place;
  const lost = (why: string) => ({ ...place, exact: { text: '', missing: { text: why } } });
  if (overLimit || printed === undefined) return lost(overLimit ?? 'its output is not UTF-8');
  // Always as a blob, since nothing but a later step may read it. A secret may hide among its escapes.
  const blob = await store('The exact output', printed);
  return blob ? { ...place, exact: { text: '', blob } } : lost('it could not be stored');
}
