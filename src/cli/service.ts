import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as pause } from 'node:timers/promises';
import { apiRoutes } from '../api/index.ts';
import { checkApi } from '../app/api.ts';
import { type App, type AssembleOptions, assemble } from '../app/assemble.ts';
import { listen, type Routes, respond } from '../app/http.ts';
import { createMetrics } from '../app/metrics.ts';
import { modelWarnings } from '../app/model-warnings.ts';
import { recordLoad, reload } from '../app/reload.ts';
import type { Adapter } from '../chat/port.ts';
import { backoff } from '../common/backoff.ts';
import { readHttp } from '../config/environment.ts';
import { InputError, messageOf } from '../config/errors.ts';
import { platformOf } from '../config/ids.ts';
import type { Config } from '../config/load.ts';
import { startHousekeeping } from '../runtime/housekeeping.ts';
import { listEarlierRuns } from '../runtime/run-list.ts';
import { probe } from '../store/health.ts';
import { holdRestoredThreads } from '../store/restore.ts';
import { listEarlierIncidents } from '../triggers/earlier-threads.ts';
import { startScheduler } from '../triggers/schedules.ts';
import { webhookRoutes } from '../triggers/webhooks.ts';

// Loading the provider, reading recipes and checking rules can wait until the first requests after a restart have been answered.
const SETTLE_MS = 500;

const PROBE_MS = 3000;

/** What the service needs of the process around it. */
export interface Host {
  /** Resolves when it is time to stop. */
  stopped: Promise<void>;
  /** Sets what is done at each request to reload. */
  onHangUp(handler: () => Promise<void>): void;
  onAssembled(app: App): void;
  /** The operator says that the database was restored from a backup. */
  isRestored?: boolean;
  logTo?: AssembleOptions['logTo'];
}

/** Serves `adapters`, the triggers and the HTTP routes, until the host says to stop. */
export async function runService(config: Config, adapters: Adapter[], host: Host): Promise<void> {
  const { stopped } = host;
  const http = readHttp(config.env);
  const platforms = adapters.map(({ platform }) => platform);
  const unlock = config.env.DATABASE_URL ? undefined : (await import('../store/sqlite.ts')).lockFolder(config.dataDir);
  const routes: Routes = new Map();
  const metrics = createMetrics(platforms);
  const assembling = assemble(config, adapters, {
    logLevel: 'info',
    logTo: host.logTo,
    replica: true,
    onStored: metrics.onStored,
    onDrawFailure: metrics.onDrawFailure,
    onSetAside: metrics.onSetAside,
    route: (path, listener) => routes.set(path, listener),
  });
  // The database may keep a start waiting, and nothing is under way yet that must be finished.
  const app = await Promise.race([assembling, stopped]);
  if (!app) return;
  host.onAssembled(app);
  let stopping = false;
  routes.set('/healthz', (_request, response) => respond(response, 200, { ok: true }));
  const databaseWorks = databaseCheck(app);
  routes.set('/readyz', async (_request, response) => {
    const database = await databaseWorks();
    const ready = Object.fromEntries(adapters.map((adapter) => [adapter.platform, adapter.ready()]));
    const ok = !stopping && database && Object.values(ready).every(Boolean);
    respond(response, ok ? 200 : 503, { ok, database, platforms: ready });
  });
  routes.set('/metrics', metrics.route(app.database));

  const stopHousekeeping = startHousekeeping(app);
  let stopScheduler = () => {};
  let server: Server | undefined;
  let listing: Promise<void> | undefined;
  const ended = new AbortController();
  try {
    for (const [path, listener] of Object.entries(app.extensions.routes)) routes.set(path, listener);
    serveTriggers(app, routes, platforms);
    await checkApi(app, config);
    for (const [path, listener] of apiRoutes(app)) routes.set(path, listener);
    const held = await holdRestoredThreads(app.database, Boolean(host.isRestored));
    if (held > 0)
      app.log.warn({ threads: held }, 'the database is a restored copy, so its open runs wait for a person');
    await recordLoad(app, config);
    host.onHangUp(async () => {
      if (stopping) return;
      const changes = await reload(app).catch((error) =>
        app.log.error(`skein.yaml was not reloaded, and the settings stay as they were. ${messageOf(error)}`),
      );
      metrics.onReload(Boolean(changes));
      if (!changes) return;
      serveTriggers(app, routes, platforms);
      app.log.info({ hash: app.settings.current.hash, changes }, 'reloaded');
      void review(app);
    });
    listing = listEarlierIncidents(app, ended.signal)
      .catch((error) => app.log.error({ err: error }, 'could not list earlier incidents'))
      .then(() => listEarlierRuns(app, ended.signal))
      .catch((error) => app.log.error({ err: error }, 'could not list earlier runs'));
    stopScheduler = startScheduler(app.database, platforms, app.log);
    server = await listen(http, routes);
    app.log.info({ host: http.host, port: (server.address() as AddressInfo).port }, 'listening');
    // One platform that is set up wrongly does not stop another. With none left there is nothing to serve.
    const allFailed = Promise.any(adapters.map((adapter) => connect(app, adapter))).then(
      () => {
        void pause(SETTLE_MS).then(() => (stopping ? undefined : review(app)));
        return stopped;
      },
      ({ errors }: AggregateError) => Promise.reject(new InputError(errors.map(({ message }) => message).join('\n'))),
    );
    await Promise.race([stopped, allFailed]);
    stopping = true;
    app.log.info('stopping');
  } finally {
    stopScheduler();
    stopHousekeeping();
    ended.abort();
    await listing;
    await app.close(app.settings.current.limits.shutdown_grace, () => server?.close());
    unlock?.();
  }
}

