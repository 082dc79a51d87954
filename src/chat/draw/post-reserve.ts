// Keeps a crowded channel's posts for the cards and answers of its runs. A status gets only what is left.

const MINUTE = 60_000;
/** A card and an answer. */
const POSTS_PER_RUN = 2;
/** So many runs within this time are a burst, whose size is not known yet. */
const BURST = { runs: 4, ms: 3000 };

export interface PostReserve {
  posted(channel: string, now: number): void;
  /** A run is going in this channel, until the function that this returns is called. */
  enter(channel: string, now: number): () => void;
  hasRoomForStatus(channel: string, now: number): boolean;
}

/** With no `perMinute`, the platform counts each thread by itself, and nothing need be kept. */
export function createPostReserve(perMinute: number | undefined): PostReserve {
  const channels = new Map<string, { posts: number[]; runs: Set<{ since: number }> }>();

  function channelAt(id: string, now: number) {
    const channel = channels.get(id) ?? { posts: [], runs: new Set() };
    channels.set(id, channel);
    channel.posts = channel.posts.slice(-(perMinute ?? 1)).filter((at) => Math.abs(now - at) < MINUTE);
    return channel;
  }

  return {
    posted: (id, now) => void (perMinute && channelAt(id, now).posts.push(now)),
    enter(id, now) {
      if (!perMinute) return () => {};
      const run = { since: now };
      const { runs } = channelAt(id, now);
      runs.add(run);
      return () => runs.delete(run);
    },
    hasRoomForStatus(id, now) {
      if (!perMinute) return true;
      const { posts, runs } = channelAt(id, now);
      // Alone, it takes nothing from anyone, and waits its turn like any post.
      if (runs.size <= 1) return true;
      const isBurst = [...runs].filter(({ since }) => now - since < BURST.ms).length > BURST.runs;
      return !isBurst && posts.length + POSTS_PER_RUN * runs.size < perMinute;
    },
  };
}
