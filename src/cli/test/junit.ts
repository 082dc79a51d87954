import { escapeHidden } from '../../chat/cards/text.ts';

export interface TestResult {
  file: string;
  name: string;
  seconds: number;
  differences: string[];
}

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };
const xml = (text: string) => escapeHidden(text).replace(/[&<>"]/g, (mark) => ENTITIES[mark] as string);

const counts = (results: TestResult[]) =>
  `tests="${results.length}" failures="${results.filter(({ differences }) => differences.length > 0).length}"`;

function testCase({ file, name, seconds, differences }: TestResult): string {
  const failure =
    differences[0] && `<failure message="${xml(differences[0])}">${xml(differences.join('\n'))}</failure>`;
  return `    <testcase classname="${xml(file)}" name="${xml(name)}" time="${seconds.toFixed(3)}">${failure ?? ''}</testcase>`;
}

/** One suite for each file. */
export function toJunit(results: TestResult[]): string {
  const suites = [...new Set(results.map(({ file }) => file))].flatMap((file) => {
    const own = results.filter((result) => result.file === file);
    return [`  <testsuite name="${xml(file)}" ${counts(own)}>`, ...own.map(testCase), '  </testsuite>'];
  });
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${counts(results)}>`,
    ...suites,
    '</testsuites>\n',
  ].join('\n');
}
