import type { Choices } from '../../../src/chat/port.ts';
import type { ChoicesRequest } from '../actions.ts';
import { h } from './dom.ts';
import { type FieldView, option } from './fields.ts';

const TYPING_MS = 300;

export type FetchChoices = (asked: Pick<ChoicesRequest, 'key' | 'values' | 'search'>) => Promise<Choices>;

/** Fills in a form's live lists, and each again when a field that it reads changes. A long one gets a box to search it. */
export function keepListsFilled(views: FieldView[], fetchChoices: FetchChoices): void {
  function answers(): Record<string, string> {
    const texts = views.filter(({ field }) => field.kind !== 'secret').map(({ field, read }) => [field.key, read()]);
    return Object.fromEntries(texts.filter(([, value]) => typeof value === 'string'));
  }

  for (const view of views) {
    const { field, control, hint } = view;
    if (!field.live) continue;
    const search = h('input', { type: 'search', hidden: true, ariaLabel: `Search ${field.label}` });
    control.before(search);
    let latest = 0;
    let timer: ReturnType<typeof setTimeout> | undefined;

    function offer(options: Choices['options'], value: string | undefined) {
      const before = control.value;
      control.replaceChildren(
        option('', '', false),
        ...options.map((one) => option(one.value, one.label, one.value === value)),
      );
      if (control.value !== before) control.dispatchEvent(new Event('input'));
    }

    async function load(text?: string) {
      const request = ++latest;
      const choices = await fetchChoices({ key: field.key, values: answers(), search: text }).catch(
        (error: Error) => error,
      );
      if (request !== latest) return;
      if (choices instanceof Error) return hint.replaceChildren(choices.message);
      const { state, options, total, chosen } = choices;
      const more = total > options.length ? `${options.length} of ${total} choices are shown. ` : '';
      hint.textContent = more + (choices.hint ?? '');
      if (text !== undefined) return offer(options, control.value);
      search.hidden = !more;
      if (state !== 'listed') return;
      // A default must not run, unseen, in place of what was meant.
      if (control.value && !chosen) view.field = { ...field, required: true };
      offer(
        chosen && !options.some(({ value }) => value === chosen.value) ? [chosen, ...options] : options,
        chosen?.value,
      );
    }

    function loadSoon(text?: string) {
      latest++;
      clearTimeout(timer);
      timer = setTimeout(load, TYPING_MS, text);
    }

    search.oninput = () => loadSoon(search.value);
    for (const read of views.filter((one) => field.live?.reads.includes(one.field.key)))
      read.control.addEventListener('input', () => {
        offer([], undefined);
        [hint.textContent, search.value] = ['Loading…', ''];
        loadSoon();
      });
    if (field.value) control.append(option(field.value, field.value, true));
    hint.textContent = 'Loading…';
    queueMicrotask(load);
  }
}
