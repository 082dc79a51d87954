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
  const link = /https:\/\/\S+$/.exec(text);
  const card = say({ strong: title }, `: ${text.slice(0, link?.index)}`, ...(link ? [{ link: link[0] }] : []));
  await openThread(chat, session, title, card).catch((error) => {
    if (!isRefusal(error)) throw error;
    chat.log.warn({ channel: session.thread.channel, err: error }, `could not announce: ${title}`);
  });
  return [];
}
