import { join } from 'node:path';
import { createTerminal } from '../../adapters/terminal/index.ts';
import { assemble } from '../app/assemble.ts';
import { loadConfig } from '../app/config.ts';
import { modelWarnings } from '../app/model-warnings.ts';
import { EXIT, hungUp, signalled } from './exit.ts';

const WELCOME = 'Type a message, or /skein help. To try a recipe, which needs no model: /skein release';

export async function chat(preface?: string): Promise<number> {
  const config = loadConfig();
  const terminal = createTerminal({
    input: process.stdin,
    output: process.stdout,
    downloads: join(config.dataDir, 'files'),
  });
  const app = await assemble(config, [terminal], { logLevel: 'error' });
  try {
    await terminal.start(app.inboundHandlerFor(terminal));
    for (const warning of [...app.warnings(), ...(await modelWarnings(app))]) console.error(warning);
    console.log(`${preface ? `${preface}\n` : ''}${WELCOME}`);
    const left = Promise.race([signalled(), hungUp()]).then(() => true);
    const answered = await Promise.race([terminal.readInput(false), left]);
    return answered ? EXIT.done : EXIT.personNeeded;
  } finally {
    await app.close(0);
  }
}
