import { type ElicitRequestParams, type ElicitResult, RELATED_TASK_META_KEY } from '@modelcontextprotocol/client';

/** A request in flight, and the way back to the session that made it. */
export interface Caller {
  session: string;
  log?(line: string): void;
  elicit?(params: ElicitRequestParams, signal: AbortSignal): Promise<ElicitResult>;
  ended?(): boolean;
  taskId?(): string | undefined;
  /** Tells the session that a question, perhaps meant for it, was declined. */
  onDeclined?(): void;
}

/** How long a server is assumed to go on logging about a call that has ended, and asking about one that was given up. */
const AFTER_CALL_MS = 10_000;

export type Callers = ReturnType<typeof createCallers>;

/**
 * Logs, and a 2025 server's questions, do not say which call they belong to. On a shared connection they may go to a
 * session only while no other session could be meant.
 */
export function createCallers() {
  const callers = new Set<Caller>();
  /** The last two sessions to end a call, of which one is not the session that a line would go to. */
  let lastEnded: { session: string; at: number }[] = [];

  function soleCaller(except?: Set<Caller>): Caller | undefined {
    const all = [...callers];
    return all.every(({ session }) => session === all[0]?.session)
      ? all.findLast((one) => one.log && !except?.has(one))
      : undefined;
  }

  return {
    async during<T>(caller: Caller, work: () => Promise<T>): Promise<T> {
      callers.add(caller);
      try {
        return await work();
      } finally {
        callers.delete(caller);
        const { session } = caller;
        lastEnded = [{ session, at: performance.now() }, ...lastEnded.filter((one) => one.session !== session)].slice(
          0,
          2,
        );
      }
    },

    abandonedBy(session: string): void {
      const abandonedCaller = { session };
      callers.add(abandonedCaller);
      setTimeout(() => callers.delete(abandonedCaller), AFTER_CALL_MS).unref();
    },

    /** Returns whether a session took the line. */
    log(line: string): boolean {
      const caller = soleCaller();
      const other = lastEnded.find(({ session }) => session !== caller?.session);
      if (!caller || (other && performance.now() - other.at < AFTER_CALL_MS)) return false;
      caller.log?.(line);
      return true;
    },

    async elicit(params: ElicitRequestParams, signal: AbortSignal): Promise<ElicitResult> {
      // A task's question says whose it is.
      const taskId = params._meta?.[RELATED_TASK_META_KEY]?.taskId;
      const owner = taskId ? [...callers].find((one) => one.taskId?.() === taskId) : undefined;
      if (owner?.elicit) return owner.elicit(params, signal);
      // Any of a session's calls may be the one that asks, so the question outlives each of them but the last.
      const asked = new Set<Caller>();
      for (let caller = soleCaller(); caller?.elicit; caller = soleCaller(asked)) {
        asked.add(caller);
        const answer = await caller.elicit(params, signal);
        const hasEnded = answer.action === 'cancel' && !signal.aborted && caller.ended?.();
        if (!hasEnded || !soleCaller(asked)) return answer;
      }
      for (const each of callers) each.onDeclined?.();
      return { action: 'decline' };
    },
  };
}
