import { createHash } from 'node:crypto';
import { yieldIfBusy } from '../common/event-loop.ts';
import { sha256 } from '../session/session.ts';
import { type Database, type Db, UnstorableError } from './database.ts';

// A long blob is kept in parts, so that no one query holds up the process. The first has its id, and the rest a number too.

const PART_BYTES = 4 * 2 ** 20;
/** A blob must leave this much of the disk to the threads' logs. */
const RESERVE_BYTES = 16 * 2 ** 20;

const partId = (id: string, index: number) => (index === 0 ? id : `${id} ${index}`);

export async function putBlob(database: Database, thread_id: string, content: Uint8Array | string): Promise<string> {
  const hash = createHash('sha256');
  const parts: Uint8Array[] = [];
  for (const part of partsOf(content)) {
    parts.push(part);
    hash.update(part);
    await yieldIfBusy();
  }
  await checkRoom(
    database,
    parts.reduce((length, part) => length + part.length, 0),
  );
  const id = hash.digest('hex');
  await database.write(async (db) => {
    for (const [index, part] of parts.entries()) {
      await db
        .insertInto('blobs')
        .values({ thread_id, id: partId(id, index), bytes: Buffer.from(part.buffer, part.byteOffset, part.length) })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    }
  });
  return id;
}

/** In the place of a thread's id. */
export const SHARED = 'shared';

export async function putSharedBlob(database: Database, content: Uint8Array | string): Promise<string> {
  const id = sha256(content);
  const stored = await database.db
    .selectFrom('blobs')
    .select('id')
    .where('thread_id', '=', SHARED)
    .where('id', '=', id)
    .executeTakeFirst();
  return stored ? id : putBlob(database, SHARED, content);
}

function* partsOf(content: Uint8Array | string): Generator<Uint8Array> {
  if (content.length < PART_BYTES / 3) return yield Buffer.from(content);
  for (let start = 0; start < content.length; ) {
    if (typeof content === 'string') {
      const part = Buffer.allocUnsafe(PART_BYTES);
      const { read, written } = new TextEncoder().encodeInto(content.slice(start, start + PART_BYTES + 1), part);
      start += read;
      yield part.subarray(0, written);
    } else {
      yield content.subarray(start, start + PART_BYTES);
      start += PART_BYTES;
    }
  }
}

/** SQLite writes a blob to its journal and then again to its file, and is stuck if only the first fits. */
async function checkRoom({ freeBytes }: Database, length: number) {
  const free = length > 2 ** 20 && (await freeBytes?.());
  if (typeof free !== 'number' || free > 2 * length + RESERVE_BYTES) return;
  const megabytes = (bytes: number) => Math.ceil(bytes / 2 ** 20);
  throw new UnstorableError(
    `the disk has ${megabytes(free)} MB free, which is too little to store ${megabytes(length)} MB`,
  );
}

export async function getBlob(db: Db, thread_id: string, id: string): Promise<Buffer> {
  const parts: Uint8Array[] = [];
  do {
    const query = db
      .selectFrom('blobs')
      .select('bytes')
      .where((where) => where.and({ thread_id, id: partId(id, parts.length) }));
    // Format 1 kept a blob of any length in one row.
    const row = await (parts.length === 0 ? query.executeTakeFirstOrThrow() : query.executeTakeFirst());
    parts.push(Buffer.from(row?.bytes ?? []));
    // A part of text ends on a whole character, and so may be up to three bytes short.
  } while ((parts.at(-1)?.length ?? 0) >= PART_BYTES - 3);
  return Buffer.concat(parts);
}
