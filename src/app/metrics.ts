import type { RequestListener } from 'node:http';
import type { Registry } from 'prom-client';
import { untilAborted } from '../common/abort.ts';
import { toolOf } from '../runtime/log-event.ts';
import type { OnStored } from '../runtime/open-session.ts';
import type { Usage } from '../session/events.ts';
import type { Database } from '../store/database.ts';
import { countDueInputs, countRows, countUnknownOutcomes } from '../store/health.ts';
import { countOpenRuns } from '../store/runs.ts';
import { readTriggers } from '../store/triggers.ts';

/** prom-client is slow to load, so samples wait for the first scrape, or until there are this many. */
const MAX_WAITING = 5000;

type Meters = Awaited<ReturnType<typeof createMeters>>;
type Measurement = (meters: Meters) => void;

export interface Metrics {
  onStored: OnStored;
  onDrawFailure(platform: string, outcome: string): void;
  onSetAside(platform: string): void;
  onReload(succeeded: boolean): void;
  route(database: Database): RequestListener;
}

export function createMetrics(platforms: string[]): Metrics {
  const waiting: Measurement[] = [];
  let loading: Promise<Meters> | undefined;

  async function flush(): Promise<Registry> {
    loading ??= createMeters();
    const meters = await loading;
    for (const sample of waiting.splice(0)) sample(meters);
    return meters.registry;
  }

  function record(sample: Measurement) {
    if (waiting.push(sample) === MAX_WAITING) void flush();
  }

  // Prometheus sees no increase in a series that first appears at 1.
  for (const platform of platforms) {
    record(({ drawFailures }) => drawFailures.inc({ platform, fate: 'abandoned' }, 0));
    record(({ setAside }) => setAside.inc({ platform }, 0));
  }

  record(({ lastReload }) => lastReload.set(1));

  return {
    onReload: (succeeded) => record(({ lastReload }) => lastReload.set(Number(succeeded))),
    onStored(event, _state, _audit, { thread, run }) {
      if (event.type === 'run_ended')
        record(runEnded(thread.platform, event.ending, event.at - (run?.startedAt ?? event.at)));
      else if (event.type === 'call_finished') record(callFinished(toolOf(event), event.outcome));
      else if ('usage' in event) record(tokensSpent(event.model, event.usage));
    },
    onDrawFailure: (platform, outcome) => record(({ drawFailures }) => drawFailures.inc({ platform, fate: outcome })),
    onSetAside: (platform) => record(({ setAside }) => setAside.inc({ platform })),
    route: (database) => async (_request, response) => {
      const [counters, gauges] = await Promise.all([flush(), readGauges(database)]);
      const text = `${await counters.metrics()}\n${await gauges.metrics()}`;
      response.writeHead(200, { 'content-type': counters.contentType }).end(text);
    },
  };
}

// Each is made outside `onStored`, so that a waiting sample holds its labels and not a whole event.
function runEnded(platform: string, ending: string, ms: number): Measurement {
  return ({ runs, durations }) => {
    runs.inc({ platform, ending });
    durations.observe(ms / 1000);
  };
}

function callFinished(tool: string, outcome: string): Measurement {
  return ({ calls }) => calls.inc({ tool, outcome });
}

function tokensSpent(model: string, usage: Usage): Measurement {
  return ({ tokens }) => {
    // A counter throws on a negative figure, and these come from the provider.
    const { input, output, cached, cacheWrite = 0 } = usage;
    for (const [kind, count] of Object.entries({ input, output, cached, cache_write: cacheWrite }))
      tokens.inc({ model, kind }, Math.max(0, count));
  };
}

async function createMeters() {
  const { Counter, Gauge, Histogram, Registry } = await import('prom-client');
  const registry = new Registry();
  const counter = (name: string, help: string, labelNames: string[]) =>
    new Counter({ name, help, labelNames, registers: [registry] });
  return {
    registry,
    runs: counter('skein_runs_total', 'Runs that ended.', ['platform', 'ending']),
    calls: counter('skein_tool_calls_total', 'Tool calls that ended.', ['tool', 'outcome']),
    tokens: counter('skein_tokens_total', 'Tokens that models reported.', ['model', 'kind']),
    drawFailures: counter('skein_message_failures_total', 'Failed tries at a post or an edit.', ['platform', 'fate']),
    setAside: counter('skein_inputs_set_aside_total', 'Inputs that were given up.', ['platform']),
    lastReload: new Gauge({
      name: 'skein_config_last_reload_successful',
      help: 'Whether skein.yaml was taken when it was last read.',
      registers: [registry],
    }),
    durations: new Histogram({
      name: 'skein_run_duration_seconds',
      help: 'From the start of a run to its end, with its waits for people.',
      buckets: [0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, 7200],
      registers: [registry],
    }),
  };
}

// Well within a scraper's patience, so that it learns that the database is down.
const READ_MS = 3000;

const RECENT_MS = 15 * 60_000;

/** Read afresh for each scrape, so that an outage shows as a gap and never as an old value. */
async function readGauges({ db, clock }: Database): Promise<Registry> {
  const { Gauge, Registry } = await import('prom-client');
  const registry = new Registry();
  const gauge = (name: string, help: string, labelNames: string[] = []) =>
    new Gauge({ name, help, labelNames, registers: [registry] });
  const reading = Promise.all([
    countRows(db, 'approvals'),
    countRows(db, 'attention'),
    countDueInputs(db, clock.now()),
    countUnknownOutcomes(db, clock.now() - RECENT_MS),
    readTriggers(db),
    countOpenRuns(db),
  ]);
  const read = await untilAborted(reading, AbortSignal.timeout(READ_MS)).catch(() => {});
  gauge('skein_database_up', 'Whether the database answered this scrape.').set(read ? 1 : 0);
  if (!read) return registry;

  const [approvals, attention, inputs, unknown, triggers, open] = read;
  const runs = gauge('skein_runs_open', 'Runs that have not ended.', ['state']);
  for (const state of ['queued', 'running', 'waiting'])
    runs.set({ state }, open.find((one) => one.state === state)?.count ?? 0);
  gauge('skein_approvals_waiting', 'Calls that wait for approval.').set(approvals);
  gauge('skein_runs_needing_attention', 'Runs that ended with some of their clean-up left.').set(attention);
  gauge('skein_queue_depth', 'Inputs and timers that are due and not yet acted on.').set(inputs);
  // Most come from a process that is ending or has just begun, whose counters no scrape sees change.
  gauge('skein_recent_unknown_outcomes', 'Calls that ended as outcome unknown in the last 15 minutes.').set(unknown);
  const successes = gauge('skein_trigger_last_success_timestamp_seconds', 'When it last succeeded, or 0.', ['trigger']);
  for (const { id, succeeded_at } of triggers) successes.set({ trigger: id }, (succeeded_at ?? 0) / 1000);
  return registry;
}
