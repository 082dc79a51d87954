import type { IdSyntax, Principal } from '../../src/chat/port.ts';

/** With no workspace, Slack finds the reader's. */
export const threadLink = (channel: string, thread: string, workspace = 'https://slack.com/'): string =>
  `${workspace}archives/${channel}/p${thread.replace('.', '')}`;

export const SLACK_IDS: IdSyntax = {
  platform: 'slack',
  hosted: true,
  person: { pattern: /[UW][A-Z0-9]+/, example: 'U0123' },
  group: { pattern: /S[A-Z0-9]+/, example: 'S0456' },
  bot: { pattern: /B[A-Z0-9]+/ },
  channel: { pattern: /[CGD][A-Z0-9]+/, example: 'C0123' },
  threadLink,
};

export const principal = (id: string): Principal => `slack:${id}`;

/** Empty for a principal of another platform. */
export const idOf = (who: Principal): string => /^slack:(\w+)$/.exec(who)?.[1] ?? '';

export const isUserId = (id: string): boolean => /^[UW]/.test(id);

/** Slack's own notices come from these, and it does not mark them as bots. */
export const isSystemUser = (id: string | undefined): boolean => id === 'USLACKBOT' || id === 'USLACK';

export const isGroupId = (id: string): boolean => id.startsWith('S');
