import { clip } from '../../common/text.ts';
import { messageOf } from '../../config/errors.ts';
import type { Draft } from '../../session/events.ts';
import { isGap, MAX_OVERHEARD } from '../../session/overheard.ts';
import type { Session } from '../../session/session.ts';
import type { State } from '../../session/state.ts';
import type { ChatContext } from '../context.ts';
import type { Message, Post } from '../port.ts';
import { readAttachments } from './attachments.ts';
import { withNames } from './mentions.ts';

const MAX_POST_CHARS = 6000;
const MAX_TOTAL_CHARS = 40_000;
const MAX_POSTS_WITH_FILES = 3;
const ONLY_LATEST = `Of the messages since I was last asked, I read the latest ${MAX_OVERHEARD}. The earlier ones are left out.`;

/** Whether anyone has yet asked Skein for something here. Until then it keeps nothing of the thread. */
export const isEngaged = ({ talking, botRequests }: State): boolean => talking.length > 0 || botRequests > 0;

export const quote = async (chat: ChatContext, post: Post): Promise<string> =>
  clip(chat.secrets.mask(await withNames(chat, post)), MAX_POST_CHARS);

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
    text: (await quote(chat, post)) + text,
    files,
  };
}

/** What a thread held before Skein was called into it: its first message, and as many of the latest as fit. */
export async function earlierPosts(
  chat: ChatContext,
  session: Session,
  before: string | undefined,
  maxPosts = MAX_OVERHEARD,
): Promise<Draft[]> {
  const { channel, thread } = session.thread;
  if (!thread) return [];
  if (isEngaged(session.state))
    return session.state.overheard.some(isGap) ? [{ type: 'notice', text: ONLY_LATEST }] : [];
  let posts: Post[];
  try {
    // One more than is kept shows whether there are more.
    posts = await chat.adapter.history({ channel, thread }, before, maxPosts + 1);
  } catch (error) {
    const text = `I could not read the earlier messages of this thread. ${messageOf(error)}`;
    return [{ type: 'posts_left_out' }, { type: 'notice', text }];
  }
  const byPriority = [...posts.slice(0, 1), ...posts.slice(1).reverse()];
  let room = MAX_TOTAL_CHARS;
  const kept = byPriority.slice(0, maxPosts).filter(({ text }) => {
    room -= Math.min(text.length, MAX_POST_CHARS);
    return room >= 0;
  });
  const withFiles = kept.filter(({ files }) => files.length > 0).slice(0, MAX_POSTS_WITH_FILES);
  const read = await Promise.all(
    posts
      .filter((post) => kept.includes(post))
      .map((post) => overhear(chat, session, withFiles.includes(post) ? post : withFilesOnlyNamed(post))),
  );
  if (kept.length === posts.length) return read;
  const text = `This thread is long, so I read its first message and the latest ${kept.length - 1}. Those between are left out.`;
  return [...read.slice(0, 1), { type: 'posts_left_out' }, ...read.slice(1), { type: 'notice', text }];
}

const withFilesOnlyNamed = (post: Post): Post => ({
  ...post,
  text: [post.text, ...post.files.map(({ name }) => `(The file ${JSON.stringify(name)} was not read.)`)].join('\n'),
  files: [],
});

/** What a message needs before it to be understood: the thread so far, and the post that it replies to. */
export async function contextOf(chat: ChatContext, session: Session, message: Message): Promise<Draft[]> {
  const { id, reply, repliesTo, attached } = message;
  // The post that it replies to, and what is attached to a command, are overheard too.
  const maxPosts = MAX_OVERHEARD - [repliesTo, attached].filter(Boolean).length;
  const earlier = reply ? await earlierPosts(chat, session, id, maxPosts) : [];
  if (!repliesTo) return earlier;
  const text = `(The next message is a reply to this one.) ${repliesTo.text}`;
  return [...earlier, await overhear(chat, session, { ...repliesTo, text })];
}
