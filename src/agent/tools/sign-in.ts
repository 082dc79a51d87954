import { CLEAN_UP_WAIT_MS } from '../../approval/clean-up.ts';
import { formatTime } from '../../config/duration.ts';
import { messageOf } from '../../config/errors.ts';
import { type Extension, extensionKey, oauthMode } from '../../config/extension.ts';
import type { ToolTable } from '../../extensions/index.ts';
import { isWithinLimit } from '../../policy/decide.ts';
import { channelOf } from '../../session/session.ts';
import type { MoveContext } from '../context.ts';

/** What a sign-in link carries back. */
export interface SignInResume {
  session: string;
  extension: string;
  user: string;
  shared: boolean;
}

/** The move has put the run on hold, and is made again when the run goes on. */
export class WaitingForSignIn extends Error {
  override name = 'WaitingForSignIn';
}

/** Puts the run on hold if its requester could sign in to one of its extensions, and has not chosen to go without. */
export async function awaitSignIn(
  { config, extensions, session, directory, clock }: MoveContext,
  active: Extension[],
  table: ToolTable,
): Promise<void> {
  const { run, withoutSignIn } = session.state;
  // Only `start` serves the sign-in pages, and it does not work the terminal's threads.
  if (!run || run.unattended || !config.ids.hostedPlatforms.includes(session.thread.platform)) return;
  const user = run.requester.id;
  let key: string | undefined;
  for (const one of table.extensions.filter(({ signIn, key }) => signIn && !withoutSignIn.includes(`${user} ${key}`))) {
    // Whoever may not use an extension is not held up by it, and cannot give it an account.
    const limit = config.extensions[one.key]?.access;
    const groups = await directory.groupsOf(user, session.thread, limit?.allow ?? []);
    if (isWithinLimit(limit, { groups, channel: channelOf(session.thread) })) key ??= one.key;
  }
  const extension = active.find(({ name }) => extensionKey(name) === key);
  if (!key || !extension) return;

  const resume: SignInResume = {
    session: session.thread.id,
    extension: key,
    user,
    shared: 'uri' in extension && oauthMode(extension) === 'shared',
  };
  const link = await extensions.signInLink(extension, user, JSON.stringify(resume)).catch(messageOf);
  if (typeof link === 'string') {
    await session.append([
      { type: 'notice', text: link },
      { type: 'sign_in_ended', extension: key, how: 'skipped' },
    ]);
    return;
  }
  const text = `Sign in to ${key}. The last page shows a code: press “Enter code…” in the thread and enter it, and your request goes on. This link is yours alone, works once, and expires at ${formatTime(link.expiresAt)}.`;
  const isClosing = Object.values(session.state.agents).some(({ execution }) => execution.closing);
  const expiresAt = isClosing ? clock.now() + CLEAN_UP_WAIT_MS : undefined;
  await session.append((state) =>
    state.run?.signIn
      ? []
      : [
          { type: 'sign_in_requested', extension: key, expiresAt },
          { type: 'notice', text, items: [{ text: key, link: link.url }], to: user },
        ],
  );
  throw new WaitingForSignIn();
}
