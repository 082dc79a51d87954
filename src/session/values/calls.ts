// What events hold of a call: its tool, where it goes, what it asks and what it returns.
import type { Args } from './basics.ts';

/** A call that its server runs as a task, whose result any process can fetch. */
export interface Task {
  id: string;
  createdAt?: string;
  /** The HTTP session that began it. Many servers show a task to no other. */
  mcpSession?: string;
}

/** What the gate needs to know of a tool, so that it never has to know one by name. */
export interface ToolTraits {
  readOnly: boolean;
  /** It may run unasked under smart_approve: it is read-only, or confined so that it can reach nothing. */
  harmless: boolean;
  /** It is harmless when called with these arguments. */
  harmlessWhen?: Args;
  /** No mode or allow rule lets a call with these arguments through. `action` names such a call on its card. */
  alwaysAsks?: { when: Args; action: string };
  /** It reaches nothing outside the thread, so no mode asks for it. */
  threadOnly?: boolean;
  /** It sets up something that later acts with the requester's rights and accounts. */
  actsAsRequester?: boolean;
  /** Its server says that it reaches the open world. */
  openWorld?: boolean;
  /** The argument that it hands to a shell. */
  shellArgument?: string;
}

/** The contents of the set-up's own files that a command names, each by the hash of its path. */
export type FileDigests = Record<string, string>;

/** In place of the digest of a file that the command itself writes. */
export const OWN_OUTPUT = 'output';

/** Where a call goes. */
export interface Destination {
  /** A hash of what the extension runs or reaches. */
  server: string;
  /** The sign-in that the call uses. `owner` is absent when everybody shares it. */
  account?: { id: string; owner?: string };
  /** Set once the call's arguments are known, since they may name a file. */
  files?: FileDigests;
}

/** Where a write went. */
export interface Reached extends Destination {
  extension: string;
}

export interface Question {
  text: string;
  args?: Args;
  choices?: string[];
  /** A JSON Schema for an answer given in a form. */
  schema?: Args;
  /** The fields of that form whose answers are secrets. */
  secretKeys?: string[];
  url?: string;
  /** An MCP server asks it in the middle of a call. */
  fromServer?: boolean;
  expiresAt?: number;
  /** The groups and ids that may answer. Without it, anyone with access may. */
  askedOf?: string[];
}

export type QuestionAnswer =
  { kind: 'done' } | { kind: 'declined' } | { kind: 'choice' | 'text'; text: string } | { kind: 'form'; values: Args };

/** What a call returned. A long result is kept once, as a blob, and `text` is then only a masked excerpt. */
export interface StoredResult {
  text: string;
  blob?: string;
  /** Secrets are masked in `blob`, so no step may send it on. */
  blobIsMasked?: boolean;
  data?: unknown;
  /** In place of `data`. It is the same as `blob` where the text is the data's JSON. */
  dataBlob?: string;
  /** Of a command, whose text starts with its standard output. */
  stdout?: StandardOutput;
  /** Of an HTTP tool: its answer's status, and the headers that carry an answer. */
  http?: { status: number; headers: Record<string, string> };
  /** All of it is a secret, and `text` is the reference to that. */
  isSecret?: true;
  /** Why the whole of its text or its data is not there. */
  missing?: { text?: string; data?: string };
}

interface StandardOutput {
  /** How much of the text it is, and the space that was trimmed off its end. */
  length: number;
  end: string;
  /** As it was printed, where a terminal would have shown something else. */
  exact?: StoredResult;
  /** The text is an error, and ends with the exit code. */
  hasFailed?: boolean;
}

/** `unknown`: it was sent, and no result came back. `denied` and `not_run`: it was never sent. */
export type Outcome = 'ok' | 'error' | 'unknown' | 'denied' | 'not_run';

export type Resolution = 'took_effect' | 'run_again';
