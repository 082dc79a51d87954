import type { Content } from '../../src/chat/port.ts';
import type { Files } from './files.ts';
import { fromLines, fromMarkdown } from './markup.ts';
import type { Entry, Person } from './wire.ts';

type EntryContent = Pick<Entry, 'kind' | 'body' | 'buttons' | 'files'>;

export const nameOf = (people: Person[], user: string): string => people.find(({ id }) => id === user)?.name ?? user;

/** How the page is to show something that Skein posts. */
export function entryContent(content: Content, people: Person[], files: Files): EntryContent {
  if ('card' in content) {
    const { lines, buttons = [], blocking } = content.card;
    const body = fromLines(lines, (user) => nameOf(people, user));
    return { kind: blocking ? 'blocking' : 'card', body, buttons, files: [] };
  }
  if ('markdown' in content) {
    return {
      kind: content.streamingTo ? 'streaming' : 'text',
      body: fromMarkdown(content.markdown),
      buttons: [],
      files: [],
    };
  }
  const { name, bytes } = content.file;
  return { kind: 'text', body: [], buttons: [], files: [files.add(name, 'application/octet-stream', bytes)] };
}
