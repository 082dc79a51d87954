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
import { checkApi } from './api.ts';
import { type App, checkSettings, learnConfigured, unknownRecipes } from './assemble.ts';
import { checked } from './config.ts';
import { describeChanges, type Entries, entriesOf, freezesIn } from './config-changes.ts';
import { droppedFreezes, liftAndAnnounce, refuseToDropFreezes, WHY_DROPPED } from './dropped-freezes.ts';

/** Stores all that follows from serving with these settings, or nothing: their triggers, the freezes that they end, and the audit. */
export async function recordLoad({ database, secrets, clock, log }: App, config: Config): Promise<string> {
  const entries = Object.fromEntries(
    Object.entries(entriesOf(config)).map((pair) => pair.map((text) => secrets.mask(text))),
  ) as Entries;
  const records = await inTransaction(database, async (tx): Promise<AuditRecord[]> => {
    const { before } = await atomicKeyValue(tx, 'config').change<Entries>('entries', () => entries);
    const about = {
      time: new Date(clock.now()).toISOString(),
      actor: 'skein',
      channel: '',
      session: '',
      configHash: config.hash,
    };
    const records: AuditRecord[] = [{ ...about, event: 'config_loaded', reason: describeChanges(before, entries) }];
    for (const period of await droppedFreezes(tx, freezesIn(before), config.freezes)) {
      await liftAndAnnounce(tx, config, period);
      records.push({ ...about, event: 'freeze_lifted', args: { freeze: period.name }, reason: WHY_DROPPED });
    }
    await syncTriggers(config, tx);
    for (const record of records) await insertAudit(tx.db, record);
    return records;
  });
  const [loaded, ...lifted] = records;
  for (const { args } of lifted) log.warn(`The freeze ${args?.freeze} is lifted: ${WHY_DROPPED}.`);
  if (config.audit_log) for (const audit of records) log.child({}, { level: 'info' }).info({ audit }, 'audit');
  return loaded?.reason ?? '';
}

/** Swaps in skein.yaml as it is now, and says what changed. If this rejects, nothing has. */
export async function reload(app: App): Promise<string> {
  const { settings, extensions, log } = app;
  const before = settings.current;
  const config = checked(before.reread());
  for (const [name, hook] of Object.entries(config.webhooks)) validateWebhook(config, name, hook);
  checkSettings(config);
  await checkApi(app, config);
  checkRecipeNames(before, config);
  await refuseToDropFreezes(app.database, before.freezes, config.freezes);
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
  const missing = (one: Config) => unknownRecipes(one, openLibrary(one.recipes));
  const withoutLine = (problem: string) => problem.replace(/:\d+:/, '');
  const known = missing(before).map(withoutLine);
  const added = missing(config).filter((problem) => !known.includes(withoutLine(problem)));
  if (added.length > 0) throw new InputError(added.join('\n'));
}

async function decideCardsAgain({ database, runtime, settings }: App): Promise<void> {
  for (const id of await threadsWithCards(database.db, settings.current.ids.hostedPlatforms))
    await runtime.submit(id, `reload ${randomUUID()}`, { kind: 'rules_changed' });
}
