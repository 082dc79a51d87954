// The values that events of every kind hold.

export type Args = Record<string, unknown>;

/** Where on its platform something private should be shown, when that is not the session's thread. */
export interface Where {
  channel: string;
  thread?: string;
}

export interface Person {
  /** With its platform: `slack:U0123`. */
  id: string;
  name: string;
}

/** A file in the blob table. */
export interface FileRef {
  name: string;
  mediaType: string;
  blob: string;
  /** The blob of its text, when that was too long to give to the model whole. */
  textBlob?: string;
  /** For the people in the thread, and not for the model. */
  share?: boolean;
}

/** The name of the source that stands for all text that no person with access typed. */
export const OUTSIDE = 'outside';

/** The name of the source that stands for whatever there is to read. */
export const ANYTHING_READ = 'anything';

/** Something that a session has taken in: a tool's result, or outside text. */
export interface Source {
  name: string;
  /** How it came in, for people. */
  detail?: string;
}
