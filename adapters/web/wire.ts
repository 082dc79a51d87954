// What passes between the server and the page. Types only, so that both sides can import it.
import type { Button, Form, Place, Principal } from '../../src/chat/port.ts';

export interface Person {
  id: Principal;
  name: string;
}

export type Tag =
  | ('p' | 'pre' | 'blockquote' | 'h3' | 'hr' | 'ul' | 'ol' | 'li' | 'table' | 'tr' | 'th' | 'td')
  | ('strong' | 'em' | 'ins' | 'del' | 'code' | 'mark' | 'br' | 'a' | 'time');

/** Text, or one of a few harmless elements. No HTML is ever sent to the page. */
export type Markup = string | { tag: Tag; children: Markup[]; href?: string; start?: number; time?: number };

export interface FileLink {
  id: string;
  name: string;
  isImage?: boolean;
}

/** One message, as the page draws it. */
export interface Entry {
  id: string;
  place: Place;
  /** Absent for Skein's own. */
  author?: Person;
  /** The one person who may see it. */
  onlyFor?: Principal;
  kind: 'text' | 'streaming' | 'card' | 'blocking';
  body: Markup[];
  buttons: Button[];
  files: FileLink[];
}

/** What has changed since a `version`. */
export interface Updates {
  version: number;
  /** In the order that they were first posted. */
  entries: Entry[];
  removed: string[];
}

/** The first person and the first channel are the ones to start with. */
export interface DemoWorkspace {
  people: Person[];
  channels: string[];
}

/** What the page shows beside a thread, with secrets masked. */
export interface Inspection {
  trace: string[];
  /** The latest recipe of the thread, as YAML. */
  recipe?: string;
  /** It is a thread of an earlier playground, whose messages are gone. */
  ended?: boolean;
}

export interface Completion {
  /** The whole command, with its slash. */
  text: string;
  description: string;
}

/** What the page is told about an action. A private card arrives as an entry instead. */
export interface Outcome {
  form?: Form;
  errors?: Record<string, string>;
  secret?: string;
  /** It was done in the channel, as Slack's slash commands are, so a run that it starts gets a new thread. */
  loose?: boolean;
}
