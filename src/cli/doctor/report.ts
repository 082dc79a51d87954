import { literal } from '../../../adapters/terminal/screen.ts';
import { type SecretsAndLibrary, secretsAndLibrary } from '../../app/assemble.ts';
import { loadConfig } from '../../app/config.ts';
import type { Config } from '../../config/load.ts';
import { createSecrets } from '../../config/secrets/index.ts';
import { EXIT } from '../exit.ts';
import { failure, type Result } from './result.ts';

export type Report = (results: Result[]) => void;

/** What the checks share, so that each recipe is loaded once. */
export interface SetUp extends SecretsAndLibrary {
  config: Config;
}

const LABELS = { ok: 'ok  ', warning: 'warn', failure: 'FAIL' };

/** Loads the configuration, prints what `examine` reports with secrets masked, and resolves with the exit code. */
export async function printReport(examine: (setUp: SetUp, report: Report) => Promise<void>): Promise<number> {
  let secrets = createSecrets(process.env);
  let failures = 0;

  function report(results: Result[]) {
    for (const { level, subject, text } of results) {
      if (level === 'failure') failures++;
      // Much of this is a server's or a provider's own text.
      const line = secrets.mask(text ? `${subject}: ${text}` : subject).replace(/\s*\n\s*/g, ' ');
      console.log(`${LABELS[level]}  ${literal(line)}`);
    }
  }

  const config = readConfig(report);
  if (config) {
    const setUp = { config, ...secretsAndLibrary(config) };
    secrets = setUp.secrets;
    await examine(setUp, report);
  }
  console.log(failures === 0 ? '\nNo check failed.' : `\n${failures} ${failures === 1 ? 'check' : 'checks'} failed.`);
  return failures === 0 ? EXIT.done : EXIT.failed;
}

function readConfig(report: Report): Config | undefined {
  try {
    return loadConfig();
  } catch (error) {
    report(failure('configuration', error));
    return undefined;
  }
}
