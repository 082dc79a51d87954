import { ChatError, type Place, type Post, type Principal } from '../../src/chat/port.ts';
import type { Entry, Update } from './wire.ts';

/** Every thread's messages, and the open pages that follow them. It stands where Slack's servers would. */
export interface MessageStore {
  /** Adds an entry, or replaces the one with its id. `post` is what a person said, for `posts` to return. */
  put(entry: Entry, post?: Post): void;
  remove(id: string): void;
  /** What people said in a thread, oldest first. */
  posts(place: Place): Post[];
  /** The thread of a channel in which someone last wrote. */
  latestPlace(user: Principal, channel: string): Place;
  /** Sends all that `user` may see, and then each change, until the returned function is called. */
  follow(user: Principal, send: (update: Update) => void): () => void;
  broadcast(update: Update): void;
}

const shows = (update: Update, user: Principal) => update.type !== 'entry' || (update.entry.onlyFor ?? user) === user;

export function createMessageStore(): MessageStore {
  const stored = new Map<string, { entry: Entry; post?: Post }>();
  const followers = new Set<(update: Update) => void>();

  function broadcast(update: Update) {
    for (const tell of followers) tell(update);
  }

  return {
    broadcast,
    put(entry, post) {
      stored.set(entry.id, { entry, post });
      broadcast({ type: 'entry', entry });
    },
    remove(id) {
      stored.delete(id);
      broadcast({ type: 'removed', id });
    },
    posts: ({ thread }) =>
      [...stored.values()].flatMap(({ entry, post }) => (post && entry.place.thread === thread ? post : [])),
    latestPlace(user, channel) {
      const last = [...stored.values()].findLast(
        ({ entry }) => entry.author?.id === user && entry.place.channel === channel,
      );
      if (!last) throw new ChatError('refused', `${user} has written in no thread of ${channel}.`);
      return last.entry.place;
    },
    follow(user, send) {
      const tell = (update: Update) => shows(update, user) && send(update);
      for (const { entry } of stored.values()) tell({ type: 'entry', entry });
      followers.add(tell);
      return () => followers.delete(tell);
    },
  };
}
