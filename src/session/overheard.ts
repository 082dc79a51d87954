// What others said, until the next request takes it to the model.
import type { HistoryMessage } from './history.ts';

export const MAX_OVERHEARD = 50;

const GAP_TEXT = 'Some messages of the thread are left out here. Say so, if your answer may depend on them.';

export const gap = (): HistoryMessage => ({ kind: 'note', text: GAP_TEXT });

export const isGap = (message: HistoryMessage): boolean => message.kind === 'note' && message.text === GAP_TEXT;

/** Past the limit the oldest post goes, and a gap stands in its place. */
export function withPost(overheard: HistoryMessage[], post: HistoryMessage): HistoryMessage[] {
  const posts = [...overheard.filter((message) => !isGap(message)), post];
  return posts.length > MAX_OVERHEARD ? [gap(), ...posts.slice(-MAX_OVERHEARD)] : [...overheard, post];
}
