// `skein doctor --live`: uses the real platform and the real model, and none of Skein's data or extensions.
import { loadAdapters } from '../app/adapters.ts';
import { IDS } from '../app/config.ts';
import { listen, type Routes } from '../app/http.ts';
import { nameOfPlatform, PLATFORMS } from '../app/platforms.ts';
import { parseDuration } from '../config/duration.ts';
import { readHttp } from '../config/environment.ts';
import { InputError, messageOf } from '../config/errors.ts';
import { VERSION } from '../config/files.ts';
import { listedIn } from '../config/groups.ts';
import { platformOf } from '../config/ids.ts';
import { checkFiles } from './doctor/files.ts';
import { checkNetwork } from './doctor/network.ts';
import { printReport, type Report, type SetUp } from './doctor/report.ts';
import { attempt, failure, ok, type Result } from './doctor/result.ts';
import { checkApp } from './doctor/services.ts';
import { signalled } from './exit.ts';
import { checkModelsLive } from './live/model.ts';
import { checkPerson } from './live/person.ts';
import { checkPosting, openThread } from './live/posting.ts';
import { createVisit, type Visit } from './live/visit.ts';

const LONGEST_WAIT_MS = 3_600_000;

export async function live({ live: channel, wait = '2m' }: { live: string; wait?: string }): Promise<number> {
  const badChannel = IDS.hostedChannel.safeParse(channel).error?.issues[0]?.message;
  if (badChannel) throw new InputError(`--live: ${badChannel}`);
  const waitMs = parseDuration(wait);
  if (!waitMs || waitMs > LONGEST_WAIT_MS) throw new InputError('--wait: must be a time such as 90s or 5m, up to 1h.');
  const interrupt = new AbortController();
  void signalled().then(() => interrupt.abort());

  return printReport(async (setUp, report) => {
    const { config } = setUp;
    report(ok('versions', `Skein ${VERSION}, Node ${process.version}`));
    report(await attempt('network', () => checkNetwork(config.env)));
    // The model is asked while a person finds the card.
    const models = attempt('model', () => checkModelsLive(config, interrupt.signal));
    await checkPlatform(setUp, channel, waitMs, interrupt.signal, report).catch((error) =>
      report(failure(platformOf(channel), error)),
    );
    report(await models);
    report(problemsIn(checkFiles(config)));
    if (interrupt.signal.aborted) report(failure('live check', 'it was stopped before its end.'));
  });
}

async function checkPlatform(setUp: SetUp, channel: string, waitMs: number, signal: AbortSignal, report: Report) {
  const { config } = setUp;
  const platform = platformOf(channel);
  const platforms = PLATFORMS.filter((one) => nameOfPlatform(one) === platform);
  const [adapter] = await loadAdapters(config.env, platforms);
  if (!adapter) throw new Error('it is not set up. "skein doctor" says which variables it needs.');
  const routes: Routes = new Map();
  // A platform may deliver to this port. It is also the sign that no Skein runs on this machine.
  const server = await listen(readHttp(config.env), routes).catch((error) => {
    throw new Error(`If Skein is running, stop it first, since the two would share its events. ${messageOf(error)}`);
  });
  const visit = createVisit(adapter, { routes, report, signal });
  try {
    if (!(await visit.probe('connect', () => connect(visit)))) return;
    // No probe would miss the rights to hear mentions and commands.
    for (const one of platforms) report(problemsIn(await attempt(one.title, () => checkApp(one, setUp))));
    const place = await openThread(visit, channel.slice(platform.length + 1));
    if (!place) return;
    await checkPosting(visit, place);
    const groups = Object.values(config.groups)
      .flatMap(listedIn)
      .filter((id) => platformOf(id) === platform && config.ids.isPlatformGroup(id));
    await checkPerson(visit, place, { waitMs, groups: groups.slice(0, 1) });
  } finally {
    await adapter.stop().finally(() => server.close().closeAllConnections());
    visit.reportLeftovers();
  }
}

const problemsIn = (results: Result[]) => results.filter(({ level }) => level !== 'ok');

async function connect({ adapter, inbound }: Visit): Promise<undefined> {
  await adapter.start(inbound);
  if (!adapter.ready()) throw new Error('the connection closed as soon as it had opened.');
}
