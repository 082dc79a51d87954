import { secretsOf } from '../app/assemble.ts';
import { loadConfig } from '../app/config.ts';
import { DAY_MS } from '../config/duration.ts';
import { InputError } from '../config/errors.ts';
import { glob } from '../policy/match.ts';
import type { AuditRecord } from '../session/audit.ts';
import { auditPages } from '../store/audit.ts';
import { openDatabase } from '../store/open.ts';
import { readChanges } from './audit-changes.ts';
import { CHANGE_FORMATS, FORMATS, type Format } from './audit-formats.ts';
import { EXIT } from './exit.ts';
import { checkUser, print, readTime } from './listing.ts';

interface Options {
  since?: string;
  until?: string;
  changes?: boolean;
  user?: string;
  tool?: string;
  recipe?: string;
  json?: boolean;
  csv?: boolean;
}

type Filtered = Pick<AuditRecord, 'time' | 'requester' | 'tool' | 'recipe' | 'onBehalfOf'> & {
  actor?: string;
  approvers?: unknown[];
};

export async function audit(options: Options): Promise<number> {
  const { json, csv } = options;
  if (json && csv) throw new InputError('Give --json or --csv, not both.');
  const kind = json ? 'json' : csv ? 'csv' : 'text';
  const since = options.since === undefined ? 0 : readTime('--since', options.since);
  const until =
    options.until === undefined ? Infinity : readTime('--until', options.until) + (isDate(options.until) ? DAY_MS : 0);
  if (until <= since) throw new InputError('--until must come after --since.');
  const isInTime = (time: string) => Date.parse(time) >= since && Date.parse(time) < until;
  const wanted = filterOf(options);
  const config = loadConfig();
  const secrets = secretsOf(config);
  const { db, close } = await openDatabase(config);

  async function printAll<Row extends Filtered>(format: Format<Row>, pages: AsyncIterable<Row[]> | Row[][]) {
    let found = 0;
    await print(format.header ?? '');
    for await (const page of pages) {
      const rows = secrets.maskData(page.filter((row) => isInTime(row.time) && wanted(row)));
      found += rows.length;
      if (!(await print(rows.map(format.line).join('')))) break;
    }
    if (found === 0 && kind === 'text') console.error('No audit record matches.');
  }

  try {
    if (options.changes)
      await printAll(
        CHANGE_FORMATS[kind],
        (await readChanges(db, isInTime)).map((row) => [row]),
      );
    else await printAll(FORMATS[kind], auditPages(db, since));
    return EXIT.done;
  } finally {
    await close();
  }
}

const isDate = (text: string) => /^\d{4}-\d\d-\d\d$/.test(text.trim());

function filterOf({ user, tool, recipe }: Options): (record: Filtered) => boolean {
  checkUser(user);
  if (tool === '') throw new InputError('--tool: is empty. Give a name such as ops__deploy, or "ops__*".');
  return (record) =>
    (!user ||
      [record.actor, record.requester, record.onBehalfOf, ...(record.actor ? [] : (record.approvers ?? []))].includes(
        user,
      )) &&
    (recipe === undefined || record.recipe === recipe.toLowerCase()) &&
    (!tool || (record.tool !== undefined && glob(tool.toLowerCase(), record.tool.toLowerCase())));
}
