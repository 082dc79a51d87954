import { filetypemime } from 'magic-bytes.js';

export const isImage = (mediaType: string): boolean => /^image\/(png|jpeg|gif|webp)$/.test(mediaType);

/** Platforms and servers mislabel images, and a provider refuses one whose label its bytes belie. */
export const imageTypeOf = (bytes: Uint8Array): string | undefined => filetypemime(bytes).find(isImage);
