import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { InputError } from '../config/errors.ts';
import type { Config } from '../config/load.ts';
import { openLibrary } from '../recipes/index.ts';
import type { AuditRecord } from '../session/audit.ts';
import { insertAudit } from '../store/audit.ts';
import { inTransaction } from '../store/database.ts';
import { threadsWithCards } from '../store/health.ts';
import { atomicKeyValue } from '../store/key-value.ts';
import { syncTriggers } from '../triggers/schedules.ts';
import { validateWebhook } from '../triggers/webhooks.ts';
import { type App, checkSettings, learnConfigured, unknownRecipes } from './assemble.ts';
import { checked } from './config.ts';
import { describeChanges, type Entries, entriesOf } from './config-changes.ts';

/** Stores all that follows from serving with these settings, or nothing: their triggers, and a line in the audit. */
export async function recordLoad({ database, secrets, clock, log }: App, config: Config): Promise<string> {
  const entries = Object.fromEntries(
    Object.entries(entriesOf(config)).map((pair) => pair.map((text) => secrets.mask(text))),
  ) as Entries;
  const audit = await inTransaction(database, async (tx): Promise<AuditRecord> => {
    const { before } = await atomicKeyValue(tx, 'config').change<Entries>('entries', () => entries);
    const about = {
      time: new Date(clock.now()).toISOString(),
      event: 'config_loaded',
      actor: 'skein',
      channel: '',
      session: '',
    };
    const record = { ...about, configHash: config.hash, reason: describeChanges(before, entries) };
    await syncTriggers(config, tx);
    await insertAudit(tx.db, record);
    return record;
  });
  if (config.audit_log) log.child({}, { level: 'info' }).info({ audit }, 'audit');
  return audit.reason ?? '';
}

/** Swaps in skein.yaml as it is now, and says what changed. If this rejects, nothing has. */
export async function reload(app: App): Promise<string> {
  const { settings, extensions, log } = app;
  const before = settings.current;
  const config = checked(before.reread());
  for (const [name, hook] of Object.entries(config.webhooks)) validateWebhook(config, name, hook);
  checkSettings(config);
  checkRecipeNames(before, config);
  learnConfigured(app.secrets, config);
  const changes = await recordLoad(app, config);
  settings.current = config;

  const gone = Object.entries(before.extensions).filter(
    ([key, one]) => !isDeepStrictEqual(one, config.extensions[key]),
  );
  // A card that this misses is still decided under the new rules, at its next press.
  await Promise.all([decideCardsAgain(app), extensions.retire(gone.map(([, one]) => one))]).catch((error) =>
    log.error({ err: error }, 'could not bring every card and connection up to date'),
  );
  return changes;
}

/** A start only warns of these. A reload can do better, and keep the entry that works. */
function checkRecipeNames(before: Config, config: Config): void {
  const missing = (one: Config) => unknownRecipes(one, openLibrary(one.recipes).names());
  const withoutLine = (problem: string) => problem.replace(/:\d+:/, '');
  const known = missing(before).map(withoutLine);
  const added = missing(config).filter((problem) => !known.includes(withoutLine(problem)));
  if (added.length > 0) throw new InputError(added.join('\n'));
}

async function decideCardsAgain({ database, runtime, settings }: App): Promise<void> {
  for (const id of await threadsWithCards(database.db, settings.current.ids.hostedPlatforms))
    await runtime.submit(id, `reload ${randomUUID()}`, { kind: 'rules_changed' });
}
