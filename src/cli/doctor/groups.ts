// Asks the tool of each group that has one, since a mistake there would otherwise show only at a vote.

import { askGroupTool } from '../../agent/group-tools.ts';
import { isWanted } from '../../app/adapters.ts';
import type { App } from '../../app/assemble.ts';
import { PLATFORMS } from '../../app/platforms.ts';
import { isAddress, rosterOf, unknownName } from '../../chat/rosters.ts';
import { readsAddresses, type ToolGroup, toolGroupsIn } from '../../config/groups.ts';
import { attempt, failure, ok, type Result, warning } from './result.ts';

export async function checkGroups(app: App): Promise<Result[]> {
  const checks = toolGroupsIn(app.settings.current.groups).map(([name, group]) =>
    attempt(`group ${name}`, () => checkGroup(app, `group ${name}`, group)),
  );
  return (await Promise.all(checks)).flat();
}

async function checkGroup(app: App, subject: string, group: ToolGroup): Promise<Result[]> {
  const config = app.settings.current;
  const names = await askGroupTool(app, config, group);
  if (names.length === 0) return warning(subject, `${group.tool} names nobody just now.`);
  const { unknown } = rosterOf(config, names, '');
  const served = PLATFORMS.filter((platform) => isWanted(platform, config.env));
  const emailAdvice = served.flatMap(({ doctor }) => doctor.emailAdvice ?? []).join(' ');
  const withoutEmail = served.find(({ doctor }) => !doctor.emailAdvice);
  const unplaced = unknown.find((name) => !isAddress(name) || !emailAdvice);
  const finders = PLATFORMS.filter(({ doctor }) => doctor.emailAdvice).map(
    ({ title, variables }) => ` Or set ${variables.usual[0]}: ${title} knows people by address.`,
  );
  if (unplaced) return failure(subject, `${unknownName(unplaced)}${isAddress(unplaced) ? finders.join('') : ''}`);
  if (unknown[0] && withoutEmail) return warning(subject, `on ${withoutEmail.title}, ${unknownName(unknown[0])}`);
  if (unknown[0] && !readsAddresses(group)) return warning(subject, `it gives e-mail addresses. ${emailAdvice}`);
  return ok(subject, `${group.tool} names ${names.join(', ')}`);
}
