import type { IdSyntax, Principal } from '../../src/chat/port.ts';

export const DISCORD_IDS: IdSyntax = {
  platform: 'discord',
  hosted: true,
  person: { pattern: /\d+/, example: '42' },
  group: { pattern: /role:\d+/, example: 'role:789' },
  channel: { pattern: /\d+/, example: '456' },
};

export const principalOf = (userId: string): Principal => `discord:${userId}`;

export const userIdOf = (principal: Principal): string | undefined => /^discord:(\d+)$/.exec(principal)?.[1];

export const roleIdOf = (principal: Principal): string | undefined => /^discord:role:(\d+)$/.exec(principal)?.[1];
