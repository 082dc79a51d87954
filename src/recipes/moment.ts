// Moments as people type them, and as templates see them.
import { formatOffset, momentsShowing, usableTimeZone } from '../common/time-zone.ts';
import { parseTime } from '../config/duration.ts';

const WRITTEN = /^([1-9]\d{3}-\d\d-\d\d)(?:T|\s+)(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?)\s*([a-z+-][\w+:/-]{0,40})?$/i;
const OFFSET = /^([+-]\d\d):?(\d\d)?$/;
const EXAMPLES = 'such as 2027-03-01T02:00Z, 2027-03-01T02:00+01:00 or 2027-03-01 02:00 Europe/Berlin';
const MALFORMED = { error: `must be a date and a time on the 24-hour clock, ${EXAMPLES}.` };

/** `timeZone` is that of whoever typed it. An error reads on from a name: `when: must be…`. */
export function readMoment(text: string, timeZone?: string): { at: number } | { error: string } {
  const [, day, typedTime = '', zone] = WRITTEN.exec(text.trim()) ?? [];
  const shown = `${day}T${typedTime.replace(/^\d:/, '0$&')}`;
  const [, hours, minutes = '00'] = OFFSET.exec(zone ?? '') ?? [];
  const reading = parseTime(hours ? `${shown}${hours}:${minutes}` : shown);
  if (reading === undefined || new Date(reading).getUTCFullYear() > 9999) return MALFORMED;
  if (hours || /^(Z|UTC|GMT)$/i.test(zone ?? '')) return { at: reading };
  // An abbreviation such as CST stands for several zones.
  if (zone && !(zone.includes('/') && usableTimeZone(zone))) return MALFORMED;
  const place = zone ?? timeZone;
  if (!place) return { error: `has no time zone, and none is known to read it in. Add one, ${EXAMPLES}.` };

  const [at, again] = momentsShowing(reading, place);
  if (at === undefined)
    return { error: `is a time that ${place} skips on that day, as its clocks go forward. Choose another.` };
  if (again === undefined) return { at };
  const [first, second] = [at, again].map((one) => shown + formatOffset(reading - one));
  return { error: `comes twice in ${place} on that day, as its clocks go back. Write ${first} or ${second}.` };
}

/** ISO 8601 in UTC, such as `2027-03-01T02:00:00Z`. */
export const formatMoment = (at: number): string => new Date(at).toISOString().replace('.000Z', 'Z');

/** A block's `at`. Without a zone, nobody could say whose 02:00 is meant. */
export function parseMoment(text: string): number | undefined {
  const read = readMoment(text);
  return 'at' in read ? read.at : undefined;
}

export const notAMoment = (text: string): string =>
  `"${text}" is not a date and a time with a zone, such as 2027-03-01T02:00Z. For a time that people give, use a datetime parameter.`;
