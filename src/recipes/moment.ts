import { parseTime } from '../config/duration.ts';

/** A block's `at`. Without a zone, nobody could say whose 02:00 is meant. */
export const parseMoment = (text: string): number | undefined =>
  /:\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d:\d\d)$/i.test(text.trim()) ? parseTime(text) : undefined;

export const notAMoment = (text: string): string =>
  `"${text}" is not a date and a time with a zone, such as 2027-03-01T02:00Z. For a time that people give, use a datetime parameter.`;
