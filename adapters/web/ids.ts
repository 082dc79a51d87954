import type { IdSyntax } from '../../src/chat/port.ts';

export const WEB_IDS: IdSyntax = {
  platform: 'web',
  hosted: false,
  person: { pattern: /\S+/ },
  channel: { pattern: /\S+/ },
};
