import { literal } from '../../adapters/terminal/screen.ts';
import { secretsOf } from '../app/assemble.ts';
import { loadConfig } from '../app/config.ts';
import { traceLines } from '../chat/trace.ts';
import { InputError } from '../config/errors.ts';
import type { ResolvedRecipe } from '../recipes/index.ts';
import { getBlob, SHARED } from '../store/blobs.ts';
import { openDatabase } from '../store/open.ts';
import { latestThreads, readEvents } from '../store/threads.ts';
import { EXIT } from './exit.ts';

export async function trace(prefix: string | undefined, { json }: { json?: boolean }): Promise<number> {
  const config = loadConfig();
  const secrets = secretsOf(config);
  const { db, close, shared } = await openDatabase(config);
  try {
    const [thread, rival] = await latestThreads(db, prefix?.trim().toLowerCase() ?? '', 2);
    if (!thread)
      throw new InputError(
        `${shared ? 'The database' : config.dataDir} holds no session${prefix ? ` "${prefix}"` : ''}.`,
      );
    if (prefix && rival)
      throw new InputError(`"${prefix}" starts both ${thread.id} and ${rival.id}. Give more of the id.`);
    const events = await readEvents(db, thread.id);
    for (const event of events) {
      if ('recipe' in event && typeof event.recipe === 'object')
        secrets.learn((event.recipe as ResolvedRecipe).extensions);
    }
    if (!json) {
      console.log(`Session ${thread.id} in ${thread.platform}:${thread.channel}, times in UTC`);
      console.log(literal(traceLines(secrets.maskData(events)).join('\n')));
      return EXIT.done;
    }
    for (const event of events) {
      const schemas =
        event.type === 'tools_visible' &&
        JSON.parse(`${await getBlob(db, event.shared ? SHARED : thread.id, event.schemas)}`);
      console.log(JSON.stringify(secrets.maskData({ session: thread.id, ...event, ...(schemas && { schemas }) })));
    }
    return EXIT.done;
  } finally {
    await close();
  }
}
