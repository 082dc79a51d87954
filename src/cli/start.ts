import { loadConfig } from '../app/config.ts';
import type { Adapter } from '../chat/port.ts';
import { currentNetwork } from '../common/network/routes.ts';
import { type Connections, readConnections } from '../config/environment.ts';
import { EXIT, hangUps, logStrayErrors, signalled } from './exit.ts';
import { type Host, runService } from './service.ts';

const NO_PLATFORM = `No chat platform is set up, so this is the terminal chat.
To connect one, run "skein init", or put SLACK_BOT_TOKEN and SLACK_APP_TOKEN, or DISCORD_TOKEN, in .env.`;

export async function start({ restored }: { restored?: boolean }): Promise<number> {
  const config = loadConfig();
  const connections = readConnections(config.env);
  if (!connections.slack && !connections.discord) return (await import('./chat.ts')).chat(NO_PLATFORM);

  const host: Host = {
    isRestored: restored,
    stopped: signalled(),
    onHangUp: hangUps(),
    onAssembled: ({ log }) => logStrayErrors(log),
  };
  await runService(config, await loadAdapters(connections), host);
  return EXIT.done;
}

/** Each SDK is loaded only if its platform is set up. */
export async function loadAdapters({ slack, discord }: Connections): Promise<Adapter[]> {
  const { httpsProxy, secureContext } = currentNetwork();
  const { socketDispatcher } = httpsProxy || secureContext ? await import('../common/network/dispatchers.ts') : {};
  // The settings are not copied, since their tokens are getters.
  const adapters = await Promise.all([
    slack &&
      import('../../adapters/slack/index.ts').then(({ createSlack }) =>
        createSlack(Object.assign(slack, { socketDispatcher })),
      ),
    discord && import('../../adapters/discord/index.ts').then(({ createDiscord }) => createDiscord(discord)),
  ]);
  return adapters.filter((adapter) => adapter !== undefined);
}
