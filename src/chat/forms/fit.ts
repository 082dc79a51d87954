import type { Answers, Field, Form, InboundHandler, Reply } from '../port.ts';

// Makes a form's values ones that every platform's controls can hold, and reads the answers back.

const MAX_PARTS = 12;
/** Each part leaves room to type. */
const FILL = 0.8;
/** A part's key has its number, and a mark if it starts a line. */
const PART = /^(.*)~(\d+)(-line)?$/s;

const isDate = (value: string) => /^\d{4}-\d\d-\d\d$/.test(value) && new Date(value).toJSON()?.startsWith(value);

/** A picker has no seconds, and Slack's takes only a Unix time of ten digits. */
const isWholeMinute = (value: string): boolean =>
  /^\d{10}$/.test(`${Date.parse(value) / 1000}`) && new Date(value).toJSON().replace(':00.000Z', ':00Z') === value;

export const fitsForm = (value: string, limit: number): boolean =>
  value.length <= limit || partsOf(value, limit).length <= MAX_PARTS;

/** `handler`, for a platform whose fields hold `limit` characters. */
export function withFittedForms(handler: InboundHandler, limit: number): InboundHandler {
  const fit = (reply: Reply): Reply => (reply && 'form' in reply ? { form: fitForm(reply.form, limit) } : reply);
  return {
    ...handler,
    command: (command) => handler.command(command).then(fit),
    click: (click) => handler.click(click).then(fit),
    submit: (submission) => handler.submit({ ...submission, values: joinParts(submission.values) }).then(fit),
  };
}

export const fitForm = (form: Form, limit: number): Form => ({
  ...form,
  fields: form.fields.map(withFittingKind).flatMap((field) => inParts(field, limit)),
});

/** A control drops a value that it cannot hold, so such a value gets a text box. */
function withFittingKind(field: Field): Field {
  const { kind, value, options = [] } = field;
  if (!value || field.live || kind === 'file' || kind === 'multiline' || kind === 'secret') return field;
  const holds = {
    text: !value.includes('\n'),
    number: /^-?\d+(\.\d+)?$/.test(value),
    boolean: value === 'true' || value === 'false',
    date: isDate(value),
    datetime: isWholeMinute(value),
    select: options.includes(value),
    multiselect: value.split('\n').every((one) => options.includes(one)),
  };
  return holds[kind] ? field : { ...field, kind: value.includes('\n') ? 'multiline' : 'text' };
}

function inParts(field: Field, limit: number): Field[] {
  const { key, label, value = '' } = field;
  if (value.length <= limit) return [field];
  const parts = partsOf(value, limit);
  return parts.map(({ text, startsLine }, index) => ({
    key: index === 0 ? key : `${key}~${index}${startsLine ? '-line' : ''}`,
    label: `${label} (${index + 1} of ${parts.length})`,
    hint: index === 0 ? field.hint : `Goes on from the field above${startsLine ? '' : ', in the same line'}.`,
    kind: 'multiline',
    required: index === 0 && field.required,
    value: text,
  }));
}

/** Cut where trimming loses nothing: before a line that is not indented, or else between two characters that can be seen. */
function partsOf(value: string, limit: number): { text: string; startsLine: boolean }[] {
  const room = Math.floor(limit * FILL);
  const parts = [];
  let [start, startsLine] = [0, false];
  while (value.length - start > room && parts.length <= MAX_PARTS) {
    const head = value.slice(start, start + room);
    const lastOf = (pattern: RegExp) => [...head.matchAll(pattern)].findLast(({ index }) => index > room / 2)?.index;
    const lineEnd = lastOf(/(?<=\S)\n(?=\S)/g);
    const end = lineEnd ?? lastOf(/(?<=\S)(?=\S)/gu) ?? room;
    parts.push({ text: head.slice(0, end), startsLine });
    startsLine = lineEnd !== undefined;
    start += end + Number(startsLine);
  }
  return [...parts, { text: value.slice(start), startsLine }];
}

/** Puts each value that was in parts together again. It needs no form, so it works after a restart. */
export function joinParts(answers: Answers): Answers {
  const joined = Object.fromEntries(Object.entries(answers).filter(([key]) => !PART.test(key)));
  const parts = Object.keys(answers).flatMap((key) => {
    const [, of, index, startsLine] = PART.exec(key) ?? [];
    return of === undefined ? [] : { of, index: Number(index), startsLine, text: `${answers[key]}` };
  });
  for (const { of, startsLine, text } of parts.sort((a, b) => a.index - b.index))
    joined[of] = `${joined[of] ?? ''}${startsLine ? '\n' : ''}${text}`;
  return joined;
}
