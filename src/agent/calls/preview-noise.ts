// Many dry runs print the time, a scratch folder that they made, or their work in the order in which it happened to end.
// None of that says anything about the call's target.
import { existsSync } from 'node:fs';
import { yieldIfBusy } from '../../common/event-loop.ts';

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

/** Go, and so a chart's `now`, adds the zone's name and the age of the process. */
const GO_AGE = /<now>(?: [\w+-]{1,6})? m=\+\d+\.\d+/g;
const UNIX_TIME = /\b\d{10}(?:\d{3})?\b/g;

const DIFF_HEADER = /^(---|\+\+\+|diff) /;
const PATH = /(?<=\s)\/\S{1,1000}/g;
const TEMPORARY = /^\/var\/folders\/|\/tmp\//;

/** A line without the times between `began` and `ended`, and for a diff's header, without the temporary files that are gone. */
export function withoutNoise(line: string, began: number, ended: number): string {
  // A time is printed to the second, and a file's is taken from a coarser clock.
  const isNow = (time: number) => time > began - 1100 && time <= ended;
  const timeless = line
    .replace(TIME, (time) => (isNow(Date.parse(time)) ? '<now>' : time))
    .replace(GO_AGE, '<now>')
    .replace(UNIX_TIME, (time) => (isNow(Number(time.padEnd(13, '0'))) ? '<now>' : time));
  if (!DIFF_HEADER.test(line)) return timeless;
  return timeless.replace(PATH, (path) => {
    const name = path.slice(path.lastIndexOf('/') + 1);
    return TEMPORARY.test(path) && !existsSync(path) ? `<scratch>/${name.startsWith('tmp') ? '' : name}` : path;
  });
}

/**
 * The same for two previews that differ only in noise. `printed` is all that the tool printed, ignored or not.
 * Order matters in a diff, a script or a migration, so only what is known to run in parallel is sorted.
 */
export async function steadyLines(lines: string[], printed: string, began: number, ended: number): Promise<string[]> {
  let steady: string[] = [];
  for (const line of lines) {
    await yieldIfBusy();
    steady.push(withoutNoise(line, began, ended));
  }
  for (const settle of [withoutNewIds, settleTerraform, settleAnsible, settleRclone]) {
    await yieldIfBusy();
    steady = settle(steady, printed);
  }
  return steady;
}

/** Also on lines that came in order by chance: a preview has a steady hash only if that differs from its own. */
const SORTED = '<sorted>';

function sortRuns(lines: string[], isParallel: (line: string) => boolean): string[] {
  if (!lines.some(isParallel)) return lines;
  const parts: string[][] = [];
  let run: string[] | undefined;
  for (const line of lines) {
    if (!isParallel(line)) {
      run = undefined;
      parts.push([line]);
    } else if (run) run.push(SORTED + line);
    else {
      run = [SORTED + line];
      parts.push(run);
    }
  }
  return parts.flatMap((part) => part.sort());
}

const UUID = /\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/g;

/** In each dry run, Kubernetes makes up a `uid` for an object that does not exist yet. A Job has it in its labels too. */
function withoutNewIds(lines: string[]): string[] {
  const ids = new Set<string>();
  let indent: string | undefined;
  for (const line of lines) {
    if (indent && !line.startsWith(indent)) indent = undefined;
    indent ??= /^(\+? +)creationTimestamp: "<now>"$/.exec(line)?.[1];
    if (indent && line.startsWith(`${indent}uid: `)) ids.add(line.slice(`${indent}uid: `.length));
  }
  return ids.size === 0 ? lines : lines.map((line) => line.replace(UUID, (id) => (ids.has(id) ? '<new>' : id)));
}

