// The `date` filter.
import { clip } from '../../common/text.ts';
import { formatOffset, offsetAt, usableTimeZone } from '../../common/time-zone.ts';
import { parseDuration } from '../../config/duration.ts';
import { formatMoment, readMoment } from '../moment.ts';
import { toText } from './data.ts';

const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const MONTHS = 'January February March April May June July August September October November December'.split(' ');

export const DATE_ARGUMENTS = ['format', 'timezone', 'plus'];

/** Writes a time in `timezone`, as `strftime` would, after adding the span `plus`. */
export function formatDate(value: unknown, format: unknown, timezone: unknown = 'UTC', plus?: unknown): string {
  const zone = usableTimeZone(toText(timezone));
  if (!zone) throw new Error(`date knows no time zone "${clip(toText(timezone), 40)}". Use one such as Europe/Berlin.`);
  const at = momentOf(toText(value).trim(), zone) + (plus === undefined ? 0 : spanOf(toText(plus)));
  const offset = offsetAt(at, zone);
  if (format === undefined) return formatMoment(at + offset).replace('Z', offset === 0 ? 'Z' : formatOffset(offset));

  const shown = new Date(at + offset);
  const [Y, m, d, H, M, S] = shown.toISOString().split(/\D/);
  const [A, B] = [WEEKDAYS[shown.getUTCDay()], MONTHS[shown.getUTCMonth()]];
  const fields: Record<string, string | undefined> = {
    ...{ Y, m, d, H, M, S, F: `${Y}-${m}-${d}`, T: `${H}:${M}:${S}` },
    ...{ A, a: A?.slice(0, 3), B, b: B?.slice(0, 3) },
    ...{ z: formatOffset(offset).replace(':', ''), Z: zone, s: String(Math.floor(at / 1000)), '%': '%' },
  };
  const known = Object.keys(fields).map((letter) => `%${letter}`);
  // Such as YYYY-MM-DD, which would come out as it went in.
  if (!toText(format).includes('%'))
    throw new Error('the format of date has no field. Write one such as "%Y-%m-%d %H:%M".');
  return toText(format).replace(/%(.?)/gs, (written, letter: string) => {
    const field = fields[letter];
    if (field === undefined) throw new Error(`date has no field "${written}". Use ${known.join(' ')}.`);
    return field;
  });
}

/** A date alone is the start of that day in the zone, so that it is printed as the same day. */
function momentOf(text: string, zone: string): number {
  if (/^\d{9,10}(\.\d+)?$/.test(text)) return Math.round(Number(text) * 1000);
  const read = /^\d{4}-\d\d-\d\d$/.test(text) ? readMoment(`${text}T00:00`, zone) : readMoment(text);
  if ('error' in read) throw new Error(`date was given "${clip(text, 40)}", which ${read.error}`);
  return read.at;
}

function spanOf(text: string): number {
  const span = parseDuration(text.replace(/^[+-]/, ''));
  if (!span) throw new Error(`date cannot add "${clip(text, 40)}". Give a span such as 2h or -30m.`);
  return text.startsWith('-') ? -span : span;
}
