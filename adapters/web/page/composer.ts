import type { Completion } from '../wire.ts';
import type { Viewer } from './api.ts';
import { createCompleter } from './completion.ts';
import { complain, find, h } from './dom.ts';

interface Draft {
  text: string;
  files: File[];
}

interface Options {
  viewer(): Viewer;
  send(from: Viewer, draft: Draft): Promise<unknown>;
  completions(): Promise<Completion[]>;
}

export interface Composer {
  focus(): void;
  /** Shows the draft of the thread that is now open. */
  refresh(): void;
  setEnded(ended: boolean): void;
}

const storedAs = (thread: string) => `draft ${thread}`;

/** The box in which one writes. Each thread keeps its own draft, whose text outlasts a reload. */
export function createComposer({ viewer, send, completions }: Options): Composer {
  const form = find('form', 'composer');
  const input = find('textarea', 'text');
  const picker = find('input', 'files');
  const completer = createCompleter(input, completions);
  const drafts = new Map<string, Draft>();
  let sending: Promise<unknown> = Promise.resolve();
  let shown: Draft | undefined;

  function draftOf(thread: string): Draft {
    if (shown) shown.text = input.value;
    if (!drafts.has(thread)) drafts.set(thread, { text: sessionStorage.getItem(storedAs(thread)) ?? '', files: [] });
    return drafts.get(thread) as Draft;
  }

  function change(thread: string, changed: (draft: Draft) => Partial<Draft>) {
    const draft = draftOf(thread);
    Object.assign(draft, changed(draft));
    shown = undefined;
    shown = draftOf(viewer().thread);
    input.value = shown.text;
    find('div', 'attached').replaceChildren(...shown.files.map(removeButton));
  }

  function removeButton(file: File) {
    const onclick = () => change(viewer().thread, ({ files }) => ({ files: files.filter((one) => one !== file) }));
    return h('button', { type: 'button', ariaLabel: `Remove ${file.name}`, onclick }, `${file.name} ×`);
  }

  /** A file that is chosen again takes the place of the one before. A paste has no name of its own, so it never does. */
  function attach(added: File[], replaces = true) {
    const stays = (file: File) => !replaces || !added.some(({ name }) => name === file.name);
    change(viewer().thread, ({ files }) => ({ files: [...files.filter(stays), ...added] }));
  }

  addEventListener('pagehide', () => {
    if (shown) shown.text = input.value;
    for (const [thread, { text }] of drafts) {
      if (text) sessionStorage.setItem(storedAs(thread), text);
      else sessionStorage.removeItem(storedAs(thread));
    }
  });

  picker.onchange = () => {
    attach([...(picker.files ?? [])]);
    picker.value = '';
  };
  input.onpaste = (event) => {
    const { files = [], types = [] } = event.clipboardData ?? {};
    // Cells that are copied from a spreadsheet come as text and as a picture of it.
    if (files.length === 0 || (types.includes('text/plain') && types.includes('text/html'))) return;
    event.preventDefault();
    attach([...files], false);
  };
  document.ondragover = (event) => void (event.dataTransfer?.types.includes('Files') && event.preventDefault());
  document.ondrop = (event) => {
    const files = [...(event.dataTransfer?.files ?? [])];
    if (files.length === 0 || (event.target instanceof HTMLInputElement && event.target.type === 'file')) return;
    event.preventDefault();
    attach(files);
  };

  input.onkeydown = (event) => {
    if (event.isComposing) return;
    if (completer.takes(event)) return event.preventDefault();
    if (event.key !== 'Enter' || event.shiftKey) return;
    event.preventDefault();
    form.requestSubmit();
  };

  form.onsubmit = (event) => {
    event.preventDefault();
    const from = viewer();
    const draft = { text: input.value.trim(), files: draftOf(from.thread).files };
    if (!draft.text && draft.files.length === 0) return;
    change(from.thread, () => ({ text: '', files: [] }));
    completer.close();
    complain('');
    // One at a time, so that a short message does not pass a long upload.
    sending = sending
      .then(() => send(from, draft))
      .catch((error) => {
        change(from.thread, ({ text, files }) => ({
          text: [draft.text, text].filter(Boolean).join('\n'),
          files: [...draft.files, ...files],
        }));
        complain(error);
      });
  };

  return {
    focus: () => input.focus(),
    refresh: () => change(viewer().thread, () => ({})),
    setEnded(ended) {
      find('p', 'ended').hidden = !ended;
      form.hidden = ended;
    },
  };
}
