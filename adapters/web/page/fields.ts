import type { Field } from '../../../src/chat/port.ts';
import { h } from './dom.ts';

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

export interface FieldView {
  field: Field;
  element: HTMLElement;
  control: Control;
  hint: HTMLElement;
  /** Nothing for a blank field. */
  read(): string | File | undefined;
  setError(message: string | undefined): void;
}

export const option = (value: string, title: string, selected: boolean) => h('option', { value, selected }, title);

function onLocalClock(moment: string): string {
  const at = new Date(moment);
  return new Date(at.getTime() - at.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** With the browser's zone, so that the server refuses a time that the clocks skip or repeat, where `Date` would guess. */
function pickedMoment(picked: string, { value }: Field): string {
  if (value && picked === onLocalClock(value)) return value;
  const { timeZone } = new Intl.DateTimeFormat().resolvedOptions();
  return timeZone.includes('/') ? `${picked} ${timeZone}` : new Date(picked).toISOString();
}

function controlFor({
  kind,
  options = [],
  titles = options,
  value = '',
}: Pick<Field, 'kind' | 'options' | 'titles' | 'value'>): Control {
  const chosen = kind === 'multiselect' ? value.split('\n') : [value];
  const choices = options.map((one, index) => option(one, titles[index] ?? one, chosen.includes(one)));
  switch (kind) {
    case 'multiline':
      return h('textarea', { value, rows: Math.min(12, Math.max(3, value.split('\n').length)) });
    case 'select':
      return h('select', {}, option('', '', false), ...choices);
    case 'multiselect': {
      const list = h('select', { multiple: true, size: Math.min(8, choices.length) });
      list.append(...choices);
      return list;
    }
    // Unlike a checkbox, this can tell "no" from no answer.
    case 'boolean':
      return controlFor({ kind: 'select', options: ['true', 'false'], titles: ['Yes', 'No'], value });
    case 'file':
      return h('input', { type: 'file' });
    case 'date':
      return h('input', { type: 'date', value });
    case 'datetime':
      return h('input', { type: 'datetime-local', value: value && onLocalClock(value) });
    // A number input would report a typo as blank, and the default would be used unnoticed.
    case 'number':
      return h('input', { inputMode: 'decimal', value });
    // A password input would drop the line breaks of a key.
    case 'secret':
      return h('textarea', { className: 'secret', rows: 2, spellcheck: false, autocomplete: 'off' });
    case 'text':
      return h('input', { value });
  }
}

export function createField(field: Field): FieldView {
  const id = `field-${crypto.randomUUID()}`;
  const control = Object.assign(controlFor(field), { id, name: field.key, ariaRequired: String(field.required) });
  const label = h('label', { htmlFor: id }, field.label, ...(field.required ? [] : [h('small', {}, ' optional')]));
  const hint = h('small', { id: `${id}-hint` }, field.hint ?? '');
  const error = h('p', { id: `${id}-error`, className: 'error' });
  control.setAttribute('aria-describedby', `${hint.id} ${error.id}`);

  return {
    field,
    control,
    hint,
    element: h('div', { className: 'field' }, label, hint, control, error),
    read() {
      if (control instanceof HTMLSelectElement)
        return [...control.selectedOptions].map(({ value }) => value).join('\n') || undefined;
      if (control instanceof HTMLInputElement && field.kind === 'file') return control.files?.[0];
      if (field.kind === 'datetime' && control.value) return pickedMoment(control.value, field);
      return control.value.trim() ? control.value : undefined;
    },
    setError(message) {
      error.textContent = message ?? '';
      control.ariaInvalid = String(message !== undefined);
    },
  };
}
