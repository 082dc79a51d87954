import { clip } from '../../common/text.ts';
import { messageOf } from '../../config/errors.ts';
import type { Draft } from '../../session/events.ts';
import type { Session } from '../../session/session.ts';
import type { State } from '../../session/state.ts';
import type { ChatContext } from '../context.ts';
import type { Message, Post } from '../port.ts';
import { readAttachments } from './attachments.ts';

const MAX_POSTS = 50;
const MAX_POST_CHARS = 6000;
const MAX_TOTAL_CHARS = 40_000;
const MAX_POSTS_WITH_FILES = 3;

/** Whether anyone has yet asked Skein for something here. Until then it keeps nothing of the thread. */
export const isEngaged = ({ talking, botTurns }: State): boolean => talking.length > 0 || botTurns > 0;

/** A post as quoted context. */
export async function overhear(chat: ChatContext, session: Session, post: Post): Promise<Draft> {
  const { user: id, bot } = post;
  const lookUp = () =>
    chat.adapter.identify(id, session.thread, []).then(
      ({ name }) => name,
      () => id,
    );
  const name = post.name ?? (bot ? id : await lookUp());
  const { text, files } = await readAttachments(chat, session, post.files);
  return {
    type: 'overheard',
    from: { id, name },
    bot,
    text: clip(chat.secrets.mask(post.text), MAX_POST_CHARS) + text,
    files,
  };
}

/** What a thread held before Skein was called into it: its first message, and as many of the latest as fit. */
export async function earlierPosts(chat: ChatContext, session: Session, before: string | undefined): Promise<Draft[]> {
  const { channel, thread } = session.thread;
  if (!thread || isEngaged(session.state)) return [];
  let posts: Post[];
  try {
    posts = await chat.adapter.history({ channel, thread }, before, MAX_POSTS);
  } catch (error) {
    return [{ type: 'notice', text: `I could not read the earlier messages of this thread. ${messageOf(error)}` }];
  }
  const byPriority = [...posts.slice(0, 1), ...posts.slice(1).reverse()];
  let room = MAX_TOTAL_CHARS;
  const kept = byPriority.filter(({ text }) => {
    room -= Math.min(text.length, MAX_POST_CHARS);
    return room >= 0;
  });
  const withFiles = kept.filter(({ files }) => files.length > 0).slice(0, MAX_POSTS_WITH_FILES);
  return Promise.all(
    posts
      .filter((post) => kept.includes(post))
      .map((post) => overhear(chat, session, withFiles.includes(post) ? post : { ...post, files: [] })),
  );
}

/** What a message needs before it to be understood: the thread so far, and the post that it replies to. */
export async function contextOf(chat: ChatContext, session: Session, message: Message): Promise<Draft[]> {
  const { id, reply, repliesTo } = message;
  const earlier = reply ? await earlierPosts(chat, session, id) : [];
  if (!repliesTo) return earlier;
  const text = `(The next message is a reply to this one.) ${repliesTo.text}`;
  return [...earlier, await overhear(chat, session, { ...repliesTo, text })];
}
