import type { Form } from '../../../src/chat/port.ts';
import type { FileLink, Outcome } from '../wire.ts';
import { act, upload, type Viewer } from './api.ts';
import { h } from './dom.ts';
import { createField, type FieldView } from './fields.ts';

/** Opens a form as a dialog, which stays until Skein accepts the answers or the person gives up. */
export function openForm(viewer: Viewer, form: Form): void {
  const views = form.fields.map(createField);
  const problem = h('p', { className: 'error', role: 'alert' });
  const submit = h('button', { className: 'primary' }, form.submit);
  const cancel = h('button', { type: 'button', onclick: () => dialog.close() }, 'Cancel');
  const body = h(
    'form',
    {},
    h('h2', {}, form.title),
    h('p', {}, form.intro ?? ''),
    ...views.map(({ element }) => element),
    problem,
    h('div', { className: 'buttons' }, submit, cancel),
  );
  const dialog: HTMLDialogElement = h('dialog', { ariaLabel: form.title, onclose: () => dialog.remove() }, body);

  function show({ errors, form: next }: Outcome) {
    if (!errors) {
      dialog.close();
      return next && openForm(viewer, next);
    }
    const unplaced = new Map(Object.entries(errors));
    for (const { field, setError } of views) {
      setError(unplaced.get(field.key));
      unplaced.delete(field.key);
    }
    problem.textContent = [...unplaced.values()].join('\n');
    views.find(({ field }) => Object.hasOwn(errors, field.key))?.control.focus();
  }

  body.onsubmit = async (event) => {
    event.preventDefault();
    // A second press would run a recipe twice.
    if (submit.disabled) return;
    submit.disabled = true;
    try {
      show(await send(viewer, form, views));
    } catch (error) {
      problem.textContent = (error as Error).message;
    }
    submit.disabled = false;
  };
  body.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key === 'Enter' && (ctrlKey || metaKey)) body.requestSubmit();
  };

  document.body.append(dialog);
  dialog.showModal();
}

async function send(viewer: Viewer, form: Form, views: FieldView[]): Promise<Outcome> {
  const blank = views.filter(({ field, read }) => field.required && read() === undefined);
  if (blank.length > 0)
    return { errors: Object.fromEntries(blank.map(({ field }) => [field.key, 'This is required.'])) };
  const values: Record<string, string | FileLink> = {};
  for (const { field, read } of views) {
    const value = read();
    if (value !== undefined) values[field.key] = typeof value === 'string' ? value : await upload(value);
  }
  return act(viewer, { type: 'submit', form: form.id, values });
}
