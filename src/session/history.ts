import type { FileRef, ModelCall, Person, Source, StoredResult, TextPart } from './events.ts';

export type StepOutput = { call?: string } & Pick<StoredResult, 'blob' | 'data' | 'dataBlob'>;

export type HistoryMessage =
  | { kind: 'said'; from: Person; at: number; text: string; files?: FileRef[]; timeZone?: string | null }
  | { kind: 'quoted'; from: Person; text: string; files?: FileRef[] }
  /** `output` is a step's long result, which is read in after the text when the model is asked. */
  | { kind: 'note'; text: string; sources?: Source[]; output?: StepOutput }
  | { kind: 'reply'; parts: (TextPart | ModelCall)[]; origin?: { model: string; prefix?: string } }
  | { kind: 'result'; call: string; ok: boolean; text: string; files?: FileRef[] };

/** The history of an agent whose model has refused its images. */
export const withoutImages = (history: HistoryMessage[]): HistoryMessage[] => [
  ...history.map((message) => ('files' in message ? { ...message, files: undefined } : message)),
  { kind: 'note', text: 'The images of this session were refused as unreadable, so you cannot see them.' },
];

export const hasReasoning = (message: HistoryMessage): boolean =>
  message.kind === 'reply' &&
  message.origin !== undefined &&
  message.parts.some(({ type, providerOptions }) => type === 'reasoning' || providerOptions);

/** Of a reply with no origin, any model is sent only the words and the calls. */
export const withoutReasoning = (history: HistoryMessage[]): HistoryMessage[] =>
  history.map((message) => (message.kind === 'reply' ? { ...message, origin: undefined } : message));

/** Drops what came in after the model last replied. Errors stay, as one may say that an outcome is unknown. */
export function withoutUnanswered(history: HistoryMessage[], cause: 'crash' | 'filter' = 'crash'): HistoryMessage[] {
  const answered = lastReplyIndex(history);
  const why = cause === 'crash' ? 'Skein stopped each time that it worked on it' : 'a content filter refused it';
  const leftOut = `is left out, since ${why}.`;
  return history.map((message, index) => {
    if (index <= answered) return message;
    if (message.kind === 'said' || message.kind === 'quoted') return { kind: 'note', text: `A message ${leftOut}` };
    if (message.kind !== 'result' || !message.ok) return message;
    return { ...message, files: undefined, text: `The call succeeded. Its result ${leftOut}` };
  });
}

export const lastReplyIndex = (history: HistoryMessage[]): number =>
  history.findLastIndex(({ kind }) => kind === 'reply');

const MAX_NOTED_DATA = 8000;

/** A step's result for the model: its text, and its data where that says more. */
export function outputText(text: string, data: unknown): string {
  const json = JSON.stringify(data ?? '');
  return data && json.length <= MAX_NOTED_DATA && !text.startsWith(json.charAt(0)) ? `${text}\n${json}` : text;
}
