import { isDeepStrictEqual } from 'node:util';
import type { Press, Verb } from '../../approval/press.ts';
import { requestersOf } from '../../approval/requesters.ts';
import { unknownCleanUpOf } from '../../approval/run-presses.ts';
import { clip } from '../../common/text.ts';
import { formatDuration } from '../../config/duration.ts';
import { InputError } from '../../config/errors.ts';
import type { Call } from '../../session/calls.ts';
import { isToolCall, nameOf } from '../../session/calls.ts';
import { doubtfulWrites } from '../../session/execution.ts';
import type { UncleanRun } from '../../session/state.ts';
import { failedRun, type State, uncleanRun } from '../../session/state.ts';
import { encodeTarget } from '../buttons.ts';
import { MAX_REASON_CHARS, shortageOf } from '../cards/approval.ts';
import { cardContext } from '../cards/context.ts';
import type { ChatContext } from '../context.ts';
import type { Answers, Field, Form } from '../port.ts';
import { type Sealed, sealTyped } from '../typed-secrets.ts';
import { refusedEdits } from './edited-arguments.ts';
import { fitsForm } from './fit.ts';
import { schemaForm } from './schema.ts';

/** The form behind a button, and how to read it into what a press carries. */
export interface PressForm {
  form: Form;
  read(
    answers: Answers,
  ): Promise<(Pick<Press, 'text' | 'args'> & { sealed?: Sealed }) | { errors: Record<string, string> }>;
}

/** The tag of a form that has a field for a secret. */
export const HOLDS_SECRET = 'secret';

const CHECKED = { key: 'reason', label: 'What did you check?', hint: 'It goes in the audit.', required: false };
const REASON = { key: 'reason', label: 'Reason', hint: 'It stands in the thread and in the audit.', required: true };

/** The forms that take only a reason. */
const REASON_FORMS: Partial<Record<Verb, Omit<Form, 'id' | 'fields'>>> = {
  skipCleanUp: {
    title: 'Skip clean-up',
    intro: 'The run ends now, and a call that is running is cut off. What is left needs attention.',
    submit: 'Skip it',
  },
  markHandled: { title: 'Mark as handled', intro: 'Skein will do no more of this clean-up.', submit: 'Mark it' },
  approveBlind: {
    title: 'Approve without preview',
    intro: 'The preview failed, so the effect is not known.',
    submit: 'Approve',
  },
};

