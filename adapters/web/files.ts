import { randomUUID } from 'node:crypto';
import { type Attachment, InputError, imageTypeOf } from '../../src/chat/port.ts';
import type { FileLink } from './wire.ts';

export const MAX_FILE_BYTES = 25 * 1024 * 1024;

/** What people upload and what tools return. A file's `url` is its id here, so nothing else can be fetched. */
export interface Files {
  add(name: string, mediaType: string, bytes: Uint8Array): FileLink;
  get(id: string): { attachment: Attachment; link: FileLink; bytes: Uint8Array };
}

export function createFiles(): Files {
  const files = new Map<string, ReturnType<Files['get']>>();
  return {
    add(name, mediaType, bytes) {
      const id = randomUUID();
      const link = { id, name, isImage: Boolean(imageTypeOf(bytes)) };
      files.set(id, { attachment: { name, mediaType, size: bytes.length, url: id }, link, bytes });
      return link;
    },
    get(id) {
      const file = files.get(id);
      if (!file) throw new InputError('The playground holds no such file.');
      return file;
    },
  };
}
