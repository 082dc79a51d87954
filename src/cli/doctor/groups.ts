// Asks the tool of each group that has one, since a mistake there would otherwise show only at a vote.

import { askGroupTool } from '../../agent/group-tools.ts';
import type { App } from '../../app/assemble.ts';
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
  // Only Slack can find a person by their address.
  const unplaced = unknown.find((name) => !isAddress(name) || !config.env.SLACK_BOT_TOKEN);
  const orSlack = unplaced && isAddress(unplaced) ? ' Or set SLACK_BOT_TOKEN: Slack knows people by address.' : '';
  if (unplaced) return failure(subject, `${unknownName(unplaced)}${orSlack}`);
  if (unknown[0] && config.env.DISCORD_TOKEN) return warning(subject, `on Discord, ${unknownName(unknown[0])}`);
  if (unknown[0] && !readsAddresses(group))
    return warning(subject, 'it gives e-mail addresses. Check that the Slack app has the scope users:read.email.');
  return ok(subject, `${group.tool} names ${names.join(', ')}`);
}
