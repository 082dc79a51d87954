import type { Log } from '../config/log.ts';
import { createSecrets } from '../config/secrets/index.ts';
import { MIN_WORD_LENGTH } from '../config/secrets/names.ts';
import type { ManagerOptions } from '../extensions/index.ts';

/** Between this many and twice as many are remembered. */
const RECENT_VALUES = 200;

/**
 * The log for what MCP servers say, without the secret values that were used last. A server serves many threads, and may log
 * what it was sent. Nothing else is masked across threads, or a word that one person typed as a secret would vanish from everyone's cards.
 */
export function createServerLog(log: Log): { log: ManagerOptions['log']; onSecretValue(text: string): void } {
  let recent: ReturnType<typeof createSecrets>[] = [];
  const masked = <T>(data: T) => recent.reduce((left, { maskData }) => maskData(left), data);
  const at = (level: 'debug' | 'info' | 'warn') => (fields: object, message: string) => {
    if (log.isLevelEnabled(level)) log[level](fields, masked(message));
  };
  return {
    log: { debug: at('debug'), info: at('info'), warn: at('warn') },
    onSecretValue(text) {
      const [latest] = recent;
      if (!latest || latest.count() >= RECENT_VALUES) recent = [createSecrets({}), ...recent.slice(0, 1)];
      // A server's output is logged in pieces, so a text of several lines may never be there whole.
      const lines = text.split('\n').map((line) => line.trim());
      for (const part of [text, ...lines.filter((line) => line.length >= MIN_WORD_LENGTH)]) recent[0]?.add(part);
    },
  };
}