function serveTriggers(app: App, routes: Routes, platforms: string[]) {
  const { schedules, webhooks } = app.settings.current;
  for (const path of routes.keys()) if (path.startsWith('/hooks/')) routes.delete(path);
  for (const [path, listener] of webhookRoutes(app)) routes.set(path, listener);
  for (const [name, { channel }] of [...Object.entries(schedules), ...Object.entries(webhooks)]) {
    if (!platforms.includes(platformOf(channel)))
      app.log.warn(`The trigger ${name} posts to ${channel}, and this process does not serve that platform.`);
  }
}

/** Requests share the probe that is under way, so that a database that hangs does not collect them. */
function databaseCheck({ database }: App): () => Promise<boolean> {
  let probing: Promise<boolean> | undefined;
  return () => {
    probing ??= probe(database)
      .then(
        () => true,
        () => false,
      )
      .finally(() => {
        probing = undefined;
      });
    return Promise.race([probing, pause(PROBE_MS, false, { ref: false })]);
  };
}

/** Loads the provider, and logs what is wrong with the recipes and the rules. Checking rules connects every extension. */
async function review(app: App): Promise<void> {
  await app.models.warm(app.settings.current.model);
  for (const warning of app.warnings()) app.log.warn(warning);
  for (const warning of await modelWarnings(app)) app.log.warn(warning);
  if (app.settings.current.rules.length === 0) return;
  try {
    const { reportRules } = await import('./policy.ts');
    for (const line of await reportRules(app)) app.log.warn(line);
  } catch (error) {
    app.log.warn({ err: error }, 'could not check the rules');
  }
}

/** Keeps trying while the platform is out of reach. Rejects only for a wrong set-up. */
async function connect({ inboundHandlerFor, runtime, log }: App, adapter: Adapter): Promise<void> {
  const { platform } = adapter;
  const inbound = inboundHandlerFor(adapter);
  for (let failures = 1; ; failures++) {
    try {
      await adapter.start(inbound);
      break;
    } catch (error) {
      if (error instanceof InputError) {
        log.error({ platform }, error.message);
        throw error;
      }
      log.warn({ platform, err: error }, 'could not connect, and will try again');
      await pause(backoff(failures, 30_000));
    }
  }
  runtime.serve(platform);
  log.info({ platform }, 'connected');
}
