// Keeps a crowded channel's posts for the cards and answers of its runs. A status gets only what is left.

const MINUTE = 60_000;
/** A card and an answer. */
const POSTS_PER_RUN = 2;
/** So many runs within this time are a burst, whose size is not known yet. */
const BURST = { runs: 4, ms: 3000 };

/** What is kept for the runs of one thread. */
export interface Reservation {
  /** Its run is going, or has come to wait for a person. */
  hold(now: number, isWaiting: boolean): void;
  /** Whether its run may have a status. If so, that post is counted from now on, although it is sent later. */
  takeStatus(now: number): boolean;
  /** Its run has ended. */
  release(): void;
  /** Its worker has ended. What is kept for a run that waits stays. */
  leave(): void;
}

export interface PostReserve {
  posted(channel: string, now: number, thread?: string): void;
  reservationOf(channel: string, thread: string): Reservation;
}

interface Run {
  since: number;
  /** It is counted for a minute more, since its card may not be posted yet, and a vote may bring its answer at once. */
  waitsSince?: number;
  isStatusComing?: boolean;
}

/** With no `perMinute`, the platform counts each thread by itself, and nothing need be kept. */
export function createPostReserve(perMinute: number | undefined): PostReserve {
  if (!perMinute)
    return { posted() {}, reservationOf: () => ({ hold() {}, takeStatus: () => true, release() {}, leave() {} }) };
  const channels = new Map<string, { posts: number[]; runs: Map<string, Run> }>();

  function channelOf(id: string) {
    const channel = channels.get(id) ?? { posts: [], runs: new Map<string, Run>() };
    channels.set(id, channel);
    return channel;
  }

  function channelAt(id: string, now: number) {
    const channel = channelOf(id);
    const isRecent = (at: number) => Math.abs(now - at) < MINUTE;
    channel.posts = channel.posts.filter(isRecent);
    for (const [thread, { waitsSince = now }] of channel.runs) if (!isRecent(waitsSince)) channel.runs.delete(thread);
    return channel;
  }

  function hasRoom(id: string, now: number, allowance: number): boolean {
    const channel = channelAt(id, now);
    const runs = [...channel.runs.values()];
    // Alone, it takes nothing from anyone, and waits its turn like any post.
    if (runs.length <= 1) return true;
    const isBurst = runs.filter(({ since }) => now - since < BURST.ms).length > BURST.runs;
    const coming = runs.filter(({ isStatusComing }) => isStatusComing).length + POSTS_PER_RUN * runs.length;
    return !isBurst && channel.posts.length + coming < allowance;
  }

  return {
    posted(id, now, thread = '') {
      const { posts, runs } = channelAt(id, now);
      posts.push(now);
      const run = runs.get(thread);
      if (run) run.isStatusComing = false;
    },
    reservationOf(id, thread) {
      const { runs } = channelOf(id);
      return {
        hold(now, isWaiting) {
          const run = runs.get(thread) ?? { since: now };
          run.waitsSince = isWaiting ? now : undefined;
          runs.set(thread, run);
        },
        takeStatus(now) {
          if (!hasRoom(id, now, perMinute)) return false;
          const run = runs.get(thread);
          if (run) run.isStatusComing = true;
          return true;
        },
        release: () => void runs.delete(thread),
        leave() {
          if (runs.get(thread)?.waitsSince === undefined) runs.delete(thread);
        },
      };
    },
  };
}
