// What others said, until the next request takes it to the model.
import type { Turn } from './history.ts';

export const MAX_OVERHEARD = 50;

const GAP_TEXT = 'Some messages of the thread are left out here. Say so, if your answer may depend on them.';

export const gap = (): Turn => ({ kind: 'note', text: GAP_TEXT });

export const isGap = (turn: Turn): boolean => turn.kind === 'note' && turn.text === GAP_TEXT;

/** Past the limit the oldest post goes, and a gap stands in its place. */
export function withPost(overheard: Turn[], post: Turn): Turn[] {
  const posts = [...overheard.filter((turn) => !isGap(turn)), post];
  return posts.length > MAX_OVERHEARD ? [gap(), ...posts.slice(-MAX_OVERHEARD)] : [...overheard, post];
}
