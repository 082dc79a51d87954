import { ChatError, type Place, type Post, type Principal } from '../../src/chat/port.ts';
import type { Entry, Updates } from './wire.ts';

/** Every thread's messages. It stands where Slack's servers would. */
export interface MessageStore {
  /** Adds an entry, or replaces the one with its id. `post` is what a person said, for `posts` to return. */
  put(entry: Entry, post?: Post): void;
  remove(id: string): void;
  /** Raises the version, so that pages look again at what is not a message. */
  touch(): void;
  has(place: Place): boolean;
  /** What people said in a thread, oldest first. */
  posts(place: Place): Post[];
  setLatestPlace(user: Principal, place: Place): void;
  /** The thread that someone had open when they last acted. */
  latestPlace(user: Principal): Place;
  /** Only what `user` may see. */
  since(version: number, user: Principal): Updates;
}

export function createMessageStore(): MessageStore {
  const stored = new Map<string, { entry?: Entry; post?: Post; version: number }>();
  const latestPlaces = new Map<Principal, Place>();
  let version = 0;

  return {
    put: (entry, post) => void stored.set(entry.id, { entry, post, version: ++version }),
    remove: (id) => void stored.set(id, { version: ++version }),
    touch: () => void version++,
    has: ({ thread }) => [...stored.values()].some(({ entry }) => entry?.place.thread === thread),
    posts: ({ thread }) =>
      [...stored.values()].flatMap(({ entry, post }) => (post && entry?.place.thread === thread ? post : [])),
    setLatestPlace: (user, place) => void latestPlaces.set(user, place),
    latestPlace(user) {
      const place = latestPlaces.get(user);
      if (!place) throw new ChatError('refused', `${user} has opened no thread.`);
      return place;
    },
    since(seen, user) {
      const changed = seen === version ? [] : [...stored].filter(([, one]) => one.version > seen);
      return {
        version,
        entries: changed.flatMap(([, { entry }]) => (entry && (entry.onlyFor ?? user) === user ? entry : [])),
        removed: changed.flatMap(([id, { entry }]) => (entry ? [] : id)),
      };
    },
  };
}
