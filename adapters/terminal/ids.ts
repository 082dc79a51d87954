import type { IdSyntax } from '../../src/chat/port.ts';

export const TERMINAL_IDS: IdSyntax = {
  platform: 'terminal',
  hosted: false,
  person: { pattern: /\S+/, example: 'LOGIN' },
  channel: { pattern: /\S+/ },
};
