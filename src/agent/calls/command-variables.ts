// What a command is told of its call, so that a script can log who asked and recognise a repeat.
import type { Session } from '../../session/session.ts';
import { mainAgent } from '../../session/state.ts';

/**
 * The first two are of the request, and not of the run at hand. A Retry and another try at clean-up are runs of their own, and
 * must find what the first one named after these. `call` is unique within the request.
 */
export function commandVariables({ state, thread }: Pick<Session, 'state' | 'thread'>, call: string) {
  const { seq, started } = mainAgent(state).execution;
  const run = `${thread.id}-${seq}`;
  return {
    SKEIN_REQUESTER: (started?.by ?? state.run?.requester)?.id ?? '',
    SKEIN_RUN: run,
    SKEIN_CALL: `${run}-${call}`,
  };
}
