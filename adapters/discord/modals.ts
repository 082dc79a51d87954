import {
  type APIComponentInLabel,
  type APILabelComponent,
  type APIModalSubmission,
  ComponentType,
  type APIModalInteractionResponseCallbackData as Modal,
  TextInputStyle,
} from 'discord.js';
import type { Answers, Field, Form, Where } from '../../src/chat/port.ts';
import { writeId } from './custom-ids.ts';
import { toAttachment } from './reading.ts';
import { head, inGroupsOf, label, literal } from './text.ts';

/** A form that someone is filling in. */
export interface Draft {
  id: string;
  form: Form;
  where: Where;
  answers: Answers;
  errors: Record<string, string>;
}

export const FIELD_LIMIT = 4000;
const PAGE_SIZE = 5;

const BOOLEAN = [
  { label: 'Yes', value: 'true' },
  { label: 'No', value: 'false' },
];

/** The intro takes the place of a field. It may warn of something, so it is never left out. */
export function pagesOf({ fields, intro }: Form): Field[][] {
  const first = PAGE_SIZE - Number(Boolean(intro));
  return [fields.slice(0, first), ...inGroupsOf(PAGE_SIZE, fields.slice(first))];
}

/** Nothing when Discord's menus cannot hold the options, which then have to be typed. */
export function choicesOf({ kind, options = [], titles }: Field): { label: string; value: string }[] | undefined {
  if (kind === 'boolean') return BOOLEAN;
  const values = [...new Set(options)];
  const fit = values.length > 0 && values.length <= 25 && values.every((value) => value.trim() && value.length <= 100);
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

function drawField(field: Field, { answers, errors }: Draft): APILabelComponent {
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
