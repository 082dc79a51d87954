import { randomUUID } from 'node:crypto';
import type { SignInResume } from '../agent/tools/sign-in.ts';
import type { Runtime } from '../runtime/index.ts';
import type { Database } from '../store/database.ts';
import { readState, readThread, runningThreads } from '../store/threads.ts';
import type { Input } from './interpret/input.ts';

/** Records a sign-in in the thread that asked for it, and wakes every run that waits for the same account. */
export async function signedIn(
  { db }: Database,
  runtime: Runtime<Input>,
  platforms: string[],
  resume: string,
): Promise<void> {
  const { session, extension, user, shared }: SignInResume = JSON.parse(resume);
  const tell = (thread: string, by?: string) =>
    runtime.submit(thread, `signed in ${randomUUID()}`, { kind: 'signed_in', extension, by });
  await tell(session, user);
  for (const platform of platforms) {
    for (const { id, requester } of await runningThreads(db, platform)) {
      const row = id !== session && (shared || requester === user) && (await readThread(db, id));
      if (row && (await readState(db, row)).state.run?.signIn === extension) await tell(id);
    }
  }
}
