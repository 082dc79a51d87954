import type { Press } from '../../approval/press.ts';
import type { FrozenRecipe } from '../../recipes/index.ts';
import type { Firing, Person } from '../../session/events.ts';
import type { Keyword } from '../keywords.ts';
import type { Answers, Message, Principal } from '../port.ts';

/** An inbox row. Rows outlive the process that stored them, so this is a stored format too. */
export type Input =
  | { kind: 'message'; message: Message }
  /** `own`: a Stop from outside the thread, which covers only that person's requests. */
  | { kind: 'word'; user: Principal; word: Keyword; own?: boolean }
  /** `loose`: it was asked for outside any thread. */
  | { kind: 'recipe'; user: Principal; begunBy?: Person; name: string; values: Answers; loose?: boolean }
  /** From the operator's command line, whose values are trusted as no chat user's are. */
  | { kind: 'frozen'; from: Person; recipe: FrozenRecipe }
  | Firing
  /** A later post to the webhook that started the thread. */
  | { kind: 'update'; text: string; closed: boolean; problem?: string }
  | { kind: 'signed_in'; extension: string; by?: Principal }
  | { kind: 'lock_freed' }
  | Press;
