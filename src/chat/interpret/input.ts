import type { Press } from '../../approval/press.ts';
import type { ResolvedRecipe } from '../../recipes/index.ts';
import type { DraftOf, Firing, Person, Source, TokenRequest, Trigger } from '../../session/events.ts';
import type { Keyword } from '../keywords.ts';
import type { Answers, Message, Principal } from '../port.ts';
import type { Sealed } from '../typed-secrets.ts';

/** An inbox row. Rows outlive the process that stored them, so this is a stored format too. */
export type Input =
  | { kind: 'message'; message: Message }
  /** `own`: a Stop from outside the thread, which covers only that person's requests. */
  | { kind: 'word'; user: Principal; word: Keyword; text?: string; own?: boolean }
  /** `loose`: it was asked for outside any thread. */
  | {
      kind: 'recipe';
      user: Principal;
      begunBy?: Person;
      name: string;
      values: Answers;
      sealed?: Sealed;
      loose?: boolean;
      trial?: { channel: string; sources?: Source[] };
    }
  /** From the operator's command line, whose values are trusted as no chat user's are. */
  | { kind: 'resolved'; from: Person; recipe: ResolvedRecipe; sealed?: Sealed; sources?: Source[] }
  | Firing
  | TokenInput
  /** A token stops its own run. */
  | { kind: 'token_stop'; by: Person; run: string }
  /** A later post to the webhook that started the thread. */
  | ({ kind: 'update' } & Omit<DraftOf<'trigger_updated'>, 'type'>)
  | ({ kind: 'note_shown' } & Omit<DraftOf<'note_shown'>, 'type'>)
  | { kind: 'signed_in'; extension: string; by?: Principal }
  /** For the channel, from Skein itself. */
  | { kind: 'announcement'; title: string; text: string }
  | { kind: 'lock_freed' | 'rules_changed' }
  | { kind: 'restored'; copiedAt?: number }
  | (Press & { sealed?: Sealed });

/** What a token asks for, checked already. `trigger` is set for a named caller. */
export interface TokenInput {
  kind: 'token';
  from: Person;
  via: TokenRequest;
  recipe: ResolvedRecipe;
  sealed?: Sealed;
  trigger?: Trigger;
  onBehalfOf?: string;
  reason?: string;
  timeZone?: string;
}
