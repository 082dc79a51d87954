// All that an adapter may know of Skein. An adapter translates and draws; it decides nothing.

export { imageTypeOf } from '../common/media.ts';
export { createQueue } from '../common/queue.ts';
export { clip } from '../common/text.ts';
export { machineTimeZone } from '../common/time-zone.ts';
export { formatTime } from '../config/duration.ts';
export { InputError, messageOf } from '../config/errors.ts';
export { PACKAGE_ROOT } from '../config/files.ts';
export type { IdSyntax } from '../config/ids.ts';
export type { Email } from '../recipes/index.ts';
export { keywordOf, meansStop } from './keywords.ts';
export { decodeEntities, isTooComplex, withinLexingTime, withoutDeepNesting } from './markdown.ts';
export * from './port/adapter.ts';
export * from './port/content.ts';
export * from './port/inbound.ts';
export * from './port/platform.ts';
export { createRecent, type Recent } from './recent.ts';
