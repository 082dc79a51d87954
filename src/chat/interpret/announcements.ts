import type { OpenSession } from '../../runtime/bridge.ts';
import type { Draft } from '../../session/events.ts';
import { say } from '../cards/text.ts';
import type { ChatContext } from '../context.ts';
import type { Input } from './input.ts';
import { isRefusal, openThread } from './recipes.ts';

/** Posts what Skein has to say to a channel of its own accord. */
export async function postAnnouncement(
  chat: ChatContext,
  session: OpenSession,
  { title, text }: Extract<Input, { kind: 'announcement' }>,
): Promise<Draft[]> {
  await openThread(chat, session, title, say({ strong: title }, `: ${text}`)).catch((error) => {
    if (!isRefusal(error)) throw error;
    chat.log.warn({ channel: session.thread.channel, err: error }, `could not announce: ${title}`);
  });
  return [];
}