const TERRAFORM_PROGRESS =
  /^[a-z][\w-]*\.\S.*: (?:(?:Refreshing state|Preparing import|(?:Still )?(?:[Rr]eading|[Oo]pening|[Cc]losing))\.\.\.|\w+ complete after \w+)(?: \[|$)/;

/** Terraform and OpenTofu read ten resources at once, and say how long each took. */
function settleTerraform(lines: string[]): string[] {
  const isProgress = (line: string) => TERRAFORM_PROGRESS.test(line);
  const untimed = lines
    .filter((line) => !(isProgress(line) && /: Still \w+\.\.\. \[/.test(line)))
    .map((line) => (isProgress(line) ? line.replace(/ complete after \w+/, ' complete after 0s') : line));
  return sortRuns(untimed, isProgress);
}

const ANSIBLE_BANNER = /^(TASK|RUNNING HANDLER|PLAY) .* \*{3,}$/;
const ANSIBLE_RESULT = /^(?:ok|changed|skipping|failed|fatal): \[([^\]]+)\]/;

/** Ansible runs a task on several hosts at once. A diff stays with its host, and each host's results keep their order. */
function settleAnsible(lines: string[]): string[] {
  if (!lines.some((line) => ANSIBLE_BANNER.test(line))) return lines;
  const parts: string[][] = [];
  const byHost = new Map<string, string[][]>();
  let pending: string[] = [];
  let result: string[] | undefined;
  function endTask() {
    for (const host of [...byHost.keys()].sort()) parts.push([SORTED], byHost.get(host)?.flat() ?? []);
    parts.push(pending);
    byHost.clear();
    [pending, result] = [[], undefined];
  }
  for (const line of lines) {
    const host = ANSIBLE_RESULT.exec(line)?.[1];
    if (host) {
      [result, pending] = [[...pending, line], []];
      if (!byHost.has(host)) byHost.set(host, []);
      byHost.get(host)?.push(result);
    } else if (result && pending.length === 0 && /^([ }]|\.\.\.ignoring$)/.test(line)) result.push(line);
    else pending.push(line);
    if (ANSIBLE_BANNER.test(line)) endTask();
  }
  endTask();
  return sortRuns(parts.flat(), (line) => line.startsWith('[WARNING]: '));
}

const RCLONE_DRY_RUN = /^[\d/ :.]*NOTICE: .* as --dry-run is set/m;
const RCLONE_CHECK = /^[\d/ :.]*NOTICE: .*: \d+ differences found$/m;
const RCLONE_LOG = /^(<now> )?(NOTICE|ERROR |INFO {2}): /;
const RCLONE_HEADING = /^(<now> )?(NOTICE|INFO {2}): ?$/;
const RCLONE_FIGURE = /^((Transferred|Errors|Checks|Deleted|Renamed|Server Side \w+|Elapsed time):|$)/;
const RCLONE_UNDER_WAY = /^(Checking|Transferring):/;
const RCLONE_ON_THE_MINUTE = /^Elapsed time:\s+\w+m0\.\ds/;
const RCLONE_TOTAL = /^(Transferred|Errors|Deleted|Renamed|Server Side \w+):[^%]*/;

/** rclone compares eight files at once. */
function settleRclone(lines: string[], printed: string): string[] {
  const isCheck = RCLONE_CHECK.test(printed);
  if (!isCheck && !RCLONE_DRY_RUN.test(printed)) return lines;
  // A script may print a diff too, whose lines look like those of `check --combined`.
  const hasReport = isCheck && !/^@@ -/m.test(printed);
  return sortRuns(withTotalsOnly(lines), (line) => RCLONE_LOG.test(line) || (hasReport && /^[-+*=!] /.test(line)));
}

/**
 * rclone's statistics come every minute, and at its end. The last ones stay, without their speed. They may be all that
 * `tail` left, and they keep apart the files of two runs, whose lines name no remote.
 */
function withTotalsOnly(lines: string[]): string[] {
  const parts: string[][] = [];
  let block: { totals: string[]; isInterim: boolean } | undefined;
  for (const [index, line] of lines.entries()) {
    const isHeading = RCLONE_HEADING.test(line);
    // `ignore` may have taken the heading.
    if (isHeading || (!block && line.startsWith('Transferred:') && RCLONE_LOG.test(lines[index - 1] ?? ''))) {
      block = { totals: ['<totals>'], isInterim: false };
      parts.push(block.totals);
    }
    if (isHeading) continue;
    if (block && (RCLONE_UNDER_WAY.test(line) || RCLONE_ON_THE_MINUTE.test(line))) {
      block.isInterim = true;
      block.totals.length = 0;
    } else if (block && (RCLONE_FIGURE.test(line) || (block.isInterim && line.startsWith(' * ')))) {
      const total = RCLONE_TOTAL.exec(line)?.[0];
      if (total && !block.isInterim) block.totals.push(total);
    } else {
      block = undefined;
      parts.push([line]);
    }
  }
  return parts.flat();
}
