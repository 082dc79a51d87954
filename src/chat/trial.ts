import { randomUUID } from 'node:crypto';
import { InputError } from '../config/errors.ts';
import type { Schedule } from '../config/triggers.ts';
import type { Runtime } from '../runtime/index.ts';
import type { Source } from '../session/events.ts';
import { say } from './cards/text.ts';
import type { ChatContext } from './context.ts';
import type { Input } from './interpret/input.ts';
import { permittedRecipe } from './interpret/recipes.ts';

/** A trial is the person's own request, so it lends them no right and leaves the schedule's record alone. */
export async function startTrial(
  chat: ChatContext,
  runtime: Runtime<Input>,
  user: string,
  name: string,
  schedule: Schedule & { sources?: Source[] },
) {
  const { platform, openDirect } = chat.adapter;
  const { recipe, parameters: values, channel, sources } = schedule;
  if (!openDirect) throw new InputError('A trial needs Slack or Discord. Here, run its recipe by name.');
  const place = await openDirect(user, say({ strong: 'Trial' }, ' of the schedule ', { code: name }));
  if (!(await chat.directory.accessOf(user, place)).admitted)
    throw new InputError(
      'A trial runs in a direct message, and "access" in skein.yaml does not let you use Skein there.',
    );
  await permittedRecipe(chat, user, place, recipe);
  await runtime.submit({ platform, ...place, private: true }, `trial ${randomUUID()}`, {
    kind: 'recipe',
    user,
    name: recipe,
    values,
    trial: { channel, sources },
  });
}
