// Stands in for Skein behind a real adapter. It answers in one thread, stores nothing, and reports each probe.
import { randomBytes } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import type { Routes } from '../../app/http.ts';
import {
  type Adapter,
  ChatError,
  type Idempotency,
  type InboundHandler,
  type Place,
  type Where,
} from '../../chat/port.ts';
import { messageOf } from '../../config/errors.ts';
import type { Report } from '../doctor/report.ts';
import { failure, ok, warning } from '../doctor/result.ts';

const NOT_OURS = 'This is for the running Skein, and not for the live check.';
const BUSY_TRIES = 3;
const LONGEST_BUSY_MS = 15_000;

type Answering = Pick<InboundHandler, 'click' | 'submit' | 'choices'>;

export interface Visit {
  adapter: Adapter;
  inbound: InboundHandler;
  /** Aborts when the operator stops the check. */
  signal: AbortSignal;
  /** From now on, what people do in this thread goes to `answering`. */
  answerIn(place: Place, answering: Answering): void;
  /** Prints one line, and resolves with whether `work` succeeded. `work` may give a remark for that line. */
  probe(subject: string, work: () => Promise<string | undefined>): Promise<boolean>;
  skip(subject: string, reason: string): void;
  /** What the adapter has logged since the last probe, and what came for the running Skein. */
  reportLeftovers(): void;
}

export const newKey = (): Idempotency => ({ key: randomBytes(10).toString('hex'), unsure: false });

/** Waits out a rate limit, as the presenter would. */
export async function patiently<T>(call: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await call();
    } catch (error) {
      const isBusy = error instanceof ChatError && error.kind === 'busy' && error.retryAfterMs <= LONGEST_BUSY_MS;
      if (!isBusy || tries === BUSY_TRIES) throw error;
      await pause(error.retryAfterMs);
    }
  }
}

/** A refusal gives advice in its message, and the platform's own words as its cause. */
function wordsOf(error: unknown): string {
  const cause = error instanceof ChatError && error.cause;
  const message = messageOf(error);
  return typeof cause === 'string' && !message.includes(cause) ? `${message} (${cause})` : message;
}

export function createVisit(
  adapter: Adapter,
  { routes, report, signal }: { routes: Routes; report: Report; signal: AbortSignal },
): Visit {
  const named = (subject: string) => `${adapter.platform} ${subject}`;
  const logged: string[] = [];
  let own: { place: Place; answering: Answering } | undefined;
  let turnedAway = 0;

  const isOwn = ({ channel, thread }: Where) => channel === own?.place.channel && thread === own.place.thread;

  /** Rejecting leaves the delivery unacknowledged, as it would be if nothing were listening. */
  function turnAway(): never {
    turnedAway++;
    throw new Error(NOT_OURS);
  }
  const answeringFor = (where: Where) => (own && isOwn(where) ? own.answering : turnAway());

  /** An adapter logs the refusals that it works around, and those that nobody is waiting to hear of. */
  function note(fields: { error?: unknown; code?: unknown; missing?: unknown }, message: string) {
    const detail = fields.error ?? fields.code ?? fields.missing;
    if (detail !== NOT_OURS) logged.push(detail ? `${message} (${detail})` : message);
  }
  const noteIfRefused: typeof note = (fields, message) => void ((fields.error ?? fields.code) && note(fields, message));
  const takeLogged = () => [...new Set(logged.splice(0))].join(' ');

  const inbound: InboundHandler = {
    visitor: { isOwn },
    message: async ({ place }) => void answeringFor(place),
    command: async () => turnAway(),
    click: async (click) => answeringFor(click.where).click(click),
    submit: async (submission) => answeringFor(submission.where).submit(submission),
    choices: async (query) =>
      own && isOwn(query.where) ? own.answering.choices(query) : { state: 'failed', options: [], total: 0 },
    shortcuts: async () => [],
    completions: async () => [],
    async settled() {},
    missed: async () => undefined,
    async heardUntil() {},
    route: (path, listener) => void routes.set(path, listener),
    log: { debug: noteIfRefused, info: noteIfRefused, warn: note, error: note },
  };

  return {
    adapter,
    inbound,
    signal,
    answerIn(place, answering) {
      own = { place, answering };
    },
    async probe(subject, work) {
      if (signal.aborted) return false;
      try {
        const remark = await work();
        const problems = takeLogged();
        report(problems ? warning(named(subject), problems) : ok(named(subject), remark));
        return true;
      } catch (error) {
        if (!signal.aborted) report(failure(named(subject), `${wordsOf(error)} ${takeLogged()}`.trim()));
        return false;
      }
    },
    skip(subject, reason) {
      if (!signal.aborted) report(warning(named(subject), `not checked, since ${reason}`));
    },
    reportLeftovers() {
      const problems = takeLogged();
      if (problems) report(warning(named('log'), problems));
      const left = `${turnedAway} came from outside the check's thread, and were left unanswered, as when Skein is stopped.`;
      if (turnedAway > 0) report(warning(named('events'), left));
    },
  };
}
