import { learnSecrets } from '../../agent/index.ts';
import { type ButtonTarget, fieldsToText, type Press } from '../../approval/press.ts';
import { InputError } from '../../config/errors.ts';
import { MASK } from '../../config/secrets/index.ts';
import { isSecretParameter, normalise } from '../../recipes/index.ts';
import { readEvents, readState, readThread, toThread } from '../../store/threads.ts';
import { decodeTarget } from '../buttons.ts';
import { HOLDS_SECRET, type PressForm, pressForm } from '../forms/press.ts';
import { recipeForm, recipeTagged, withLinesTrimmed } from '../forms/recipe.ts';
import { vetAnswers } from '../forms/vet.ts';
import { authorize } from '../interpret/presses.ts';
import { permittedRecipe, problemsWith } from '../interpret/recipes.ts';
import { type Click, type Field, opensForm, type Reply, type Submission } from '../port.ts';
import { sealTyped } from '../typed-secrets.ts';
import { type IngressContext, type Interaction, store } from './context.ts';
import { showNote } from './show.ts';

const UNKNOWN_BUTTON = 'This version of Skein does not know that button.';

export async function receiveClick(ingress: IngressContext, click: Click): Promise<Reply> {
  const press = pressOf(click, click.button);
  if (press.target.verb === 'show') return showNote(ingress, click, await sessionOf(ingress, press.target), press);
  if (!opensForm(click.button)) return store(ingress, click, press, (await sessionOf(ingress, press.target)).id);
  if (press.target.verb === 'fill') return parametersForm(ingress, press);
  const found = await formFor(ingress, click, press);
  return found && { form: found.form };
}

export async function receiveSubmission(ingress: IngressContext, submission: Submission): Promise<Reply> {
  const press = pressOf(submission, submission.form);
  if (press.target.verb === 'run') return submitParameters(ingress, submission, press.target);
  // What was typed is given back if the press is refused, and so is stored.
  const typed = press.target.tag === HOLDS_SECRET ? undefined : fieldsToText(submission.values);
  const read = await (await formFor(ingress, submission, { ...press, typed }))?.read(submission.values);
  return read && ('errors' in read ? read : store(ingress, submission, { ...press, ...read }, press.target.session));
}

function pressOf({ user, where }: Interaction, id: string): Press {
  const target = decodeTarget(id);
  if (!target) throw new InputError(UNKNOWN_BUTTON);
  return { kind: 'press', user, where, target };
}

async function sessionOf({ database, adapter }: IngressContext, { session, verb }: ButtonTarget) {
  const row = await readThread(database.db, session);
  if (row?.platform === adapter.platform) return row;
  const advice = verb === 'resume' ? ' Mention me and ask me to unpause the schedule.' : '';
  throw new InputError(`That session is no longer stored.${advice}`);
}

/** The form behind a button. A press that this person may not make is stored instead, to be refused on the record. */
async function formFor(
  ingress: IngressContext,
  interaction: Interaction,
  press: Press,
): Promise<PressForm | undefined> {
  const row = await sessionOf(ingress, press.target);
  const { state } = await readState(ingress.database.db, row);
  learnSecrets(ingress.secrets, state);
  const { decide } = await authorize(ingress, { state, thread: toThread(row) }, press, { fresh: false });
  if (typeof decide(state) === 'string') return store(ingress, interaction, press, row.id);
  return pressForm(ingress, press, state);
}

/** A recipe's form, with those of the values typed after "run" that were right. */
async function parametersForm(ingress: IngressContext, { user, where, target }: Press): Promise<Reply> {
  const wanted = await typedRequest(ingress, target);
  const { recipe } = await permittedRecipe(ingress, user, where, wanted.recipe);
  // Someone else may fill in the rest, and a time stays the one that was meant.
  const { timeZone } = await ingress.directory.accessOf(wanted.from.id, where);
  const { errors } = problemsWith(recipe, wanted.values, timeZone);
  const right = Object.entries(wanted.values).filter(([key]) => !Object.hasOwn(errors, key));
  const form = recipeForm(recipe, Object.fromEntries(right), timeZone, target);
  // Its default must not run, unseen, in place of what was meant.
  const asked = (field: Field) =>
    Object.hasOwn(errors, field.key)
      ? { ...field, value: undefined, required: true, hint: `What was typed ${errors[field.key]}` }
      : field;
  return { form: { ...form, fields: form.fields.map(asked) } };
}

async function typedRequest(ingress: IngressContext, target: ButtonTarget) {
  const { id } = await sessionOf(ingress, target);
  const [wanted] = await readEvents(ingress.database.db, id, Number(target.subject) - 1);
  if (wanted?.type !== 'parameters_wanted') throw new InputError(UNKNOWN_BUTTON);
  return wanted;
}

async function submitParameters(ingress: IngressContext, submission: Submission, target: ButtonTarget): Promise<Reply> {
  const { user, where } = submission;
  const name = recipeTagged(ingress, target.tag);
  const permitted = await permittedRecipe(ingress, user, where, name);
  const { recipe, timeZone } = permitted;
  const secrets = recipe.parameters.filter(isSecretParameter);
  const { values, sealed } = sealTyped(
    ingress.cipher,
    withLinesTrimmed(recipe, submission.values),
    secrets.map(({ key }) => key),
  );
  const { missing, errors } = problemsWith(recipe, values, timeZone);
  for (const parameter of secrets.filter(({ key }) => sealed?.[key])) {
    const checked = normalise(parameter, `${submission.values[parameter.key]}`.trim());
    if ('error' in checked) errors[parameter.key] = checked.error;
  }
  for (const key of missing) errors[key] = 'This is required.';
  for (const [key, value] of Object.entries(values))
    if (`${value}`.includes(MASK)) errors[key] = `${MASK} stands for a hidden value. Type it again.`;
  if (Object.keys(errors).length > 0) return { errors };
  const vetted = await vetAnswers(ingress, permitted, where, values);
  if (Object.keys(vetted.errors).length > 0) return { errors: vetted.errors };
  const begunBy = target.session ? (await typedRequest(ingress, target)).from : undefined;
  return store(ingress, submission, {
    kind: 'recipe',
    user,
    begunBy,
    name,
    values: vetted.values,
    sealed,
    loose: !where.thread,
  });
}
