import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { literal } from '../../adapters/terminal/screen.ts';
import { loadConfig } from '../app/config.ts';
import { InputError } from '../config/errors.ts';
import { EXIT } from './exit.ts';
import { findTestFiles, readCases } from './test/cases.ts';
import { differences } from './test/judge.ts';
import { type TestResult, toJunit } from './test/junit.ts';
import { play } from './test/play.ts';

export async function test(paths: string[], { junit }: { junit?: string | true }): Promise<number> {
  const report = junit === true ? 'junit.xml' : junit;
  if (/\.ya?ml$/i.test(report ?? ''))
    throw new InputError(`--junit would overwrite ${report}. Name the report, as in --junit junit.xml.`);
  const config = loadConfig();
  const cases = [...new Set(paths.flatMap(findTestFiles))].flatMap((file) => readCases(file, config));
  const results: TestResult[] = [];
  for (const one of cases) {
    const started = performance.now();
    const found = differences(one, await play(config, one));
    results.push({ file: one.file, name: one.name, seconds: (performance.now() - started) / 1000, differences: found });
    console.log(
      literal([found.length > 0 ? `FAIL  ${one.name} (${one.file})` : `pass  ${one.name}`, ...found].join('\n      ')),
    );
  }
  const passed = results.filter((result) => result.differences.length === 0).length;
  console.log(`\n${passed} of ${results.length} cases pass.`);
  if (report) {
    await mkdir(dirname(report), { recursive: true });
    await writeFile(report, toJunit(results));
  }
  return passed === results.length ? EXIT.done : EXIT.failed;
}
