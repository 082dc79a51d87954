import { literal } from '../../adapters/terminal/screen.ts';
import { loadConfig } from '../app/config.ts';
import { InputError } from '../config/errors.ts';
import { readSuite } from './eval/cases.ts';
import { describeTrial, summarise } from './eval/report.ts';
import { runTrial, type Trial } from './eval/trial.ts';
import { EXIT, hungUp, signalled } from './exit.ts';

export async function evaluate(file: string, options: { repeat?: string }): Promise<number> {
  if (options.repeat !== undefined && !/^[1-9]\d{0,3}$/.test(options.repeat)) {
    throw new InputError(`--repeat ${options.repeat}: must be a whole number from 1 to 9999.`);
  }
  const config = loadConfig();
  const suite = readSuite(file, config);
  const repeat = Number(options.repeat ?? suite.repeat);
  const interrupt = new AbortController();
  void Promise.race([signalled(), hungUp()]).then(() => interrupt.abort());

  // One at a time: the servers are real, and runs that overlapped could see each other's work.
  const trials: Trial[] = [];
  for (const one of suite.cases) {
    for (let round = 1; round <= repeat; round++) {
      const trial = await runTrial(config, one, interrupt.signal);
      if (interrupt.signal.aborted) {
        console.error('Interrupted, so there is no pass rate.');
        return EXIT.failed;
      }
      trials.push(trial);
      console.log(literal(describeTrial(trial, repeat > 1 ? `${one.name} (${round}/${repeat})` : one.name)));
    }
  }
  const { met, text } = summarise(trials, suite.threshold);
  console.log(`\n${literal(text)}`);
  return met ? EXIT.done : EXIT.failed;
}
