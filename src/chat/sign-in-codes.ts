import { type Confirmation, codeIn } from '../extensions/index.ts';
import { keyValue } from '../store/key-value.ts';
import { decodeTarget } from './buttons.ts';
import type { ChatContext } from './context.ts';
import { LOOK_BACK_MS } from './interpret/late.ts';
import type { Card, Form, InboundHandler } from './port.ts';
import { createRecent } from './recent.ts';

const REDELIVERY_MS = 600_000;

const WORDS: Record<Confirmation, string> = {
  connected: 'You are signed in.',
  notResumed: 'You are signed in. Send your request again.',
  overtaken: 'Another account was connected first, so this sign-in does not count.',
  none: 'No code is waiting for you. Open your own sign-in link first, or press “Send a new link”.',
  wrong: 'That is not the code, or it has been used. Copy it from the last page of your sign-in.',
  spent: 'That was one wrong code too many. Press “Send a new link”, and sign in again.',
};

const FORM: Omit<Form, 'id'> = {
  title: 'Enter your code',
  intro: 'Enter it only if you signed in yourself. With someone else’s code, your requests would use their account.',
  fields: [
    { key: 'code', label: 'Code', hint: 'The last page of your sign-in shows it.', kind: 'text', required: true },
  ],
  submit: 'Connect',
};

const cardOf = (result: Confirmation): Card => ({ lines: [[WORDS[result]]] });
const isCodeButton = (id: string) => decodeTarget(id)?.verb === 'code';

/** `handler`, but for the codes that end a sign-in. They are dealt with here, so that no inbox row or event holds one. */
export function withSignInCodes(handler: InboundHandler, chat: ChatContext): InboundHandler {
  const { confirmSignIn, adapter, database, log } = chat;
  // Slack delivers a mention twice, which must be one guess.
  const typed = createRecent<Promise<Confirmation>>(REDELIVERY_MS);
  // With no inbox row, only this says after a restart that a message has been dealt with.
  const taken = keyValue(database, 'typed codes');
  return {
    ...handler,
    click: async (click) =>
      isCodeButton(click.button) ? { form: { id: click.button, ...FORM } } : handler.click(click),

    async submit(submission) {
      if (!isCodeButton(submission.form)) return handler.submit(submission);
      const result = await confirmSignIn(submission.user, `${submission.values.code ?? ''}`);
      return result === 'wrong' ? { errors: { code: WORDS.wrong } } : { card: cardOf(result) };
    },

    // Some people will type the code after the slash command, or as a message.
    async command(command) {
      const result = codeIn(command.text) ? await confirmSignIn(command.user, command.text, true) : 'none';
      return result === 'none' ? handler.command(command) : { card: cardOf(result) };
    },

    async message(message) {
      const { id, user, text, place } = message;
      if (!codeIn(text)) return handler.message(message);
      const key = `${adapter.platform} ${place.channel} ${id}`;
      if (await taken.get(key)) return;
      const earlier = typed.get(key);
      const entering = earlier ?? confirmSignIn(user, text, true);
      typed.set(key, entering);
      const result = await entering.catch((error) => {
        typed.delete(key);
        throw error;
      });
      if (result === 'none') return handler.message(message);
      await taken.set(key, true, LOOK_BACK_MS);
      if (earlier) return;
      const where = message.reply ? place : { channel: place.channel };
      await adapter
        .postPrivately(where, user, cardOf(result))
        .catch((error) => log.warn({ user, err: error }, 'could not answer a sign-in code'));
    },
  };
}
