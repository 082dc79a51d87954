import type { Log } from '../config/log.ts';
import type { Event, EventOf } from '../session/events.ts';
import type { Thread } from '../session/session.ts';
import type { Run } from '../session/state.ts';

/** Where an event was stored, and the run that was open before it. */
export interface EventOrigin {
  thread: Thread;
  run?: Run;
}

/** A call that was refused may name no real tool, and then its name is only the model's text. */
export const toolOf = ({ tool, outcome }: EventOf<'call_finished'>): string => (outcome === 'not_run' ? '' : tool);

/** Ids and outcomes only. What people, models and tools wrote stays in the session. */
export function logEvent(log: Log, event: Event, { thread, run }: EventOrigin): void {
  const ids = { session: thread.id, run: event.run };
  if (event.type === 'run_started') {
    log.info({ ...ids, platform: thread.platform, requester: event.requester.id }, 'run started');
  } else if (event.type === 'run_ended') {
    log.info({ ...ids, ending: event.ending, ms: run && event.at - run.startedAt }, 'run ended');
  } else if (event.type === 'call_finished') {
    const level = event.outcome === 'unknown' ? 'warn' : 'info';
    log[level]({ ...ids, call: event.call, tool: toolOf(event), outcome: event.outcome }, 'call finished');
  } else if (event.type === 'extension_failed') {
    log.warn({ ...ids, extension: event.extension }, 'an extension did not connect');
  }
}
