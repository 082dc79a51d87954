// A freeze ends when skein.yaml no longer has it. That must not happen unnoticed while the freeze is on.
import type { Input } from '../chat/interpret/input.ts';
import { formatTime } from '../config/duration.ts';
import { InputError } from '../config/errors.ts';
import type { Freeze } from '../config/freezes.ts';
import { platformOf } from '../config/ids.ts';
import type { Config } from '../config/load.ts';
import { freezePeriods, isOn } from '../policy/freezes.ts';
import type { FreezePeriod } from '../session/events.ts';
import { auditPages } from '../store/audit.ts';
import type { Database } from '../store/database.ts';
import { liftFreeze, readAllFreezes } from '../store/freezes.ts';
import { enqueue } from '../store/inbox.ts';
import { newThreadIn } from '../triggers/firing.ts';

type Freezes = Record<string, Freeze>;

export const WHY_DROPPED = 'skein.yaml no longer has it';

/** The freezes that are on, and that `after` lacks or has as the other kind: started by hand, or on the calendar. */
export async function droppedFreezes(
  { db, clock }: Database,
  before: Freezes,
  after: Freezes,
): Promise<FreezePeriod[]> {
  const now = clock.now();
  const periods = [...(await readAllFreezes(db)), ...freezePeriods(before, [], now)];
  const isKept = ({ name, by }: FreezePeriod) => Object.hasOwn(after, name) && Boolean(after[name]?.by) === Boolean(by);
  return periods.filter((period) => isOn(period, now) && period.until > now && !isKept(period));
}

/** For a reload, which can keep the settings that it has. */
export async function refuseToDropFreezes(database: Database, before: Freezes, after: Freezes): Promise<void> {
  const problems = (await droppedFreezes(database, before, after)).map(({ name, until, by }) => {
    const fix = by ? `Lift it first with /skein unfreeze ${name}` : 'End it first by changing its times';
    return `The freeze ${name} is on until ${formatTime(until)}, and ${WHY_DROPPED}. ${fix}, or keep it in the file.`;
  });
  if (problems.length > 0) throw new InputError(problems.join('\n'));
}

/** For a start, which has no other settings. It is announced where the freeze was started, and to the approvers. */
export async function liftAndAnnounce(database: Database, config: Config, period: FreezePeriod): Promise<void> {
  const { name, since } = period;
  await liftFreeze(database.db, name);
  const origin = period.by ? await channelOfStart(database, period) : undefined;
  const channels = [...config.approvals_channel, ...(origin ? [origin] : [])];
  for (const channel of new Set(channels.filter((one) => config.ids.hostedPlatforms.includes(platformOf(one))))) {
    const input: Input = { kind: 'announcement', title: `The freeze ${name} is lifted`, text: `${WHY_DROPPED}.` };
    await enqueue(database, newThreadIn(channel), `dropped ${name} ${since} ${channel} ${database.clock.now()}`, input);
  }
}

async function channelOfStart({ db }: Database, { name, since }: FreezePeriod): Promise<string | undefined> {
  for await (const page of auditPages(db, since)) {
    const record = page.find(({ event, args }) => event === 'freeze_started' && args?.freeze === name);
    if (record) return record.channel;
  }
  return undefined;
}
