// Whatever a platform refuses, its text still arrives: in a plainer form, or at last in private.
import { paginate, say, toText } from '../cards/text.ts';
import type { ChatContext } from '../context.ts';
import type { Principal } from '../port.ts';
import type { Item, Outbox, TextForm, View } from './outbox.ts';
import { codeBlock, split } from './split.ts';

interface RefusedText {
  text: string;
  /** Of the file that it was, or would be. */
  name: string;
  /** The forms that are left to try, in order. */
  forms: TextForm[];
}

/** Draws something in place of an item that was refused. */
export function standInFor(chat: ChatContext, outbox: Outbox, item: Item, why: string): void {
  const { view, laterForms, reader: to } = item;
  // Of a card's copy, only the file has a stand-in, without which nobody could vote there.
  if (!view || (item.elsewhere && !item.needed)) return;
  if ('direct' in view) {
    const card = say({ mention: view.to }, `, this is for you, in place of a direct message. ${why}`);
    outbox.standIn(item, [{ view: { card: { lines: [...card.lines, ...view.direct.lines] } }, laterForms: [] }]);
    return;
  }
  const refused = textOf(item);
  const [form, ...later] = laterForms ?? refused?.forms ?? [];
  const isLost = form === 'private' || (!refused && 'card' in view);
  // Open, so that it is said once in a run, however many messages are refused.
  const mustTell = isLost && to && !outbox.get(`refused ${to}`);
  const whisper = mustTell
    ? [{ key: `refused ${to}`, open: true, view: { whisper: say(`I could not post in that thread. ${why}`), to } }]
    : [];

  const views = refused && form ? inForm(chat, refused, form, to) : [];
  // The thread may still take a short card, and would otherwise show only that the run finished.
  const failure =
    'upload' in view && !laterForms ? `upload ${view.upload.name}` : form === 'private' && 'show a message here';
  const notice =
    failure && !item.elsewhere ? [{ view: { card: say(`I could not ${failure}. ${why}`) }, laterForms: [] }] : [];
  outbox.standIn(item, [
    ...notice,
    ...whisper,
    ...views.map((one) => ({
      view: one,
      laterForms: later,
      needed: form === 'private' ? undefined : item.needed,
      elsewhere: item.elsewhere,
    })),
  ]);
}

/** A stream, a status and a card that waits for a press are nothing as text. */
function textOf({ view, open, pace, message }: Item): RefusedText | undefined {
  if (view && 'markdown' in view && !view.streamingTo)
    return { text: view.markdown, name: 'answer.md', forms: ['plain', 'file', 'cards', 'private'] };
  if (view && 'upload' in view && 'text' in view.upload)
    return { ...view.upload, forms: ['markdown', 'plain', 'cards', 'private'] };
  if (view && 'card' in view && !pace && !message && !(open && view.card.blocking))
    return { text: toText(view.card.lines), name: 'message.txt', forms: ['file', 'private'] };
  return undefined;
}

function inForm({ adapter }: ChatContext, { text, name }: RefusedText, form: TextForm, to?: Principal): View[] {
  const { limits, format } = adapter;
  const pages = () => paginate([{ block: text }], limits.card);
  switch (form) {
    case 'markdown': {
      const options = { limit: limits.text, blocks: limits.blocks, format };
      try {
        const pieces = split(name.endsWith('.md') ? text : codeBlock(text), options);
        return pieces.map(({ markdown }) => ({ markdown: format(markdown) }));
      } catch {
        return pages().map((card) => ({ card }));
      }
    }
    case 'plain':
      return [{ markdown: text, plain: true }];
    case 'file':
      return [{ upload: { name, text } }];
    case 'cards':
      return pages().map((card) => ({ card }));
    case 'private':
      return to ? pages().map((card) => ({ whisper: card, to })) : [];
  }
}
