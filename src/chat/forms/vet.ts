import { checkValues, refusedByTools } from '../../recipes/index.ts';
import type { ChatContext } from '../context.ts';
import type { Answers, Where } from '../port.ts';
import { withListedValues } from './choices.ts';
import type { Chooser } from './lists.ts';

/** Of the three seconds in which a platform wants its answer. */
export const PATIENCE_MS = 1200;

/** What the tools say of answers that have passed the recipe's own checks: their live lists, and the custom tools that get them. */
export async function vetAnswers(
  chat: ChatContext,
  who: Pick<Chooser, 'recipe' | 'person' | 'timeZone'>,
  where: Where,
  given: Answers,
  waitMs = PATIENCE_MS,
): Promise<{ values: Answers; errors: Record<string, string>; isOfList?: boolean; hasFailed?: boolean }> {
  const { recipe, timeZone } = who;
  const listed = await withListedValues(chat, { ...who, platform: chat.adapter.platform, where }, given, waitMs);
  if (Object.keys(listed.errors).length > 0) return { ...listed, isOfList: true };
  const texts = Object.entries(listed.values).flatMap(([key, value]) =>
    typeof value === 'string' ? [[key, value]] : [],
  );
  const { values } = checkValues(recipe, Object.fromEntries(texts), { trusted: false, timeZone });
  return { ...listed, errors: refusedByTools(recipe, values, Object.values(chat.settings.current.extensions)) };
}
