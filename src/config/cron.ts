// Cron has dialects that read the same text differently. Skein takes what they agree on, and says how to write the rest.
import { Cron } from 'croner';
import { messageOf } from './errors.ts';

const SHAPE = 'five fields, or six with seconds first, such as "0 9 * * mon"';
const NICKNAMES = ['@hourly', '@daily', '@midnight', '@weekly', '@monthly', '@yearly', '@annually'];
const DAYS = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'];
const MAX_CHARS = 1000;

/** The lowest and highest value of each field, from the seconds to the day of the week. */
const RANGES = [
  [0, 59],
  [0, 59],
  [0, 23],
  [1, 31],
  [1, 12],
  [0, 6],
];

/** A number in the last field that names a day, unlike the 2 of `mon#2` or of a step. */
const DAY_NUMBER = /(?<![#/\d])(\d+)(L?)/gi;

/** What is wrong with a cron expression in a time zone, if anything. */
export function cronProblem(cron: string, timezone: string): string | undefined {
  if (cron.length > MAX_CHARS) return `is over ${MAX_CHARS} characters long.`;
  const text = cron.trim();
  const problem = NICKNAMES.includes(text.toLowerCase()) ? undefined : dialectProblem(text);
  if (problem) return problem;
  try {
    return new Cron(cron, { timezone }).nextRun() ? undefined : 'names a time that never comes.';
  } catch (error) {
    const reason = messageOf(error).replace(/^Cron\w+: |\.$/g, '');
    const hint = /larger than/.test(reason) ? 'Split a range that wraps, as in "22-23,0-2"' : `It needs ${SHAPE}`;
    return `${reason}. ${hint}.`;
  }
}

function dialectProblem(text: string): string | undefined {
  const [, zone, rest] = /^(?:CRON_)?TZ=(\S+)\s+(.*)$/is.exec(text) ?? [];
  if (zone) return `takes no time zone. Write "${rest}", and set timezone to ${zone}.`;
  if (/^(@every\b|rate\()/i.test(text)) return `names times of day, and not an interval. ${intervalFix(text)}`;
  if (text.startsWith('@')) return `needs ${SHAPE}, or one of ${NICKNAMES.join(', ')}.`;

  const wrapped = /^cron\((.*)\)$/is.exec(text)?.[1];
  const fields = (wrapped ?? text).trim().split(/\s+/);
  // AWS and Quartz need a ? for one of the two days, so its place tells them apart.
  // https://docs.aws.amazon.com/eventbridge/latest/userguide/eb-cron-expressions.html
  const endsInYear = /^\d{4}/.test(fields.at(-1) ?? '');
  if (fields.length === 6 && (wrapped || fields[2] === '?' || fields[4] === '?' || endsInYear))
    return `is in AWS's form, with a year last. ${withoutYear(fields)}`;
  if (fields.length === 7 && (fields.includes('?') || fields[6] === '*' || endsInYear))
    return `is in Quartz's form, with a year last. ${withoutYear(fields)}`;
  // Croner reads text with a colon as a date.
  if (wrapped || fields.length < 5 || fields.length > 6 || text.includes(':')) return `needs ${SHAPE}.`;
  return weekdayProblem(fields) ?? valueProblem(fields) ?? bothDaysProblem(fields);
}

function intervalFix(text: string): string {
  const [, count, unit = ''] = /^(?:@every\s+|rate\(\s*)(\d+)\s*([smhd])[a-z]*\s*\)?$/i.exec(text) ?? [];
  const seconds = Number(count) * ({ s: 1, m: 60, h: 3600, d: 86_400 }[unit.toLowerCase()] ?? 0);
  const forms: [step: number, round: number, cron: string][] = [
    [seconds / 86_400, 1, '0 0 * * *'],
    [seconds / 3600, 24, `0 */${seconds / 3600} * * *`],
    [seconds / 60, 60, `*/${seconds / 60} * * * *`],
    [seconds, 60, `*/${seconds} * * * * *`],
  ];
  const even = forms.find(([step, round]) => Number.isInteger(step) && round % step === 0);
  return even ? `Write "${even[2]}".` : 'Write the times, such as "0 */6 * * *" or "0 9 * * mon,thu".';
}

function withoutYear(fields: string[]): string {
  const kept = withDayNames(fields.slice(0, -1), 1);
  const note = /^[*?]$/.test(fields.at(-1) ?? '') ? '' : ', which runs in every year';
  return `Write "${plainly(kept).join(' ')}"${note}.`;
}

/** `sunday` is the number that the dialect gives to Sunday. */
function withDayNames(fields: string[], sunday: 0 | 1): string[] {
  const named = (fields.at(-1) ?? '')
    .replace(/^L$/i, 'sat')
    .replace(DAY_NUMBER, (_all, day, last) => `${DAYS[(Number(day) + 7 - sunday) % 7]}${last && '#L'}`);
  return fields.with(-1, named);
}

/** Whoever writes a ? may count the days from either end of the weekend. */
function weekdayProblem(fields: string[]): string | undefined {
  const [quartz, usual] = [withDayNames(fields, 1), withDayNames(fields, 0)].map((one) => plainly(one).join(' '));
  if (fields.at(-3) !== '?' || quartz === usual) return undefined;
  return `needs its days by name, since 1 is Sunday in Quartz and AWS, and Monday elsewhere. Write "${quartz}" for the first, or "${usual}".`;
}

function valueProblem(fields: string[]): string | undefined {
  const fix = `Write "${plainly(fields).join(' ')}".`;
  if (fields.some((field) => /(^|,)H\b|~/.test(field))) return `cannot pick a time for you, as H and ~ ask. ${fix}`;
  if (fields.some((field) => /(^|,)\d*\//.test(field))) return `needs * or a range before a step. ${fix}`;
  const days = [fields.length - 3, fields.length - 1];
  if (fields.some((field, index) => field.includes('?') && !days.includes(index)))
    return 'takes ? only for a day. Write a number, or * for every value.';
  return undefined;
}

/** The same fields with no ?, with a range before each step, and with the first value that Jenkins' H or OpenBSD's ~ could pick. */
function plainly(fields: string[]): string[] {
  return fields.map((field, index) => {
    const [low, high] = RANGES.at(index - fields.length) ?? [];
    const plain = (item: string) =>
      item
        .replace(/^\?$/, '*')
        .replace(/^[H~]?\//, '*/')
        .replace(/^H\((\d+-\d+)\)\//, '$1/')
        .replace(/^(\d+)~(\d+)\//, '$1-$2/')
        .replace(/^(?:H(?:\((\d+)-\d+\))?|(\d*)~\d*)$/, (_all, from, orFrom) => from || orFrom || `${low}`)
        .replace(/^(\d+)\//, (_all, from) => (Number(from) === low ? '*/' : `${from}-${high}/`));
    return field.split(',').map(plain).join(',');
  });
}

/** With both days given, either one is enough. Two ways to write them are meant as both: Vixie cron reads a leading * so. */
function bothDaysProblem(fields: string[]): string | undefined {
  const [day = '', , weekday = ''] = fields.slice(-3);
  if ([day, weekday].some((one) => /^([*?]$|\+)/.test(one))) return undefined;
  const [, from, to] = /^(\d+)-(\d+)$/.exec(day) ?? [];
  const isOneWeek = Number(to) - Number(from) === 6;
  if (!isOneWeek && !day.startsWith('*') && !weekday.startsWith('*')) return undefined;
  const both = fields.with(-1, `+${weekday}`).join(' ');
  return `would run on each day that fits either "${day}" or "${weekday}". Write "${both}" for days that fit both, or make two schedules.`;
}
