// Stays with one run in the terminal, from its start to its exit code.

import type { Terminal } from '../../adapters/terminal/index.ts';
import { type App, assemble } from '../app/assemble.ts';
import type { Config } from '../config/load.ts';
import type { OnStored } from '../runtime/open-session.ts';
import { type Event, isSuccess, type RunEnding } from '../session/events.ts';
import { EXIT, hungUp, signalled } from './exit.ts';

export async function attendRun(
  config: Config,
  terminal: Terminal,
  { yes, json }: { yes?: boolean; json?: boolean },
  begin: (app: App) => Promise<void>,
  isDone = (ending: RunEnding | undefined) => Boolean(ending && isSuccess(ending)),
): Promise<number> {
  let ending: RunEnding | undefined;
  let session = '';
  const onStored: OnStored = (event: Event, _state, _audit, { thread }) => {
    session = thread.id;
    if (event.type === 'run_ended') ending ??= event.ending;
    if (json) console.log(JSON.stringify(app.secrets.maskData(event)));
  };
  const app: App = await assemble(config, [terminal], { logLevel: 'error', onStored });
  void hungUp().then(terminal.stopRun);
  try {
    await terminal.start(app.inboundHandlerFor(terminal));
    // The first stops the run, the second skips its clean-up, and a third ends the process.
    void signalled().then(terminal.interrupt).then(signalled).then(terminal.interrupt);
    await begin(app);
    const wasAnswered = await terminal.readInput(true);
    if (ending === 'needs_attention') {
      console.error(
        `To try again: skein clean-up ${session}\nOnce it is done by hand: skein clean-up ${session} --handled REASON`,
      );
      return EXIT.failed;
    }
    if (wasAnswered) return isDone(ending) ? EXIT.done : EXIT.failed;
    console.error(
      yes
        ? 'This needs someone else, or an answer. Run it in chat.'
        : 'This needs a person. Run it on a terminal, or add --yes.',
    );
    return EXIT.personNeeded;
  } finally {
    await app.close(0);
  }
}
