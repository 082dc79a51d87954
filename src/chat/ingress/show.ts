import type { Press } from '../../approval/press.ts';
import { InputError } from '../../config/errors.ts';
import { readNoteRow } from '../../store/sealed.ts';
import { readEvents, type StoredThread, toThread } from '../../store/threads.ts';
import type { Reply } from '../port.ts';
import { type IngressContext, type Interaction, store } from './context.ts';

/** Opens a private note for one of those whom it is for. It is answered here, since the text must never be stored in the clear. */
export async function showNote(
  ingress: IngressContext,
  click: Interaction,
  row: StoredThread,
  { user, target }: Press,
): Promise<Reply> {
  const { database, directory, clock, cipher, log } = ingress;
  const [note] = await readEvents(database.db, row.id, Number(target.subject) - 1);
  if (note?.type !== 'note_posted' || !('id' in note.content)) throw new InputError('That note is no longer stored.');
  const access = await directory.accessOf(user, toThread(row), note.to, { fresh: true }).catch((error) => {
    log.warn({ session: row.id, user, err: error }, 'could not look up who pressed a button');
    throw new InputError('I could not look up your groups. Try again.');
  });
  if (!access.active || !note.to.some((one) => access.groups.includes(one)))
    throw new InputError('That note is not for you.');

  const { id, until } = note.content;
  const sealed = clock.now() < until && (await readNoteRow(database.db, row.id, id));
  if (!sealed) throw new InputError('That note has expired.');
  const secret = cipher.unseal(`${row.id} ${id}`, sealed);
  if (secret === undefined) throw new InputError('That note cannot be read. It was stored under another key.');
  // Before it is shown, so that nobody sees it without a line in the audit.
  await store(ingress, click, { kind: 'note_shown', by: access.person, of: note.seq, step: note.step }, row.id);
  return { secret };
}
