import { assemble } from '../app/assemble.ts';
import { checkExtensions, checkRules, VIEWER } from './doctor/extensions.ts';
import { checkFiles } from './doctor/files.ts';
import { checkGroups } from './doctor/groups.ts';
import { checkNetwork } from './doctor/network.ts';
import { checkRecipes } from './doctor/recipes.ts';
import { printReport, type Report, type SetUp } from './doctor/report.ts';
import { attempt, failure, ok, type Result, warning } from './doctor/result.ts';
import { checkDatabase, checkModels, checkPlatforms, checkSandbox } from './doctor/services.ts';
import { checkSkills } from './doctor/skills.ts';
import { checkSteps } from './doctor/steps.ts';
import { checkTriggers } from './doctor/triggers.ts';

export const doctor = (): Promise<number> =>
  printReport(async (setUp, report) => {
    await examine(setUp, report);
    report(checkFiles(setUp.config));
  });

async function examine(setUp: SetUp, report: Report): Promise<void> {
  const { config } = setUp;
  report(ok('configuration'));
  report(await attempt('network', () => checkNetwork(config.env)));
  // Started together, since each may wait for a network, and printed in a fixed order.
  const database = attempt('database', () => checkDatabase(config));
  const checks = [
    attempt('platforms', () => checkPlatforms(setUp)),
    attempt('model', () => checkModels(setUp)),
    database,
    attempt('sandbox', () => checkSandbox(config)),
    attempt('recipes', () => checkRecipes(setUp)),
    attempt('skills', () => checkSkills(config)),
    attempt('triggers', () => checkTriggers(setUp)),
  ];
  for (const check of checks) report(await check);

  if ((await database).some(({ level }) => level === 'failure')) {
    return report(warning('extensions and rules', 'not checked until the database works.'));
  }
  report(await attempt('start-up', () => checkAssembled(setUp)));
}

/** With no adapter, so that nothing here can take a running Skein's work. */
async function checkAssembled({ config, ...loaded }: SetUp): Promise<Result[]> {
  const app = await assemble(config, [], { logLevel: 'silent', loaded });
  try {
    const ofRecipes = app.library.problems();
    return [
      ...app
        .warnings()
        .filter((text) => !ofRecipes.includes(text))
        .flatMap((text) => failure('configuration', text)),
      ...(await checkExtensions(app)),
      ...(await checkGroups(app)),
      ...(await checkRules(app)),
      ...(await checkSteps(app, VIEWER)),
    ];
  } finally {
    await app.close(0);
  }
}
