// Many dry runs print the time, or a scratch folder that they made. Neither says anything about the call's target.
import { existsSync } from 'node:fs';

const CLOCK = String.raw`\d\d:\d\d:\d\d(?:\.\d{1,9})?`;
const ZONE = String.raw`(?: ?(?:Z|UTC|GMT|[+-]\d\d:?\d\d)\b)?`;
/** ISO 8601 and Go's log; `ctime` and `date`; mail and HTTP. */
const TIME = new RegExp(
  [
    String.raw`\b\d{4}[-/]\d\d[-/]\d\d[T ]${CLOCK}${ZONE}`,
    String.raw`\b[A-Z][a-z]{2} [A-Z][a-z]{2} {1,2}\d\d? ${CLOCK}${ZONE} \d{4}${ZONE}`,
    String.raw`\b[A-Z][a-z]{2}, \d\d? [A-Z][a-z]{2} \d{4} ${CLOCK}${ZONE}`,
  ].join('|'),
  'g',
);

const DIFF_HEADER = /^(---|\+\+\+|diff) /;
const PATH = /(?<=\s)\/\S{1,1000}/g;
const TEMPORARY = /^\/var\/folders\/|\/tmp\//;

/** A line without the times between `began` and `ended`, and for a diff's header, without the temporary files that are gone. */
export function withoutNoise(line: string, began: number, ended: number): string {
  // A time is printed to the second, and a file's is taken from a coarser clock.
  const isNow = (time: string) => Date.parse(time) > began - 1100 && Date.parse(time) <= ended;
  const timeless = line.replace(TIME, (time) => (isNow(time) ? '<now>' : time));
  if (!DIFF_HEADER.test(line)) return timeless;
  return timeless.replace(PATH, (path) => {
    const name = path.slice(path.lastIndexOf('/') + 1);
    return TEMPORARY.test(path) && !existsSync(path) ? `<scratch>/${name.startsWith('tmp') ? '' : name}` : path;
  });
}
