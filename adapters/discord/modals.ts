import {
  type APIComponentInLabel,
  type APILabelComponent,
  type APIModalSubmission,
  ComponentType,
  type APIModalInteractionResponseCallbackData as Modal,
  TextInputStyle,
} from 'discord.js';
import type { Answers, Choices, Field, Form, Principal, Where } from '../../src/chat/port.ts';
import { writeId } from './custom-ids.ts';
import { toAttachment } from './reading.ts';
import { head, label, literal } from './text.ts';

/** A form that someone is filling in. */
export interface Draft {
  id: string;
  form: Form;
  user: Principal;
  where: Where;
  answers: Answers;
  errors: Record<string, string>;
  /** The live lists that have been fetched, each with the answers that it read. */
  lists: Map<string, { read: string; choices: Choices }>;
}

export const FIELD_LIMIT = 4000;
export const MENU_SIZE = 25;
const PAGE_SIZE = 5;

const BOOLEAN = [
  { label: 'Yes', value: 'true' },
  { label: 'No', value: 'false' },
];

/**
 * The intro takes the place of a field. It may warn of something, so it is never left out. An open modal cannot change, so a list
 * comes on a later page than the fields that it reads.
 */
export function pagesOf({ fields, intro }: Form): Field[][] {
  const pages: Field[][] = [[]];
  for (const field of fields) {
    const page = pages.at(-1) as Field[];
    const room = PAGE_SIZE - Number(pages.length === 1 && Boolean(intro));
    if (page.length === room || page.some(({ key }) => field.live?.reads.includes(key))) pages.push([field]);
    else page.push(field);
  }
  return pages;
}

/** Nothing when Discord's menus cannot hold the options, which then have to be typed. */
export function choicesOf({ kind, options = [], titles }: Field): { label: string; value: string }[] | undefined {
  if (kind === 'boolean') return BOOLEAN;
  const values = [...new Set(options)];
  const fit =
    values.length > 0 && values.length <= MENU_SIZE && values.every((value) => value.trim() && value.length <= 100);
  if (!fit || (kind !== 'select' && kind !== 'multiselect')) return undefined;
  return values.map((value) => ({ label: label(titles?.[options.indexOf(value)] ?? value, 100) || value, value }));
}

function placeholderOf({ kind, options }: Field): string | undefined {
  if (kind === 'date') return 'YYYY-MM-DD';
  if (kind === 'datetime') return 'YYYY-MM-DD HH:MM, then UTC, +01:00 or Europe/Berlin';
  if (kind === 'number') return 'A number';
  return options && label(`${kind === 'multiselect' ? 'Any' : 'One'} of: ${options.join(', ')}`, 100);
}

function drawInput(field: Field, answer: Answers[string] | undefined): APIComponentInLabel {
  const { key: custom_id, kind, required } = field;
  // An upload cannot be filled in for the person, so an earlier one stands unless they replace it.
  if (kind === 'file') return { type: ComponentType.FileUpload, custom_id, required: required && !answer };
  const value = typeof answer === 'string' ? answer : undefined;
  const chosen = kind === 'multiselect' ? value?.split('\n') : [value];
  const options = choicesOf(field)?.map((choice) => ({ ...choice, default: chosen?.includes(choice.value) ?? false }));
  if (options) {
    const range = { min_values: Number(required), ...(kind === 'multiselect' && { max_values: options.length }) };
    return { type: ComponentType.StringSelect, custom_id, required, ...range, options };
  }
  const style =
    kind.startsWith('multi') || kind === 'secret' || value?.includes('\n')
      ? TextInputStyle.Paragraph
      : TextInputStyle.Short;
  return { type: ComponentType.TextInput, custom_id, required, style, value, placeholder: placeholderOf(field) };
}

/** A field may be called `constructor`, which every object seems to have. */
const entryOf = <T>(entries: Record<string, T>, { key }: Field) =>
  Object.hasOwn(entries, key) ? entries[key] : undefined;

/** A menu, or a text box where its list is too long for one, is empty or has failed. */
function withChoices(field: Field, { state, options, total, hint, notice }: Choices): Field {
  // A default must not run, unseen, in place of a value that has left the list.
  const required = field.required || (state === 'listed' && total > 0 && Boolean(notice));
  if (total === 0 || total > options.length) {
    const help = `Type one of ${total} choices, such as ${options[0]?.value}.`;
    return { ...field, kind: 'text', required, hint: notice || total === 0 ? hint : [help, hint].join(' ') };
  }
  return {
    ...field,
    required,
    hint,
    options: options.map(({ value }) => value),
    titles: options.map(({ label }) => label),
  };
}

function drawField(given: Field, { answers, errors, lists }: Draft): APILabelComponent {
  const list = lists.get(given.key);
  const field = list ? withChoices(given, list.choices) : given;
  const overflow = field.label.length > 45 ? field.label : '';
  return {
    type: ComponentType.Label,
    label: label(field.label, 45) || label(field.key, 45),
    description: label(entryOf(errors, field) ?? field.hint ?? overflow, 100) || undefined,
    component: drawInput(field, entryOf(answers, field)),
  };
}

export function drawPage(draft: Draft, page: number): Modal {
  const { form } = draft;
  const pages = pagesOf(form);
  const whole = pages.length === 1;
  const components: Modal['components'] = (pages[page] ?? []).map((field) => drawField(field, draft));
  const intro = form.intro || (components.length === 0 ? form.submit : '');
  if (intro && page === 0) {
    components.unshift({ type: ComponentType.TextDisplay, content: head(literal(intro), FIELD_LIMIT) });
  }
  const counter = whole ? '' : ` (${page + 1}/${pages.length})`;
  return {
    custom_id: writeId({ kind: whole ? 'whole' : 'part', draft: draft.id, page, form: form.id }),
    title: (label(form.title, 45 - counter.length) || 'Skein') + counter,
    components,
  };
}

/** Lays a submitted page over the earlier answers. It needs no form, so it works after a restart. */
export function readPage({ components, resolved }: APIModalSubmission, earlier: Answers = {}): Answers {
  const answers = { ...earlier };
  for (const input of components.flatMap((row) => (row.type === ComponentType.Label ? [row.component] : []))) {
    const given = 'values' in input ? input.values.join('\n') : input.value;
    const text = String(given ?? '');
    if (input.type === ComponentType.FileUpload) {
      const file = resolved?.attachments?.[text];
      if (file) answers[input.custom_id] = toAttachment(file);
    } else if (text.trim()) answers[input.custom_id] = text;
    else delete answers[input.custom_id];
  }
  return answers;
}
