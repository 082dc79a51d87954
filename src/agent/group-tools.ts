// Asks a group's tool who is in the group.

import { untilAborted, withDeadline } from '../common/abort.ts';
import { isMapping } from '../common/json.ts';
import { clip } from '../common/text.ts';
import { messageOf } from '../config/errors.ts';
import { membersTemplate, type ToolGroup } from '../config/groups.ts';
import type { Config } from '../config/load.ts';
import { isTrustedReadOnly } from '../policy/decide.ts';
import { evaluate } from '../recipes/template/render.ts';
import type { Services } from './context.ts';
import { prepareOperatorCall } from './operator-tools.ts';

/** A vote waits for it. */
const TIME_LIMIT_MS = 10_000;
const MAX_PROBLEM_CHARS = 300;

/**
 * The names that `members` gives, or a rejection that says why there are none. No rule is asked, since the rules
 * themselves need the answer: one that wanted the on-call's approval for every tool could otherwise never be met.
 */
export async function askGroupTool(
  { extensions, secrets }: Pick<Services, 'extensions' | 'secrets'>,
  config: Config,
  group: ToolGroup,
): Promise<string[]> {
  async function ask(signal: AbortSignal): Promise<string[]> {
    const { tool, send } = await prepareOperatorCall(extensions, config, group.tool, group.args);
    if (!isTrustedReadOnly(config, tool.extension, tool.readOnly))
      throw new Error(`${tool.name} is not marked read-only, so it was not called.`);
    const { outcome, overLimit, text, streams, data } = await send('group', signal);
    if (outcome !== 'ok' || overLimit) throw new Error(`${tool.name} failed: ${overLimit ?? text}`);
    const read = (from: unknown) =>
      [evaluate(membersTemplate(group), { data: from, text: (streams?.stdout ?? text).trimEnd() })].flat();
    const names = read(data);
    // A filter takes null, {} and "" for an empty list, and an API that has failed may answer so. A missing field throws.
    if (names.length === 0) read(withoutBlanks(data));
    if (!names.every((name) => typeof name === 'string'))
      throw new Error(`"members" must give a list of texts, and gave ${JSON.stringify(names)}.`);
    return [...new Set(names.map((name) => name.trim()).filter(Boolean))];
  }
  try {
    return await withDeadline(TIME_LIMIT_MS, [], (signal) => untilAborted(ask(signal), signal));
  } catch (error) {
    throw new Error(clip(await secrets.maskLong(messageOf(error)), MAX_PROBLEM_CHARS));
  }
}

const isBlank = (value: unknown) =>
  value === null || value === '' || (isMapping(value) && Object.keys(value).length === 0);

function withoutBlanks(data: unknown): unknown {
  if (Array.isArray(data)) return data.map(withoutBlanks);
  if (!isMapping(data)) return data;
  return Object.fromEntries(
    Object.entries(data).flatMap(([key, value]) => (isBlank(value) ? [] : [[key, withoutBlanks(value)]])),
  );
}
