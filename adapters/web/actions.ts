import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import {
  type Adapter,
  type InboundHandler,
  InputError,
  keywordOf,
  type Place,
  type Reply,
} from '../../src/chat/port.ts';
import type { Files } from './files.ts';
import { fromText } from './markup.ts';
import type { MessageStore } from './message-store.ts';
import type { Outcome, Person } from './wire.ts';

const upload = z.object({ id: z.string() });

const actionSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('say'), text: z.string(), files: z.array(upload) }),
  z.object({ type: z.literal('click'), button: z.string() }),
  z.object({
    type: z.literal('submit'),
    form: z.string(),
    values: z.record(z.string(), z.string().or(upload)),
    loose: z.boolean().optional(),
  }),
]);

/** Something that a person does on the page. */
export type Action = z.infer<typeof actionSchema>;

const choicesRequest = z.object({
  form: z.string(),
  key: z.string(),
  values: z.record(z.string(), z.string()),
  search: z.string().optional(),
  loose: z.boolean().optional(),
});

export type ChoicesRequest = z.infer<typeof choicesRequest>;

export interface ActionContext {
  inbound: InboundHandler;
  store: MessageStore;
  files: Files;
  postPrivately: Adapter['postPrivately'];
  linkTo(place: Place & { message?: string }): string | undefined;
}

const COMMAND = /^\/([\w-]+)(?:\s+(.*))?$/s;

export const readAction = (json: string): Action => read(actionSchema, json);

export const readChoicesRequest = (json: string): ChoicesRequest => read(choicesRequest, json);

function read<T>(schema: z.ZodType<T>, json: string): T {
  try {
    return schema.parse(JSON.parse(json));
  } catch {
    throw new InputError('That is not an action that the playground knows.');
  }
}

/** Hands an action to Skein, and resolves once it is stored or answered. */
export async function act(context: ActionContext, person: Person, place: Place, action: Action): Promise<Outcome> {
  context.store.setLatestPlace(person.id, place);
  const { reply, loose } = await deliver(context, person, place, action);
  if (!reply || !('card' in reply)) return { ...reply, loose };
  await context.postPrivately(place, person.id, reply.card);
  return {};
}

interface Delivery {
  reply: Reply;
  loose?: boolean;
}

async function deliver(context: ActionContext, person: Person, place: Place, action: Action): Promise<Delivery> {
  const { inbound, files } = context;
  const interaction = { id: randomUUID(), user: person.id, where: place };
  switch (action.type) {
    case 'say':
      return say(context, person, place, action);
    case 'click':
      return { reply: await inbound.click({ ...interaction, button: action.button }) };
    case 'submit': {
      const { form, loose } = action;
      const answers = Object.entries(action.values).map(
        ([key, value]) => [key, typeof value === 'string' ? value : files.get(value.id).attachment] as const,
      );
      const where = loose ? { channel: place.channel } : place;
      return {
        reply: await inbound.submit({ ...interaction, where, form, values: Object.fromEntries(answers) }),
        loose,
      };
    }
  }
}

async function say(
  { inbound, store, files, linkTo }: ActionContext,
  author: Person,
  place: Place,
  { text, files: uploads }: Extract<Action, { type: 'say' }>,
): Promise<Delivery> {
  const id = randomUUID();
  const attached = uploads.map((file) => files.get(file.id));
  const links = attached.map(({ link }) => link);
  const entry = { id, place, author, kind: 'text' as const, body: fromText(text), buttons: [], files: links };
  const [, typed, rest = ''] = text.match(COMMAND) ?? [];
  if (!typed) {
    const post = {
      id,
      user: author.id,
      name: author.name,
      bot: false,
      text: text.replace(/^\s*@skein\b[,:]?\s*/i, ''),
      files: attached.map(({ attachment }) => attachment),
    };
    store.put(entry, post);
    // The pretend people have nobody else to talk to, so every message counts as a mention.
    await inbound.message({
      ...post,
      place,
      addressed: true,
      reply: true,
      private: true,
      link: linkTo({ ...place, message: id }),
    });
    return { reply: undefined };
  }
  if (attached.length > 0) throw new InputError('A slash command takes no files. Write "run <recipe>" with them.');
  const name = typed.toLowerCase();
  const isOwn = name === 'skein' || (await inbound.shortcuts()).some((shortcut) => shortcut.name === name);
  const command = isOwn ? { name, text: rest } : { name: 'skein', text: text.slice(1) };
  // Skein's own words are about the thread that is open. A recipe gets a new one.
  const loose = command.name !== 'skein' || !keywordOf(command.text.trim() || 'help');
  if (!loose) store.put(entry);
  const reply = await inbound.command({
    id,
    user: author.id,
    where: loose ? { channel: place.channel } : place,
    ...command,
  });
  if (loose && reply && 'card' in reply) store.put({ ...entry, onlyFor: author.id });
  return { reply, loose };
}
