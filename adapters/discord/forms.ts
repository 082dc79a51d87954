// Takes a person through a form. Discord shows five fields at a time, cannot answer one modal with another, and
// cannot mark a field as wrong, so every step after the first is offered by a button that only they see.

import { createHash } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import type { APIModalSubmission, APIModalInteractionResponseCallbackData as Modal } from 'discord.js';
import {
  type Answers,
  createRecent,
  type Field,
  type Form,
  type InboundHandler,
  type Line,
  type Principal,
  type Reply,
  type Where,
} from '../../src/chat/port.ts';
import { type Body, drawButtons, drawCard, drawNote, drawSecret } from './cards.ts';
import { type CustomId, writeId } from './custom-ids.ts';
import { type Draft, drawPage, MENU_SIZE, pagesOf, readPage } from './modals.ts';
import { label } from './text.ts';

/** What to show next: `modal` if Discord still allows one, otherwise `body`. */
export interface Step {
  body: Body;
  modal?: Modal;
  /** `body` must not go by direct message, which Discord keeps. */
  isSecret?: boolean;
}

type Submit = (values: Answers, where: Where) => Promise<Reply>;

export interface Forms {
  present(reply: Reply, source: FormOrigin): Promise<Step | undefined>;
  reopen(id: CustomId & { kind: 'open' }): Promise<Step>;
  /** Keeps a page, and calls `submit` with every answer once it was the last. */
  accept(
    id: CustomId & { kind: 'whole' | 'part' },
    page: APIModalSubmission,
    source: FormOrigin,
    submit: Submit,
  ): Promise<Step | undefined>;
}

/** The interaction that a form answers. */
interface FormOrigin {
  id: string;
  user: Principal;
  where: Where;
}

const DRAFTS = 1000;
const DRAFT_LIFETIME_MS = 60 * 60_000;
const LOST_AFTER_MS = 1200;
const LOST = 'This form is no longer open: it was sent, it expired, or Skein restarted. Please start it again.';

/** A replica that started after the form did lets one that has it answer first. */
const lost = (): Promise<Step> => pause(LOST_AFTER_MS, { body: drawNote(LOST) });

function offer(draft: Draft, page: number, lines: Line[], action: string): Body {
  const id = writeId({ kind: 'open', draft: draft.id, page });
  return { ...drawCard({ lines }), components: drawButtons([{ id, label: action, style: 'primary' }]) };
}

function drawStep(draft: Draft, page: number): Step {
  const { title, intro } = draft.form;
  const lines: Line[] = [[{ strong: title }], ...(intro ? [[label(intro, 1500)]] : [])];
  return { modal: drawPage(draft, page), body: offer(draft, page, lines, 'Open form') };
}

function listErrors(errors: Record<string, string>, form?: Form): Line[] {
  const nameOf = (key: string) => form?.fields.find((field) => field.key === key)?.label ?? key;
  return Object.entries(errors)
    .slice(0, 10)
    .map(([key, error]) =>
      error.startsWith(nameOf(key))
        ? [label(error, 250)]
        : [{ strong: label(nameOf(key), 45) }, `: ${label(error, 200)}`],
    );
}

function correct(draft: Draft, errors: Record<string, string>): Body {
  draft.errors = errors;
  // The list that was offered may be out of date.
  for (const key of Object.keys(errors)) draft.lists.delete(key);
  const page = pagesOf(draft.form).findIndex((fields) => fields.some(({ key }) => Object.hasOwn(errors, key)));
  return offer(draft, Math.max(page, 0), listErrors(errors, draft.form), 'Correct');
}

export function createForms(inbound: InboundHandler): Forms {
  const drafts = createRecent<Draft>(DRAFT_LIFETIME_MS, DRAFTS);

  /** Fetches the lists of a page, but for those that it has already. A modal cannot wait, so this comes before its button. */
  async function load(draft: Draft, page: number): Promise<void> {
    const { form, user, where, lists, answers: values } = draft;
    async function fetch({ key, live }: Field) {
      const read = JSON.stringify(live?.reads.map((one) => values[one]));
      const earlier = lists.get(key);
      if (!live || earlier?.read === read) return;
      if (earlier) delete values[key];
      const choices = await inbound.choices({
        user,
        where,
        of: { form: form.id },
        key,
        values,
        limit: MENU_SIZE,
        shortens: true,
      });
      if (choices.chosen) values[key] = choices.chosen.value;
      lists.set(key, { read, choices });
    }
    await Promise.all((pagesOf(form)[page] ?? []).map(fetch));
  }

  async function show(draft: Draft, page: number): Promise<Step> {
    await load(draft, page);
    return drawStep(draft, page);
  }

  /** Named after the interaction, so that every replica, which sees the same ones, keeps the same draft. */
  function begin(form: Form, { id, user, where }: FormOrigin): Draft {
    const answers = Object.fromEntries(form.fields.flatMap(({ key, value }) => (value ? [[key, value]] : [])));
    const draft = {
      id: createHash('sha256').update(id).digest('base64url').slice(0, 8),
      form,
      user,
      where,
      answers,
      errors: {},
      lists: new Map(),
    };
    drafts.set(draft.id, draft);
    return draft;
  }

  async function present(reply: Reply, source: FormOrigin): Promise<Step | undefined> {
    if (!reply) return;
    if ('form' in reply) return show(begin(reply.form, source), 0);
    if ('secret' in reply) return { body: drawSecret(reply.secret), isSecret: true };
    if ('card' in reply) return { body: drawCard(reply.card) };
    return { body: drawCard({ lines: [...listErrors(reply.errors), ['Nothing was stored. Please start again.']] }) };
  }

  return {
    present,
    async reopen(id) {
      const draft = drafts.get(id.draft);
      return draft ? show(draft, id.page) : lost();
    },
    async accept(id, page, source, submit) {
      const draft = drafts.get(id.draft);
      if (!draft && id.kind === 'part') return lost();
      const answers = readPage(page, draft?.answers);
      if (draft) {
        draft.answers = answers;
        drafts.set(draft.id, draft);
        const [done, total] = [id.page + 1, pagesOf(draft.form).length];
        if (done < total) {
          await load(draft, done);
          return { body: offer(draft, done, [[`Page ${done} of ${total} is filled in.`]], 'Continue') };
        }
      }
      // The button that led here may have been sent by direct message.
      const origin = draft?.where ?? source.where;
      const reply = await submit(answers, origin);
      if (draft && reply && 'errors' in reply) return { body: correct(draft, reply.errors) };
      drafts.delete(id.draft);
      // The host's next form cannot be a modal here, so only its button is kept.
      const next = await present(reply, { ...source, where: origin });
      return next && { body: next.body };
    },
  };
}
