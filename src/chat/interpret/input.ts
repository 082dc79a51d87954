import type { FrozenRecipe } from '../../recipes/index.ts';
import type { Args, Firing, Person } from '../../session/events.ts';
import type { Target } from '../buttons.ts';
import type { Answers, Message, Principal, Where } from '../port.ts';
import type { Word } from '../vocabulary.ts';

/** An inbox row. Rows outlive the process that stored them, so this is a stored format too. */
export type Input =
  | { kind: 'message'; message: Message }
  | { kind: 'word'; user: Principal; word: Word }
  /** `loose`: it was asked for outside any thread. */
  | { kind: 'recipe'; user: Principal; name: string; values: Answers; loose?: boolean }
  /** From the operator's command line, whose values are trusted as no chat user's are. */
  | { kind: 'frozen'; from: Person; recipe: FrozenRecipe }
  | Firing
  /** A later post to the webhook that started the thread. */
  | { kind: 'update'; text: string; closed: boolean; problem?: string }
  | { kind: 'signed_in'; extension: string; by?: Principal }
  | Press;

/** A click, or the form that a click opened. */
export interface Press {
  kind: 'press';
  user: Principal;
  /** Where the card is, which for a copy is not the session's thread. */
  where: Where;
  target: Target;
  text?: string;
  args?: Args;
}
