import { ownerOf, unlistedArgument, unlistedValue } from '../agent/live-options.ts';
import { askingAlone } from '../agent/lone-read.ts';
import type { TokenInput } from '../chat/interpret/input.ts';
import { requestEvent } from '../chat/interpret/tokens.ts';
import { withinTime } from '../common/clock.ts';
import { isLive } from '../recipes/index.ts';
import type { Thread } from '../session/session.ts';
import type { ApiContext } from './context.ts';
import type { Asked } from './requests.ts';

const PATIENCE_MS = 10_000;
/** These checks come before a token's limit on runs. */
const MAX_AT_ONCE = 16;

let underWay = 0;

/** Which of a request's values its live list does not have. A list that fails or is slow is left to the run, which checks again. */
export async function unlistedIn(
  api: ApiContext,
  place: Omit<Thread, 'id'>,
  input: TokenInput,
  asked: Asked | undefined,
): Promise<string | undefined> {
  const asking = () => askingAlone(api, place, requestEvent(input));
  async function check() {
    if (!asked || !('tool' in asked))
      return input.recipe.parameters.some(isLive) ? unlistedValue(asking(), ownerOf(input.recipe)) : undefined;
    const [extension = '', custom] =
      Object.entries(api.settings.current.extensions).find(
        ([key, { type }]) => type === 'custom' && asked.tool.startsWith(`${key}__`),
      ) ?? [];
    return custom && unlistedArgument(asking(), { name: asked.tool, extension }, asked.args, [custom]);
  }
  if (underWay >= MAX_AT_ONCE) return undefined;
  underWay++;
  const unlisted = await withinTime(
    api.clock,
    PATIENCE_MS,
    check().finally(() => underWay--),
  );
  return unlisted && !unlisted.noList ? `${unlisted.key}: ${unlisted.problem}` : undefined;
}
