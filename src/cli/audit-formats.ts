import { showJson } from '../chat/cards/text.ts';
import type { AuditRecord } from '../session/audit.ts';
import type { ChangeRow } from './audit-changes.ts';

export interface Format<Row> {
  header?: string;
  /** One record, with its line ending. */
  line(row: Row): string;
}

/** Text on one line, with whatever could move the cursor or hide from the reader spelt out. */
export const visible = (text: string) =>
  showJson(text)
    .slice(1, -1)
    .replace(/\\(["\\])/g, '$1');

/** A list that is fetched for a form has a recipe, and no hash until that has its values. */
const shortHash = (hash?: string) => (hash ? ` (${hash.slice(0, 12)})` : '');

function readable(record: AuditRecord): string {
  const { time, event, actor, requester, channel, session, recipe, recipeHash, revision, args } = record;
  const head = [`${time.slice(0, 19)}Z`, event, record.tool, record.outcome, `by ${actor}`];
  const context = [
    requester && `asked by ${requester}`,
    record.onBehalfOf && `for ${record.onBehalfOf}`,
    record.token && `token ${record.token}`,
    channel && `in ${channel}`,
    session && `session ${session}`,
    record.configHash && `hash ${record.configHash}`,
    recipe && `recipe ${recipe}${shortHash(recipeHash)}`,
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
  return indented(lines);
}

const indented = (lines: (string | false | undefined)[]) =>
  `${lines.flatMap((line) => (line ? visible(line) : [])).join('\n    ')}\n`;

const KINDS: Record<NonNullable<ChangeRow['kind']>, string> = {
  step: 'a step',
  undo: 'an undo',
  'clean-up': 'a clean-up',
  model: "a model's call",
  check: 'a retry check',
};

function readableChange(row: ChangeRow): string {
  const { time, tool, outcome, resolution, requester, requestReason, approvers, recipe, recipeCommit, link } = row;
  const person = (id = '', name?: string) => (name ? `${name} (${id})` : id);
  return indented([
    `${time.slice(0, 19)}Z  ${tool}  ${outcome}${resolution ? ` (${resolution})` : ''}`,
    row.kind && `sent as: ${KINDS[row.kind]}`,
    `asked by: ${person(requester, row.requesterName)}${requestReason ? `, because: ${requestReason}` : ''}`,
    row.token && `with the token: ${row.token}`,
    row.onBehalfOf && `for: ${row.onBehalfOf}`,
    `approved by: ${approvers.map((id, index) => person(id, row.approverNames[index])).join(', ') || 'nobody was asked'}`,
    row.brokenGlass && `glass broken by ${row.brokenGlass}`,
    `rule: ${row.ruleName ? `"${row.ruleName}", ` : ''}${row.rule}`,
    `args: ${JSON.stringify(row.args)}`,
    row.previewHash && `preview: ${row.previewHash}`,
    // The bar keeps a server's text from passing for a line of the row.
    ...(row.previewText?.trimEnd().split(/\r?\n/) ?? []).map((line) => `| ${line}`),
    recipe && `recipe: ${recipe}${shortHash(row.recipeHash)}${recipeCommit ? `, commit ${recipeCommit}` : ''}`,
    `thread: ${link ?? `in ${row.channel}`}, session ${row.session}`,
  ]);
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
  'configHash',
] as const satisfies (keyof AuditRecord)[];

const CHANGE_COLUMNS = [
  'time',
  'tool',
  'requester',
  'requesterName',
  'requestReason',
  'approvers',
  'approverNames',
  'rule',
  'ruleName',
  'args',
  'previewHash',
  'recipe',
  'recipeHash',
  'recipeCommit',
  'brokenGlass',
  'outcome',
  'resolution',
  'channel',
  'session',
  'call',
  'link',
  'kind',
  'previewText',
  'token',
  'onBehalfOf',
] as const satisfies (keyof ChangeRow)[];

const FORMULA = /^\s*[=+\-@＝＋－＠]/;
// A spreadsheet rounds an id such as 123456789012345678, and reads 12e345 as a power of ten and 3/4 as a date.
const NUMBER_OR_DATE = /^[\s.$(]*\d[\d\s.,:/%)e+-]*$/i;

/** Quotes alone do not keep a cell from being evaluated. A leading apostrophe does. */
function cell(value: unknown = ''): string {
  if (Array.isArray(value)) return cell(value.some(Boolean) ? value.join('; ') : '');
  if (typeof value === 'number') return `${value}`;
  const text = visible(typeof value === 'string' ? value : JSON.stringify(value));
  const guard = FORMULA.test(text) || NUMBER_OR_DATE.test(text) ? "'" : '';
  return text && `"${guard}${text.replaceAll('"', '""')}"`;
}

function formatsFor<Row>(
  text: (row: Row) => string,
  columns: readonly (keyof Row)[],
): Record<'text' | 'json' | 'csv', Format<Row>> {
  return {
    text: { line: text },
    json: { line: (row) => `${showJson(row, 0)}\n` },
    csv: {
      header: `${columns.join(',')}\r\n`,
      line: (row) => `${columns.map((column) => cell(row[column])).join(',')}\r\n`,
    },
  };
}

export const FORMATS = formatsFor<AuditRecord>(readable, COLUMNS);
export const CHANGE_FORMATS = formatsFor<ChangeRow>(readableChange, CHANGE_COLUMNS);
