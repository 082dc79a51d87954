import type { Form } from '../../../src/chat/port.ts';
import type { Action } from '../actions.ts';
import type { FileLink, Outcome } from '../wire.ts';
import { choices, upload, type Viewer } from './api.ts';
import { h } from './dom.ts';
import { createField, type FieldView } from './fields.ts';
import { type FetchChoices, keepListsFilled } from './live-fields.ts';

export interface Forms {
  /** Does nothing if the thread has a form open, as after a double click. `loose` is that of the command that opened it. */
  open(viewer: Viewer, form: Form, loose?: boolean): void;
  /** Puts away the forms of other threads, as they are, and brings back this one's. */
  switchTo(thread: string): void;
}

type Submit = (viewer: Viewer, action: Action) => Promise<Outcome>;

/** Each form is a dialog, which stays with its thread until Skein accepts the answers or the person gives up. */
export function createForms(submit: Submit): Forms {
  const dialogs = new Map<string, HTMLDialogElement>();
  let current = '';

  function switchTo(thread: string) {
    current = thread;
    for (const [own, dialog] of dialogs) if (own !== thread) dialog.close();
    dialogs.get(thread)?.showModal();
  }

  function open(viewer: Viewer, form: Form, loose?: boolean) {
    if (dialogs.has(viewer.thread)) return;
    function close(next?: Form) {
      dialog.remove();
      dialogs.delete(viewer.thread);
      if (next) open(viewer, next, loose);
    }
    const dialog = createDialog(
      form,
      (values) => submit(viewer, { type: 'submit', form: form.id, values, loose }),
      (asked) => choices(viewer, { ...asked, form: form.id, loose }),
      close,
    );
    dialogs.set(viewer.thread, dialog);
    document.body.append(dialog);
    if (viewer.thread === current) dialog.showModal();
  }

  return { open, switchTo };
}

type Send = (values: Record<string, string | FileLink>) => Promise<Outcome>;

function createDialog(
  form: Form,
  sendValues: Send,
  fetchChoices: FetchChoices,
  onEnd: (next?: Form) => void,
): HTMLDialogElement {
  const views = form.fields.map(createField);
  keepListsFilled(views, fetchChoices);
  const problem = h('p', { className: 'error', role: 'alert' });
  const submit = h('button', { className: 'primary' }, form.submit);
  const cancel = h('button', { type: 'button', onclick: () => end() }, 'Cancel');
  const body = h(
    'form',
    {},
    h('h2', {}, form.title),
    h('p', { className: 'intro' }, form.intro ?? ''),
    ...views.map(({ element }) => element),
    problem,
    h('div', { className: 'buttons' }, submit, cancel),
  );
  const dialog: HTMLDialogElement = h('dialog', { ariaLabel: form.title, oncancel: () => end() }, body);

  function end(next?: Form) {
    // Closing gives the focus back.
    dialog.close();
    onEnd(next);
  }

  function show({ errors, form: next }: Outcome) {
    if (!errors) return end(next);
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
      show(await send(views, sendValues));
    } catch (error) {
      problem.textContent = (error as Error).message;
    }
    submit.disabled = false;
  };
  body.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key === 'Enter' && (ctrlKey || metaKey)) body.requestSubmit();
  };

  return dialog;
}

async function send(views: FieldView[], sendValues: Send): Promise<Outcome> {
  const blank = views.filter(({ field, read }) => field.required && read() === undefined);
  if (blank.length > 0)
    return { errors: Object.fromEntries(blank.map(({ field }) => [field.key, 'This is required.'])) };
  const values: Record<string, string | FileLink> = {};
  for (const { field, read } of views) {
    const value = read();
    if (value !== undefined) values[field.key] = typeof value === 'string' ? value : await upload(value);
  }
  return sendValues(values);
}

/** Nothing of it is left on the page once it is closed. */
export function showSecret(text: string): void {
  const title = 'Only for you';
  const close = h('div', { className: 'buttons' }, h('button', {}, 'Close'));
  const body = h('form', { method: 'dialog' }, h('h2', {}, title), h('pre', {}, text), close);
  const dialog: HTMLDialogElement = h('dialog', { ariaLabel: title, onclose: () => dialog.remove() }, body);
  document.body.append(dialog);
  dialog.showModal();
}
