// `/skein freeze` and `/skein unfreeze`. Each throws an InputError that says why not.
import { readPeriods } from '../../approval/freezes.ts';
import { DAY_MS, formatTime, parseDuration } from '../../config/duration.ts';
import { InputError } from '../../config/errors.ts';
import { findFreeze } from '../../config/freezes.ts';
import { isOn } from '../../policy/freezes.ts';
import type { Draft, FreezePeriod, Person } from '../../session/events.ts';
import type { Session } from '../../session/session.ts';
import { flattened } from '../cards/text.ts';
import { approvalContext, type ChatContext } from '../context.ts';
import type { Notice } from '../draw/card-writer.ts';
import { firstWord } from '../keywords.ts';

const MAX_DAYS = 90;
const MAX_REASON_CHARS = 500;

export async function listFreezes(chat: ChatContext): Promise<Notice> {
  const { freezes } = chat.settings.current;
  if (Object.keys(freezes).length === 0) return { text: 'skein.yaml has no freezes.' };
  const periods = await readPeriods(approvalContext(chat));
  const on = periods.filter((one) => isOn(one, chat.clock.now()));
  const origin = ({ by, reason = '' }: FreezePeriod) => (by ? `, by ${by.name}: ${flattened(reason, 200)}` : '');
  const lines = [
    ...(on.length > 0 ? [] : ['No freeze is on.']),
    ...on.map((one) => `On: ${one.name}, until ${formatTime(one.until)}${origin(one)}`),
    ...periods
      .filter((one) => !on.includes(one))
      .map(({ name, since, until }) => `Next: ${name}, from ${formatTime(since)} to ${formatTime(until)}`),
    ...Object.entries(freezes).flatMap(([name, { by }]) =>
      by && !on.some((one) => one.name === name)
        ? `${by.join(' or ')} can start ${name}: /skein freeze ${name} 4h REASON`
        : [],
    ),
  ];
  return { title: 'Freezes', text: lines.join('\n') };
}

export async function freezeCommand(chat: ChatContext, session: Session, by: Person, text: string): Promise<Draft[]> {
  const [name, rest] = firstWord(text);
  await checkMayChange(chat, session, by, name);
  const { length, reason } = readLength(rest);
  if (!length || !reason) throw new InputError(`Say for how long, and why: /skein freeze ${name} 4h REASON`);
  if (length > MAX_DAYS * DAY_MS)
    throw new InputError(`That is over the limit of ${MAX_DAYS} days. Give it dates in skein.yaml.`);
  const wasUntil = (await readPeriods(approvalContext(chat))).find((one) => one.name === name)?.until;
  return [
    { type: 'freeze_started', name, by, wasUntil, until: chat.clock.now() + length, reason: checkedReason(reason) },
  ];
}

export async function unfreezeCommand(chat: ChatContext, session: Session, by: Person, text: string): Promise<Draft[]> {
  const [name, reason] = firstWord(text);
  if (!name) throw new InputError('Say which: /skein unfreeze NAME. "/skein freeze" lists them.');
  await checkMayChange(chat, session, by, name);
  if (!(await readPeriods(approvalContext(chat))).some((one) => one.name === name))
    throw new InputError(`The freeze ${name} is not on.`);
  return [{ type: 'freeze_lifted', name, by, reason: checkedReason(reason) || undefined }];
}

const SPAN =
  /^(?:for |and )?([\d.]{1,9}) ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z])[,:]?\s*/i;

/** `4h`, `1h 30m` or `2 days`, and what follows. */
function readLength(text: string): { length: number; reason: string } {
  let [length, reason] = [0, text];
  for (let match = SPAN.exec(reason); match; match = SPAN.exec(reason)) {
    const [whole, amount, [unit = ''] = ''] = match;
    length += /w/i.test(unit) ? 7 * (parseDuration(`${amount}d`) ?? 0) : (parseDuration(`${amount}${unit}`) ?? 0);
    reason = reason.slice(whole.length);
  }
  return { length, reason };
}

function checkedReason(reason: string): string {
  if (reason.length <= MAX_REASON_CHARS) return reason.trim();
  throw new InputError(`The reason is over the limit of ${MAX_REASON_CHARS} characters, so nothing has changed.`);
}

async function checkMayChange({ settings, directory }: ChatContext, { thread }: Session, person: Person, name: string) {
  const { by } = findFreeze(settings.current, name);
  if (!by) throw new InputError(`The freeze ${name} follows its times in skein.yaml, and changes only there.`);
  const { active, groups, unknown } = await directory.accessOf(person.id, thread, by, { fresh: true, lenient: true });
  // An outage of the pager must not keep the others in `by` from starting a freeze.
  if (unknown[0] && !by.some((group) => groups.includes(group))) throw new InputError(unknown[0].message);
  if (!active || !by.some((group) => groups.includes(group)))
    throw new InputError(`Only ${by.join(' or ')} can start or lift the freeze ${name}.`);
}
