// The buttons of a run that needs attention, for one whose terminal has gone.

import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { createTerminal, type Terminal } from '../../adapters/terminal/index.ts';
import { type App, secretsOf } from '../app/assemble.ts';
import { loadConfig } from '../app/config.ts';
import type { Press } from '../approval/press.ts';
import { unknownCleanUpOf } from '../approval/run-presses.ts';
import { escapeHidden } from '../chat/cards/text.ts';
import { InputError } from '../config/errors.ts';
import { createLog } from '../config/log.ts';
import { endOrphanedRuns } from '../runtime/orphans.ts';
import type { UncleanRun } from '../session/state.ts';
import type { Database } from '../store/database.ts';
import { openDatabase } from '../store/open.ts';
import { readState, threadsNeedingAttention } from '../store/threads.ts';
import { attendRun } from './attend.ts';
import { EXIT } from './exit.ts';

async function terminalRuns({ db }: Database) {
  const found = [];
  for (const row of await threadsNeedingAttention(db, 'terminal')) {
    const { state } = await readState(db, row);
    found.push(...state.unclean.map((left) => ({ session: row.id, thread: row.thread ?? undefined, left })));
  }
  return found;
}

export async function cleanUp(
  session: string | undefined,
  { handled, yes }: { handled?: string; yes?: boolean },
): Promise<number> {
  const config = loadConfig();
  const database = await openDatabase(config);
  const secrets = secretsOf(config);
  const log = createLog(config.env, secrets, 'error');
  // With no `skein start` on this data, nothing else ends a run whose process was killed.
  const runs = await endOrphanedRuns({ database, secrets, log, onStored() {} }, database.clock.now())
    .then(() => terminalRuns(database))
    .finally(database.close);
  if (!session) {
    const lines = runs.map(({ session, left }) => `${session} ${left.execution.recipe?.name ?? '(a message)'}`);
    console.log(lines.join('\n') || 'No run of a terminal needs attention.');
    return EXIT.done;
  }
  const { thread, left } = runs.find((one) => one.session === session) ?? {};
  if (!left)
    throw new InputError(
      `No run of a terminal needs attention in ${session}. One from chat has its buttons in its thread.`,
    );
  if (handled?.trim() === '') throw new InputError('--handled takes a reason.');

  const input = process.stdin.isTTY ? process.stdin : undefined;
  const terminal = createTerminal({
    input,
    output: process.stdout,
    downloads: join(config.dataDir, 'files'),
    approveAll: yes,
    thread,
  });
  async function begin(app: App) {
    const target = { session: `${session}`, subject: left?.run ?? '', version: 0, tag: '' };
    const verb = left && unknownCleanUpOf(left).length > 0 ? 'confirmCleanUp' : 'cleanUpAgain';
    let note = handled;
    if (verb === 'confirmCleanUp' && !handled) {
      if (!input)
        throw new InputError('A write of its clean-up may have taken effect. Run this on a terminal, to confirm it.');
      note = await confirm(terminal, app.secrets.mask(unknownCleanUpOf(left as UncleanRun).join(', ')));
      if (note === undefined) return;
    }
    const { user, place } = terminal;
    const press: Press = {
      kind: 'press',
      user,
      where: place,
      target: { ...target, verb: handled ? 'markHandled' : verb },
      text: note,
    };
    await app.runtime.submit({ platform: terminal.platform, ...place, private: true }, randomUUID(), press);
  }
  return attendRun(config, terminal, { yes }, begin, (ending) => Boolean(handled ?? ending));
}

async function confirm(terminal: Terminal, writes: string): Promise<string | undefined> {
  console.log(`This may have taken effect already, and would be sent a second time: ${escapeHidden(writes)}`);
  const answers = await terminal.fill([{ key: 'note', label: 'What did you check?', kind: 'text', required: true }]);
  return answers && `${answers.note}`;
}
