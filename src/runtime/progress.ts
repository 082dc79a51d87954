// A move that changes nothing is offered again at once, and would keep a core busy for ever.
import type { Move } from '../agent/index.ts';

/** Far more than any move is rightly repeated with nothing new in between. */
const MAX_REPEATS = 50;

export interface ProgressWatch {
  /** Counts a move that is about to start. True once it has come round too often. */
  isStuck(move: Move): boolean;
  /** Something came in from outside. */
  reset(): void;
}

export function watchProgress(): ProgressWatch {
  const seen = new Set<string>();
  const counts = new Map<string, number>();
  return {
    isStuck(move) {
      const name = `${move.kind} ${move.key}${move.kind === 'startAside' ? move.of : ''}`;
      // A move that is new shows that the run has got somewhere.
      if (!seen.has(name)) counts.clear();
      seen.add(name);
      const count = (counts.get(name) ?? 0) + 1;
      counts.set(name, count);
      return count > MAX_REPEATS;
    },
    reset: () => counts.clear(),
  };
}
