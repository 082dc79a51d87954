import type { Secrets } from '../config/secrets/index.ts';
import type { Adapter, Card, Content, Field, InboundHandler, Reply } from './port.ts';

// The one exit to chat. Nothing else masks for it, but before a cut. Ids are left alone, since they must come back.

function maskCard({ maskData, mask }: Secrets, card: Card): Card {
  const buttons = card.buttons?.map((button) => ({ ...button, label: mask(button.label) }));
  return {
    ...card,
    lines: maskData(card.lines),
    ...(card.calls && { calls: card.calls.map((call) => ({ ...call, line: maskData(call.line) })) }),
    ...(buttons && { buttons }),
  };
}

async function maskContent(secrets: Secrets, content: Content): Promise<Content> {
  if ('card' in content) return { card: maskCard(secrets, content.card) };
  if ('markdown' in content) return { ...content, markdown: secrets.mask(content.markdown) };
  const { name, bytes } = content.file;
  return { file: { name: secrets.mask(name), bytes: await secrets.maskFile(bytes) } };
}

/** `adapter`, with all that it is given to show masked. */
export function maskingAdapter(adapter: Adapter, secrets: Secrets): Adapter {
  const { openDirect } = adapter;
  return {
    ...adapter,
    open: (channel, title, card, once) => adapter.open(channel, secrets.mask(title), maskCard(secrets, card), once),
    post: async (place, content, once) => adapter.post(place, await maskContent(secrets, content), once),
    edit: async (place, id, content) => adapter.edit(place, id, content && (await maskContent(secrets, content))),
    ...(openDirect && { openDirect: (user, card) => openDirect(user, maskCard(secrets, card)) }),
    postPrivately: (where, user, card) => adapter.postPrivately(where, user, maskCard(secrets, card)),
  };
}

/** `handler`, with all that it answers masked. */
export function maskingHandler(handler: InboundHandler, secrets: Secrets): InboundHandler {
  const { mask, maskData, maskKnown } = secrets;
  /** What a field holds or offers comes back, so a mask there is for the form's reader to undo or refuse. */
  const maskField = (field: Field): Field => ({
    ...maskKnown(field),
    label: mask(field.label),
    hint: maskData(field.hint),
  });
  function maskReply(reply: Reply): Reply {
    // It is the one thing that is meant to be seen. Its other words were masked before it was stored.
    if (reply && 'secret' in reply) return reply;
    if (!reply || !('form' in reply)) return maskData(reply);
    const { id, fields, ...words } = reply.form;
    return { form: { id, ...maskData(words), fields: fields.map(maskField) } };
  }
  return {
    ...handler,
    command: (command) => handler.command(command).then(maskReply),
    click: (click) => handler.click(click).then(maskReply),
    submit: (submission) => handler.submit(submission).then(maskReply),
    choices: async (query) => {
      // The options were masked before they were searched.
      const { notice, hint, ...rest } = await handler.choices(query);
      return { ...rest, ...maskData({ notice, hint }) };
    },
    shortcuts: () => handler.shortcuts().then(maskKnown),
    completions: (user, where) => handler.completions(user, where).then(maskKnown),
  };
}
