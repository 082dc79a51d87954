import { isSetUp, loadAdapters } from '../app/adapters.ts';
import { loadConfig } from '../app/config.ts';
import { PLATFORMS, USUAL_VARIABLES } from '../app/platforms.ts';
import { EXIT, hangUps, logStrayErrors, signalled } from './exit.ts';
import { type Host, runService } from './service.ts';

const NO_PLATFORM = `No chat platform is set up, so this is the terminal chat.
To connect one, run "skein init", or put ${USUAL_VARIABLES}, in .env.`;

export async function start({ restored }: { restored?: boolean }): Promise<number> {
  const config = loadConfig();
  if (!PLATFORMS.some((platform) => isSetUp(platform, config.env)))
    return (await import('./chat.ts')).chat(NO_PLATFORM);

  const host: Host = {
    isRestored: restored,
    stopped: signalled(),
    onHangUp: hangUps(),
    onAssembled: ({ log }) => logStrayErrors(log),
  };
  await runService(config, await loadAdapters(config.env), host);
  return EXIT.done;
}
