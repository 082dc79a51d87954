import { showJson } from '../chat/cards/text.ts';
import type { AuditRecord } from '../session/audit.ts';

export interface Format {
  header?: string;
  /** One record, with its line ending. */
  line(record: AuditRecord): string;
}

/** Text on one line, with whatever could move the cursor or hide from the reader spelt out. */
const visible = (text: string) =>
  showJson(text)
    .slice(1, -1)
    .replace(/\\(["\\])/g, '$1');

function readable(record: AuditRecord): string {
  const { time, event, actor, requester, channel, session, recipe, recipeHash, revision, args } = record;
  const head = [`${time.slice(0, 19)}Z`, event, record.tool, record.outcome, `by ${actor}`];
  const context = [
    requester && `asked by ${requester}`,
    `in ${channel}`,
    `session ${session}`,
    recipe && `recipe ${recipe} (${recipeHash?.slice(0, 12)})`,
    revision && `revision ${revision}`,
  ];
  const lines = [
    head.filter(Boolean).join('  '),
    context.filter(Boolean).join(', '),
    record.rule && `rule: ${record.rule}`,
    record.ruleName && `rule name: ${record.ruleName}`,
    record.requestReason && `asked for because: ${record.requestReason}`,
    record.previewHash && `preview: ${record.previewHash}${record.previewNote ? `. ${record.previewNote}` : ''}`,
    record.reason && `reason: ${record.reason}`,
    args && `args: ${JSON.stringify(args)}`,
  ];
  return `${lines.flatMap((line) => (line ? visible(line) : [])).join('\n    ')}\n`;
}

const COLUMNS = [
  'time',
  'event',
  'actor',
  'requester',
  'channel',
  'session',
  'run',
  'recipe',
  'recipeHash',
  'call',
  'tool',
  'revision',
  'args',
  'rule',
  'outcome',
  'reason',
  'ruleName',
  'requestReason',
  'previewHash',
  'previewNote',
] as const satisfies (keyof AuditRecord)[];

const FORMULA = /^\s*[=+\-@＝＋－＠]/;
// A spreadsheet rounds an id such as 123456789012345678, and reads 12e345 as a power of ten and 3/4 as a date.
const NUMBER_OR_DATE = /^[\s.$(]*\d[\d\s.,:/%)e+-]*$/i;

/** Quotes alone do not keep a cell from being evaluated. A leading apostrophe does. */
function cell(value: AuditRecord[keyof AuditRecord] = ''): string {
  if (typeof value === 'number') return `${value}`;
  const text = visible(typeof value === 'string' ? value : JSON.stringify(value));
  const guard = FORMULA.test(text) || NUMBER_OR_DATE.test(text) ? "'" : '';
  return text && `"${guard}${text.replaceAll('"', '""')}"`;
}

export const FORMATS: Record<'text' | 'json' | 'csv', Format> = {
  text: { line: readable },
  json: { line: (record) => `${showJson(record, 0)}\n` },
  csv: {
    header: `${COLUMNS.join(',')}\r\n`,
    line: (record) => `${COLUMNS.map((column) => cell(record[column])).join(',')}\r\n`,
  },
};
