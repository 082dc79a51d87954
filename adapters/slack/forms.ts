import type { types, ViewOutput, ViewStateValue } from '@slack/bolt';
import { type Answers, type Attachment, clip, type Field, type Form, type Where } from '../../src/chat/port.ts';
import { plain } from './cards.ts';
import { attachmentOf } from './files.ts';

export const MAX = {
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
export interface Metadata {
  where: Where;
  /** Options too long for a menu, by the short form that stands for them. */
  long: Record<string, string>;
  /** For each field with a live list, the fields that it reads. */
  live?: Record<string, string[]>;
  /** What those held when the modal was drawn. Slack's request for suggestions need not have the modal's current state. */
  read?: Record<string, string>;
  /** The live fields whose lists have not come yet. */
  loading?: string[];
}

export const option = (value: string, label = value) => ({ text: plain(label, MAX.option), value });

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

/** A menu that asks Skein for its options as someone types. */
export const searchBox = (placeholder: string, initial_option?: types.PlainTextOption): types.ExternalSelect => ({
  type: 'external_select',
  min_query_length: 0,
  placeholder: plain(placeholder, MAX.option),
  initial_option,
});

export const LOADING = 'Loading…';

function control(field: Field, short: Map<string, string>): types.InputBlockElement {
  const value = field.value || undefined;
  if (field.live) return searchBox(LOADING, value && value.length <= MAX.option ? option(value) : undefined);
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

/** A text box would otherwise report only on Enter. */
export const reporting = (element: types.InputBlockElement): types.InputBlockElement =>
  element.type === 'plain_text_input' || element.type === 'number_input'
    ? { ...element, dispatch_action_config: { trigger_actions_on: ['on_character_entered'] } }
    : element;

/** Where it is too long, a suggestion goes by the state that Slack sends. */
export function writeMetadata(metadata: Metadata): string {
  const whole = JSON.stringify(metadata);
  return whole.length <= MAX.metadata ? whole : JSON.stringify({ ...metadata, read: undefined });
}

/** Nothing for a modal that `drawForm` did not make. */
export const metadataOf = ({ private_metadata }: { private_metadata?: string }): Metadata | undefined =>
  private_metadata?.startsWith('{"where":') ? JSON.parse(private_metadata) : undefined;

/** `isRead`: a list reads it, so Skein must hear of each change. */
function input(field: Field, short: Map<string, string>, isRead: boolean): types.InputBlock {
  const element = isRead ? reporting(control(field, short)) : control(field, short);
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
    ...(isRead && { dispatch_action: true }),
    element: { ...element, action_id: ACTION },
  };
}

export const valuesOf = ({ fields }: Form): Answers =>
  Object.fromEntries(fields.flatMap(({ key, value }) => (value ? [[key, value]] : [])));

export const valuesAt = (keys: string[], values: Answers): Record<string, string> =>
  Object.fromEntries(
    Object.entries(values).flatMap(([key, value]) =>
      keys.includes(key) && typeof value === 'string' ? [[key, value]] : [],
    ),
  );

export function drawForm(form: Form, where: Where): types.ModalView {
  const short = shortForms(form);
  const live = Object.fromEntries(form.fields.flatMap(({ key, live }) => (live ? [[key, live.reads] as const] : [])));
  const [loading, reads] = [Object.keys(live), Object.values(live).flat()];
  const metadata = () => {
    const long = Object.fromEntries([...short].map(([value, shortForm]) => [shortForm, value]));
    return writeMetadata({
      where,
      long,
      ...(loading.length > 0 && { live, loading, read: valuesAt(reads, valuesOf(form)) }),
    });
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
      ...form.fields.map((field) => input(field, short, reads.includes(field.key))),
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
  const metadata = metadataOf(view);
  if (!metadata) return undefined;
  const answers = Object.entries(view.state.values).flatMap(([key, state]) => {
    const block = view.blocks.find(({ block_id }) => block_id === key) as types.InputBlock | undefined;
    const answer = answerOf(state[block?.element.action_id ?? ACTION], metadata);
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
