import { secretsOf } from '../app/assemble.ts';
import { loadConfig } from '../app/config.ts';
import { systemClock } from '../common/clock.ts';
import { parseDuration, parseTime } from '../config/duration.ts';
import { InputError } from '../config/errors.ts';
import { glob } from '../policy/match.ts';
import type { AuditRecord } from '../session/audit.ts';
import { auditPages } from '../store/audit.ts';
import { openDatabase } from '../store/open.ts';
import { FORMATS } from './audit-formats.ts';
import { EXIT } from './exit.ts';

interface Options {
  since?: string;
  user?: string;
  tool?: string;
  json?: boolean;
  csv?: boolean;
}

export async function audit(options: Options): Promise<number> {
  const { json, csv } = options;
  if (json && csv) throw new InputError('Give --json or --csv, not both.');
  const format = FORMATS[json ? 'json' : csv ? 'csv' : 'text'];
  const since = options.since === undefined ? 0 : readTime('--since', options.since);
  const wanted = filterOf(options);
  const config = loadConfig();
  const secrets = secretsOf(config);
  const { db, close } = await openDatabase(config);
  try {
    let found = 0;
    await print(format.header ?? '');
    for await (const page of auditPages(db, since)) {
      const records = secrets.maskData(page.filter(wanted));
      found += records.length;
      if (!(await print(records.map(format.line).join('')))) break;
    }
    if (found === 0 && format === FORMATS.text) console.error('No audit record matches.');
    return EXIT.done;
  } finally {
    await close();
  }
}

/** Waits for a slow reader, and resolves to false once there is none. */
const print = (text: string) =>
  new Promise<boolean>((resolve) => process.stdout.write(text, (error) => resolve(!error)));

function readTime(flag: string, text: string): number {
  const span = parseDuration(text);
  const at = span ? systemClock.now() - span : parseTime(text);
  if (at !== undefined) return at;
  throw new InputError(`${flag}: "${text}" is not a time. Write it as 7d, 2026-03-01 or 2026-03-01T09:30.`);
}

function filterOf({ user, tool }: Options): (record: AuditRecord) => boolean {
  if (user !== undefined && !/^\w+:\S/.test(user)) {
    throw new InputError(`--user: "${user}" is not an id. Write it as slack:U0123, discord:42 or terminal:LOGIN.`);
  }
  if (tool === '') throw new InputError('--tool: is empty. Give a name such as ops__deploy, or "ops__*".');
  return (record) =>
    (!user || record.actor === user || record.requester === user) &&
    (!tool || (record.tool !== undefined && glob(tool.toLowerCase(), record.tool.toLowerCase())));
}
