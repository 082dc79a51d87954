// A dry run of Helm prints each Kubernetes Secret of its chart, values and all.
import { MASK } from './secrets.ts';

/** The margin is the indent, with the mark of a diff. */
const KIND = /^([-+]? *)kind: (["']?)Secret\2\s*$/;
const BETWEEN_OBJECTS = /^([-+ ]?---|\+\+\+ |@@ )/;
const LIST_ITEM = /^[-+]? *- apiVersion:/;
const VALUES = /^((?:data|stringData):\s*)(.*)/;
const ENTRY = /^( *\S+: +)(.*)/;
/** An empty value, the start of a block, or the words of kubectl or helm-diff for a value that they hide. */
const SHOWS_NOTHING = /^($|\{\}|null$|[|>][-+\d]*$|["']?(\*{3}|[-+]{8}|REDACTED))/;
/** As the annotation of the last applied configuration has them. */
const VALUES_IN_JSON = /("(?:data|stringData)":)\{.*/;

/** Masks the values of each Secret in YAML, or in a diff of YAML. The keys stay, and so does the number of lines. */
export function maskManifestSecrets(text: string): string {
  const lines = text.split('\n');
  for (let index = 0, end = 0; index < lines.length; index = Math.max(index + 1, end)) {
    const margin = KIND.exec(lines[index] as string)?.[1]?.length;
    if (margin === undefined) continue;
    const isInside = (line?: string) =>
      line !== undefined && !BETWEEN_OBJECTS.test(line) && /^[-+\s]*$/.test(line.slice(0, margin));
    let start = index;
    while (start > end && !LIST_ITEM.test(lines[start] as string) && isInside(lines[start - 1])) start--;
    end = index + 1;
    while (isInside(lines[end]) && !LIST_ITEM.test(lines[end] as string)) end++;
    const fields = maskFields(lines.slice(start, end).map((line) => line.slice(margin)));
    for (const [at, field] of fields.entries()) lines[start + at] = lines[start + at]?.slice(0, margin) + field;
  }
  return lines.join('\n');
}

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
    if (!areValues) return line.replace(VALUES_IN_JSON, `$1${MASK}`);
    keyIndent ||= indent;
    return indent === keyIndent && ENTRY.test(line) ? line.replace(ENTRY, maskValue) : line.slice(0, indent) + MASK;
  });
}
