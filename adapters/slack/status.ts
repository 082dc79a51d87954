import { createRecent, type Place, type ThreadActivity, type Where } from '../../src/chat/port.ts';
import { MINUTE, type Workspace } from './client.ts';
import { refusalOf } from './errors.ts';
import { AGENT_SCOPE } from './manifest.ts';

// Never `closed`: a thread can always go on.
const STATUS: Record<ThreadActivity, string> = { working: 'processing', waiting: 'suspended', idle: 'active' };

export type SetThreadStatus = (place: Place, activity: ThreadActivity) => Promise<void>;

export interface ThreadStatus {
  set: SetThreadStatus;
  /** What was last set, in Slack's words. */
  of(place: Where): string | undefined;
}

/** Sets Slack's own status for a thread. The status card says the same, so a refusal is no failure. */
export function createThreadStatus({ client, scopes, log }: Workspace): ThreadStatus {
  const latest = createRecent<string>(24 * 60 * MINUTE);
  let offered = scopes.includes(AGENT_SCOPE);

  const set: SetThreadStatus = async ({ channel, thread }, activity) => {
    if (!offered) return;
    try {
      await client.agents.sessions.setStatus({ channel_id: channel, thread_ts: thread, status: STATUS[activity] });
      latest.set(`${channel}/${thread}`, STATUS[activity]);
    } catch (error) {
      const code = refusalOf(error);
      // Thrown on to be tried again, or the thread could look busy for ever.
      if (!code) throw error;
      if (code === 'feature_disabled' || code === 'missing_scope') offered = false;
      log.debug({ code }, 'Slack did not take the agent status.');
    }
  };

  return { set, of: ({ channel, thread }) => latest.get(`${channel}/${thread}`) };
}
