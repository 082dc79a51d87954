// What Skein hands to an adapter to draw, and where.

/** A person or a group, with its platform: `slack:U0123`, `slack:S0456`, `discord:42`, `discord:role:789`. */
export type Principal = string;

/** A channel and perhaps a thread in it, in the platform's own ids. */
export interface Where {
  channel: string;
  thread?: string;
}

export type Place = Required<Where>;

/** Always drawn as literal text. Only `mention` notifies anyone. A `time`, in ms, is shown in the reader's own zone. */
export type Span =
  | string
  | { strong: string }
  | { code: string }
  | { link: string; label?: string }
  | { mention: Principal }
  | { time: number };

/** Preformatted text. A `diff` is coloured by the mark at the start of each line. */
export interface Block {
  block: string;
  language?: 'diff';
}

export type Line = Span[] | Block;

export interface Button {
  /** At most 80 characters. It comes back in `InboundHandler.click`. */
  id: string;
  label: string;
  style?: 'primary' | 'danger';
}

export interface Card {
  lines: Line[];
  buttons?: Button[];
  /** A run cannot go on until someone answers this card. */
  blocking?: boolean;
  /** The id to click when nobody is there to answer, on a card that a Stop would leave standing. */
  expire?: string;
  /** The id to click for a secret, on a platform whose buttons end with the run. */
  reveal?: string;
  /** On a run's status, where the platform `listsCalls`: every call so far, and last a note on the run itself. */
  calls?: { id: string; line: Span[]; state: 'waiting' | 'running' | 'ended' }[];
}

export interface Field {
  key: string;
  label: string;
  hint?: string;
  kind:
    | 'text'
    | 'multiline'
    | 'number'
    | 'boolean'
    | 'date'
    | 'datetime'
    | 'select'
    | 'multiselect'
    | 'file'
    | 'secret';
  required: boolean;
  options?: string[];
  /** What to call each option, where that is not the option itself. */
  titles?: string[];
  /** Its options come from `InboundHandler.choices`. They change with the fields that it `reads`, which all stand above it. */
  live?: { reads: string[] };
  /** What the field holds when the form opens: an answer that its control can hold, as `Answers` would have it. */
  value?: string;
}

export interface Form {
  /** At most 80 characters. It comes back in `InboundHandler.submit`. */
  id: string;
  title: string;
  intro?: string;
  fields: Field[];
  submit: string;
}

export type Content =
  | { card: Card }
  /**
   * Already through `Adapter.format`. While `streamingTo` is set more will follow, and each edit extends the last.
   * `plain` asks for the text as it is written, since the platform has refused to draw it.
   */
  | { markdown: string; streamingTo?: Principal; plain?: true }
  | { file: { name: string; bytes: Uint8Array } };
