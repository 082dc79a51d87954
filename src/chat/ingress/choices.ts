import { InputError } from '../../config/errors.ts';
import { decodeTarget } from '../buttons.ts';
import type { ChatContext } from '../context.ts';
import { choicesFor } from '../forms/choices.ts';
import { recipeTagged } from '../forms/recipe.ts';
import { permittedRecipe } from '../interpret/recipes.ts';
import type { Choices, ChoicesQuery } from '../port.ts';

/** Access is checked each time, since a list is as private as a result of its tool. */
export async function receiveChoicesQuery(chat: ChatContext, query: ChoicesQuery): Promise<Choices> {
  const { user, where, of } = query;
  try {
    const name = 'form' in of ? recipeTagged(chat, decodeTarget(of.form)?.tag) : recipeBehind(chat, of.command);
    const permitted = await permittedRecipe(chat, user, where, name);
    return await choicesFor(chat, { ...permitted, platform: chat.adapter.platform, where }, query);
  } catch (error) {
    if (!(error instanceof InputError)) chat.log.error({ user, err: error }, 'could not list the choices of a field');
    const notice = error instanceof InputError ? error.message : 'Skein could not fetch the list.';
    return { state: 'failed', notice, hint: notice, options: [], total: 0 };
  }
}

function recipeBehind({ settings: { current } }: ChatContext, command: string): string {
  if (!Object.hasOwn(current.commands, command)) throw new InputError('That command is no longer there.');
  return current.commands[command] as string;
}
