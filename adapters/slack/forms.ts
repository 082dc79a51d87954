import type { types, ViewOutput, ViewStateValue } from '@slack/bolt';
import { type Answers, type Attachment, clip, type Field, type Form, type Where } from '../../src/chat/port.ts';
import { plain } from './cards.ts';
import { attachmentOf } from './files.ts';

const MAX = {
  title: 24,
  label: 2000,
  text: 3000,
  metadata: 3000,
  option: 75,
  checkboxes: 10,
  group: 100,
  options: 500,
};
const ACTION = 'answer';

/** A submission names no channel and may reach another process, so the modal carries all that is needed to read it. */
interface Metadata {
  where: Where;
  /** Options too long for a menu, by the short form that stands for them. */
  long: Record<string, string>;
}

const option = (value: string, label = value) => ({ text: plain(label, MAX.option), value });

const BOOLEANS = [option('true', 'Yes'), option('false', 'No')];

const optionsOf = ({ options = [] }: Field) => [...new Set(options)].filter(Boolean);

function shortForms({ fields }: Form): Map<string, string> {
  const long = new Set(fields.flatMap(optionsOf).filter((value) => value.length > MAX.option));
  // Both ends are kept because paths and ARNs differ at the last, and the number because some differ at neither.
  const shorten = (value: string, index: number) =>
    `${clip(value, 34)}${value.slice(-32).toWellFormed()} (${index + 1})`;
  return new Map([...long].map((value, index) => [value, shorten(value, index)]));
}

/** Nothing when the options do not fit a menu. */
function menu(field: Field, short: Map<string, string>): types.InputBlockElement | undefined {
  const values = optionsOf(field);
  const titleOf = (value: string) => field.titles?.[field.options?.indexOf(value) ?? -1];
  const options = values.map((value) =>
    option(short.get(value) ?? value, titleOf(value) === value ? undefined : titleOf(value)),
  );
  if (options.length === 0 || options.length > MAX.options) return undefined;
  if (options.some(({ value }) => value.length > MAX.option)) return undefined;

  const isMultiple = field.kind === 'multiselect';
  const given = isMultiple ? field.value?.split('\n') : [field.value];
  const chosen = options.filter((_, index) => given?.includes(values[index]));
  const initial_options = chosen.length > 0 ? chosen : undefined;
  if (isMultiple && options.length <= MAX.checkboxes) return { type: 'checkboxes', options, initial_options };
  const select = isMultiple
    ? ({ type: 'multi_static_select', initial_options } as const)
    : ({ type: 'static_select', initial_option: chosen[0] } as const);
  if (options.length <= MAX.group) return { ...select, options };
  const option_groups = Array.from({ length: Math.ceil(options.length / MAX.group) }, (_, index) => {
    const start = index * MAX.group;
    const group = options.slice(start, start + MAX.group);
    return { label: plain(`${start + 1}–${start + group.length}`, MAX.option), options: group };
  });
  return { ...select, option_groups };
}

const textBox = ({ kind, value }: Field): types.PlainTextInput => ({
  type: 'plain_text_input',
  multiline: kind === 'multiline' || kind === 'multiselect' || kind === 'secret',
  initial_value: value || undefined,
});

function control(field: Field, short: Map<string, string>): types.InputBlockElement {
  const value = field.value || undefined;
  switch (field.kind) {
    case 'number':
      return { type: 'number_input', is_decimal_allowed: true, initial_value: value };
    case 'date':
      return { type: 'datepicker', initial_date: value };
    case 'datetime':
      return { type: 'datetimepicker', initial_date_time: value ? Date.parse(value) / 1000 : undefined };
    case 'boolean':
      // Unlike a checkbox, this can tell "no" from no answer.
      return { type: 'radio_buttons', options: BOOLEANS, initial_option: BOOLEANS.find((one) => one.value === value) };
    case 'select':
    case 'multiselect':
      return menu(field, short) ?? textBox(field);
    case 'file':
      return { type: 'file_input', max_files: 1 };
    default:
      return textBox(field);
  }
}

function input(field: Field, short: Map<string, string>): types.InputBlock {
  const element = control(field, short);
  const choices = element.type === 'plain_text_input' ? optionsOf(field).join(', ') : '';
  const hint = [
    field.hint,
    choices && `Type ${field.kind === 'multiselect' ? 'any, one to a line,' : 'one'} of: ${choices}`,
  ]
    .filter(Boolean)
    .join(' ');
  return {
    type: 'input',
    block_id: field.key,
    label: plain(field.label || field.key, MAX.label),
    hint: hint ? plain(hint, MAX.label) : undefined,
    optional: !field.required,
    element: { ...element, action_id: ACTION },
  };
}

export function drawForm(form: Form, where: Where): types.ModalView {
  const short = shortForms(form);
  const metadata = () => {
    const long = Object.fromEntries([...short].map(([value, shortForm]) => [shortForm, value]));
    return JSON.stringify({ where, long } satisfies Metadata);
  };
  if (metadata().length > MAX.metadata) short.clear();

  const intro = [form.title.length > MAX.title && form.title, form.intro].filter(Boolean).join('\n');
  return {
    type: 'modal',
    callback_id: form.id,
    private_metadata: metadata(),
    title: plain(form.title, MAX.title),
    submit: plain(form.submit, MAX.title),
    blocks: [
      ...(intro ? [{ type: 'section', text: plain(intro, MAX.text) } as const] : []),
      ...form.fields.map((field) => input(field, short)),
    ],
  };
}

function answerOf(state: ViewStateValue | undefined, { long }: Metadata): string | Attachment | undefined {
  const [file] = state?.files ?? [];
  if (file) return attachmentOf(file);
  const chosen = [state?.selected_option ?? state?.selected_options ?? []].flat();
  if (chosen.length > 0)
    return chosen.map(({ value }) => (Object.hasOwn(long, value) ? long[value] : value)).join('\n');
  if (state?.selected_date_time) return new Date(state.selected_date_time * 1000).toISOString().replace('.000Z', 'Z');
  const typed = state?.selected_date ?? state?.value;
  return typed?.trim() ? typed : undefined;
}

/** Nothing for a modal that `drawForm` did not make. */
export function readForm(view: ViewOutput): { where: Where; values: Answers } | undefined {
  if (!view.private_metadata.startsWith('{"where":')) return undefined;
  const metadata: Metadata = JSON.parse(view.private_metadata);
  const answers = Object.entries(view.state.values).flatMap(([key, state]) => {
    const answer = answerOf(state[ACTION], metadata);
    return answer === undefined ? [] : [[key, answer] as const];
  });
  return { where: metadata.where, values: Object.fromEntries(answers) };
}

/** Slack shows nothing for an error that names no field, so those move to the first. Nothing when there is none. */
export function placeErrors(view: ViewOutput, errors: Record<string, string>): Record<string, string> | undefined {
  const keys = view.blocks.flatMap((block) => (block.type === 'input' && block.block_id) || []);
  const placed = new Map<string, string>();
  for (const [key, problem] of Object.entries(errors)) {
    const target = keys.includes(key) ? key : keys[0];
    if (target) placed.set(target, [placed.get(target), problem].filter(Boolean).join(' '));
  }
  return placed.size > 0 ? Object.fromEntries(placed) : undefined;
}
