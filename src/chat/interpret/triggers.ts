import { InputError } from '../../config/errors.ts';
import { resolveRecipe, withEmail } from '../../recipes/index.ts';
import type { OpenSession } from '../../runtime/bridge.ts';
import type { Draft, Firing } from '../../session/events.ts';
import type { ChatContext } from '../context.ts';
import { recallIncidents } from './incidents.ts';
import { announce, isRefusal, openFailure, permittedRecipe } from './recipes.ts';

/** Starts a schedule's or a webhook's run, in a new thread. If it cannot start, that is said there and to its owner. */
export async function interpretFiring(chat: ChatContext, session: OpenSession, firing: Firing): Promise<Draft[]> {
  const { trigger, creator, values, headline, sources, problem } = firing;
  const name = trigger.id.replace(':', ' ');
  try {
    if (problem) throw new InputError(problem);
    const {
      recipe: unresolved,
      person: from,
      email,
    } = creator
      ? await permittedRecipe(chat, creator.id, session.thread, firing.recipe)
      : {
          recipe: chat.library.get(firing.recipe),
          person: { id: trigger.id, name },
          email: { missing: `no person has asked for this run, which the ${name} starts.` },
        };
    const resolved = resolveRecipe({ ...unresolved, afterwards: trigger.afterwards ?? unresolved.afterwards }, values, {
      trusted: false,
    });
    return [
      ...(await recallIncidents(chat, session.thread)),
      await announce(chat, session, {
        type: 'recipe_requested',
        from,
        recipe: withEmail(resolved, from.id, email),
        trigger,
        onBehalfOf: await personWithId(chat, session, firing.onBehalfOf),
        headline,
        sources,
        announced: true,
        warning: unresolved.brokenEdit,
      }),
    ];
  } catch (error) {
    if (!isRefusal(error)) throw error;
    await openFailure(chat, session, name).catch((again) => {
      if (!isRefusal(again)) throw again;
    });
    return [{ type: 'trigger_failed', trigger, reason: error.message }];
  }
}

export const personWithId = async ({ directory }: ChatContext, { thread }: OpenSession, id: string | undefined) =>
  id === undefined ? undefined : (await directory.accessOf(id, thread)).person;
