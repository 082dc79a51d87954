// A dry run of Helm prints each Kubernetes Secret of its chart, values and all.
import { MASK } from './index.ts';

/** The margin is the indent, with the mark of a diff. */
const KIND = /^([-+ ]*)kind: +(["']?)Secret\2(?:\s*$| +#)/;
const BETWEEN_OBJECTS = /^([-+ ]?---|\+\+\+ |@@ )/;
const VALUES = /^((?:data|stringData):\s*)(.*)/;
const ENTRY = /^( *\S+:(?: +|\r?$))(.*)/;
/** An empty value, the start of a block, or the words of kubectl or helm-diff for a value that they hide. */
const SHOWS_NOTHING = /^($|\{\}|null$|[|>][-+\d]*$|["']?(\*{3}|[-+]{8}|REDACTED))/;
/** As the annotation of the last applied configuration has them. */
const VALUES_IN_JSON = /("(?:data|stringData)":)\{.*/;
/** That annotation again, for a hunk that does not reach up to the line with the kind. */
const SECRET_IN_JSON = /^[-+ ]*\{"apiVersion":"v1",("data":\{.*\},)?("immutable":\w+,)?"kind":"Secret","metadata":/;

/** Masks the values of each Secret in YAML, or in a diff of YAML. The keys stay, and so does the number of lines. */
export function maskManifestSecrets(text: string): string {
  const lines = text.split('\n');
  for (let index = 0, end = 0; index < lines.length; index = Math.max(index + 1, end)) {
    const margin = KIND.exec(lines[index] as string)?.[1]?.length;
    if (margin === undefined) continue;
    const isInside = (line?: string) =>
      line !== undefined &&
      !BETWEEN_OBJECTS.test(line) &&
      !line.startsWith('---', margin) &&
      /^[-+\s]*$/.test(line.slice(0, margin));
    // A dash begins an item of a list, or marks a removed line. The line after a removed one has a mark too.
    const hasDash = (at: number) => margin >= 2 && lines[at]?.startsWith('- ', margin - 2);
    const isItem = hasDash(index) && lines[index + 1]?.[margin - 2] === ' ';
    const beginsItem = (at: number) => hasDash(at) && (isItem || lines[at]?.startsWith('apiVersion:', margin));
    let start = index;
    while (start > end && !beginsItem(start) && isInside(lines[start - 1])) start--;
    end = index + 1;
    while (isInside(lines[end]) && !beginsItem(end)) end++;
    const fields = maskFields(lines.slice(start, end).map((line) => line.slice(margin)));
    for (const [at, field] of fields.entries()) lines[start + at] = lines[start + at]?.slice(0, margin) + field;
  }
  return lines.map((line) => (SECRET_IN_JSON.test(line) ? maskJson(line) : line)).join('\n');
}

const maskJson = (line: string) => line.replace(VALUES_IN_JSON, `$1${MASK}`);
const maskValue = (_line: string, key: string, value: string) => key + (SHOWS_NOTHING.test(value) ? value : MASK);

/** `lines` are those of one Secret, without their margin. */
function maskFields(lines: string[]): string[] {
  let areValues = false;
  let keyIndent = 0;
  return lines.map((line) => {
    const indent = line.search(/\S/);
    if (indent < 0 || line.startsWith('#')) return line;
    if (indent === 0) {
      [areValues, keyIndent] = [VALUES.test(line), 0];
      return line.replace(VALUES, maskValue);
    }
    if (!areValues) return maskJson(line);
    keyIndent ||= indent;
    return indent === keyIndent && ENTRY.test(line) ? line.replace(ENTRY, maskValue) : line.slice(0, indent) + MASK;
  });
}