export function pressForm(chat: ChatContext, { target, user, where }: Press, state: State): PressForm {
  const { secrets, adapter, clock } = chat;
  const id = encodeTarget(target);

  function textForm(
    head: Omit<Form, 'id' | 'fields'>,
    field: Pick<Field, 'key' | 'label' | 'required' | 'hint'>,
    maxLength = Infinity,
  ): PressForm {
    return {
      form: { id, ...head, fields: [{ ...field, kind: 'multiline' }] },
      async read(answers) {
        const text = `${answers[field.key] ?? ''}`.trim();
        if (text.length > maxLength) return { errors: { [field.key]: `Keep it to ${maxLength} characters.` } };
        return text || !field.required ? { text } : { errors: { [field.key]: 'Write something here.' } };
      },
    };
  }

  if (target.verb === 'runAgain') {
    const { execution } =
      state.agents[state.calls[target.subject]?.agent ?? ''] ?? failedRun(state, target.subject) ?? {};
    const write =
      execution && doubtfulWrites(execution).find(({ step }) => !target.tag || step.call?.id === target.tag);
    const intro = `${write?.step.call?.tool}, of the step ${secrets.mask(write?.label ?? '')}, may have taken effect already. If it did, this does it a second time.`;
    return textForm({ title: 'Run again?', intro, submit: 'Run again' }, CHECKED);
  }
  if (target.verb === 'confirmCleanUp') {
    const unknown = secrets.mask(unknownCleanUpOf(uncleanRun(state, target.subject) as UncleanRun).join(', '));
    const intro = `This may have taken effect already: ${clip(unknown, 1000)}. If it did, this does it a second time.`;
    return textForm({ title: 'Try clean-up again?', intro, submit: 'Try again' }, CHECKED);
  }
  const asks = REASON_FORMS[target.verb];
  if (asks) return textForm(asks, REASON, MAX_REASON_CHARS);

  const call = state.calls[target.subject] as Call;
  const question = call.questions[target.version];
  const left = question?.expiresAt && `\nSend it within ${formatDuration(question.expiresAt - clock.now())}.`;
  const intro = question && clip(secrets.mask(question.text), 1000) + (left || '');
  if (target.verb === 'giveReason') {
    const field = {
      key: 'reason',
      label: 'Reason',
      hint: 'Such as a ticket. It stands on the card and in the audit.',
      required: true,
    };
    return textForm(
      { title: 'Give a reason', intro: nameOf(call), submit: 'Ask for approval' },
      field,
      MAX_REASON_CHARS,
    );
  }
  if (target.verb === 'denyWithReason') {
    const field = { key: 'reason', label: 'Reason', hint: 'The thread and the model see it.', required: false };
    return textForm({ title: 'Deny', intro: nameOf(call), submit: 'Deny' }, field);
  }
  if (target.verb === 'glass') {
    const field = {
      key: 'reason',
      label: 'Reason',
      hint: 'It is flagged in the thread and in the audit.',
      required: true,
    };
    return textForm(
      { title: 'Break glass', intro: `Run ${nameOf(call)} on your word alone.`, submit: 'Run it' },
      field,
    );
  }
  if (target.verb === 'reply') {
    return textForm({ title: 'Reply', intro, submit: 'Send' }, { key: 'answer', label: 'Answer', required: true });
  }

  const editing = target.verb === 'edit' && isToolCall(call) ? call.approval : undefined;
  const all = schemaForm(editing?.schema ?? question?.schema ?? {}, editing?.args, secrets);
  const tooLong = all.fields.filter(({ value = '' }) => !fitsForm(value, adapter.limits.field));
  const secretKeys = (!editing && question?.secretKeys) || [];
  const fields = all.fields
    .filter((field) => !tooLong.includes(field))
    .map((field): Field => (secretKeys.includes(field.key) ? { ...field, kind: 'secret' } : field));
  const limit = `${tooLong.map(({ label }) => label).join(', ')} is too long for this platform's forms`;
  if (fields.length === 0)
    throw new InputError(`${limit}, so it cannot be edited here. Deny the call, and say what to change.`);
  const kept = tooLong.length > 0 ? ` ${limit}, and stays as it is.` : '';
  const head = editing
    ? {
        title: 'Edit the call',
        intro: `${nameOf(call)}. An edit voids the approvals so far.${editWarning(chat, state, call, user)}${kept}`,
        submit: 'Save',
      }
    : { title: 'Answer', intro, submit: 'Send' };
  return {
    form: { id: secretKeys.length > 0 ? encodeTarget({ ...target, tag: HOLDS_SECRET }) : id, ...head, fields },
    async read(answers) {
      const hasTime = fields.some(({ kind }) => kind === 'datetime');
      const timeZone = hasTime ? (await chat.directory.accessOf(user, where)).timeZone : undefined;
      const untouched = Object.fromEntries(tooLong.map(({ key, value = '' }) => [key, value]));
      const result = await all.read({ ...answers, ...untouched }, timeZone);
      const first = fields[0]?.key ?? '';
      const onForm = ([key, error]: [string, string]) => [
        fields.some((field) => field.key === key) ? key : first,
        error,
      ];
      if ('errors' in result) return { errors: Object.fromEntries(Object.entries(result.errors).map(onForm)) };
      const refused = editing && isToolCall(call) ? await refusedEdits(chat, state, where, call, result.values) : [];
      if (refused.length > 0) return { errors: Object.fromEntries(refused.map(onForm)) };
      if (isDeepStrictEqual(result.values, editing?.args)) return { errors: { [first]: 'Nothing was changed.' } };
      const { values: args, sealed } = sealTyped(chat.cipher, result.values, secretKeys);
      return { args, sealed };
    },
  };
}

function editWarning(chat: ChatContext, state: State, call: Call, editor: string): string {
  const { needs = [], expiresAt } = call.approval ?? {};
  const { current, all, involved } = requestersOf(state, call);
  const after = { current, all: [...all, editor], involved: [...involved, editor] };
  const isBarred = !involved.includes(editor) && needs.some(({ requester }) => !requester);
  const leavesTooFew = isBarred && needs.some((one) => shortageOf(one, [], after, cardContext(chat, '')));
  return [
    isBarred && ' An editor counts as having asked, so you cannot approve it afterwards.',
    leavesTooFew && ' Too few would then be left to approve it.',
    expiresAt && ` The card expires in ${formatDuration(expiresAt - chat.clock.now())}.`,
  ]
    .filter(Boolean)
    .join('');
}
