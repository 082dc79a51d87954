import { resolve } from 'node:path';
import { loadConfig } from '../app/config.ts';
import { systemClock } from '../common/clock.ts';
import { InputError } from '../config/errors.ts';
import { backUp } from '../store/backup.ts';
import { EXIT } from './exit.ts';

export async function backup(file: string | undefined): Promise<number> {
  const { env, dataDir } = loadConfig();
  if (env.DATABASE_URL) {
    throw new InputError(
      'DATABASE_URL is set, so the data is in Postgres. Back it up with: pg_dump --format=custom --file=skein.dump "$DATABASE_URL"',
    );
  }
  if (file?.endsWith('/')) throw new InputError(`${file} names a folder. Name a file, such as ${file}skein.db.`);
  const target = resolve(file ?? `skein-${new Date(systemClock.now()).toISOString().replace(/[-:]|\.\d+/g, '')}.db`);
  backUp(dataDir, target, systemClock.now());
  console.log(`Copied the database to ${target}`);
  return EXIT.done;
}
