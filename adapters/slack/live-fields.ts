// Fills in a modal's live lists once it is open, and again when a field that they read changes. The modal holds all that this
// needs, so any replica can do it.

import { randomUUID } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import type { types, ViewOutput } from '@slack/bolt';
import type { WebClient } from '@slack/web-api';
import {
  type Answers,
  type Choices,
  createQueue,
  createRecent,
  type InboundHandler,
  type Principal,
} from '../../src/chat/port.ts';
import { plain } from './cards.ts';
import { tolerate } from './errors.ts';
import {
  LOADING,
  MAX,
  type Metadata,
  metadataOf,
  option,
  readForm,
  reporting,
  searchBox,
  valuesAt,
  writeMetadata,
} from './forms.ts';

/** Slack allows three seconds for suggestions. */
const PATIENCE_MS = 2000;
/** Each letter that is typed is reported, and must not be a call to a tool. */
const TYPING_MS = 600;
const MODAL_LIFETIME_MS = 3_600_000;

/** What `views.update` takes of a modal. */
type Drawing = Pick<types.ModalView, 'callback_id' | 'private_metadata' | 'title' | 'submit' | 'blocks'>;

export interface LiveFields {
  /** For a modal that has just been opened with these values. */
  fill(opened: { id?: string; hash?: string }, drawing: Drawing, user: Principal, values: Answers): Promise<void>;
  changed(view: ViewOutput, user: Principal, isTyping: boolean): Promise<void>;
  suggest(view: ViewOutput, user: Principal, key: string, search: string): Promise<types.PlainTextOption[]>;
}

const optionOf = ({ value, label }: Choices['options'][number]) => option(value, label);

/** Slack keeps what an input holds for as long as its ids stay the same, so a new id is what clears it. */
function withControl(block: types.InputBlock, control: types.InputBlockElement, clears: boolean): types.InputBlock {
  const action_id = clears || control.type !== block.element.type ? randomUUID() : block.element.action_id;
  return { ...block, element: { ...(block.dispatch_action ? reporting(control) : control), action_id } };
}

function withChoices(block: types.InputBlock, choices: Choices, given: Answers[string] | undefined): types.InputBlock {
  const { state, hint, options, total, chosen } = choices;
  const initial_option = chosen && optionOf(chosen);
  const isWrong = state === 'listed' && Boolean(given) && !chosen;
  const text = typeof given === 'string' ? given : undefined;
  const control: types.InputBlockElement =
    state === 'failed'
      ? { type: 'plain_text_input', initial_value: text }
      : total > 0 && total === options.length
        ? { type: 'static_select', options: options.map(optionOf), initial_option }
        : searchBox(
            total > 0 ? `Search ${total} choices` : 'No choices',
            state === 'waiting' ? (block.element as types.ExternalSelect).initial_option : initial_option,
          );
  return {
    ...withControl(block, control, isWrong || (chosen !== undefined && chosen.value !== given)),
    hint: hint ? plain(hint, MAX.label) : undefined,
    // A default must not run, unseen, in place of what was meant.
    optional: block.optional && !isWrong,
  };
}

function redrawn(
  drawing: Drawing,
  metadata: Metadata,
  keys: string[],
  change: (block: types.InputBlock) => types.InputBlock,
): Drawing {
  const blocks = drawing.blocks.map((block) =>
    keys.includes(block.block_id ?? '') ? change(block as types.InputBlock) : block,
  );
  return { ...drawing, blocks, private_metadata: writeMetadata(metadata) };
}

export function createLiveFields(client: WebClient, inbound: InboundHandler): LiveFields {
  const updates = createQueue();
  const latest = createRecent<object>(MODAL_LIFETIME_MS);

  /** Gives the new hash, or nothing if the modal is closed or has been drawn since `hash`. */
  async function update(view_id: string, drawing: Drawing, hash?: string): Promise<string | undefined> {
    const updated = await client.views
      .update({ view_id, hash, view: { type: 'modal', ...drawing } })
      .catch(tolerate('not_found', 'hash_conflict'));
    return updated?.view?.hash;
  }

  const fill: LiveFields['fill'] = async ({ id, hash }, first, user, values) => {
    const { where, loading = [] } = metadataOf(first) ?? {};
    if (!id || !where) return;
    let drawing = first;
    async function load(key: string) {
      const of = { form: first.callback_id ?? '' };
      const choices = await inbound.choices({
        user,
        where: where as Metadata['where'],
        of,
        key,
        values,
        limit: MAX.group,
        shortens: true,
      });
      await updates.run(id as string, async () => {
        // Whoever drew it since is loading its lists anew.
        if (!hash) return;
        const metadata = metadataOf(drawing) as Metadata;
        const left = metadata.loading?.filter((one) => one !== key);
        const given = Object.hasOwn(values, key) ? values[key] : undefined;
        drawing = redrawn(drawing, { ...metadata, loading: left }, [key], (block) =>
          withChoices(block, choices, given),
        );
        hash = await update(id as string, drawing, hash);
      });
    }
    await Promise.all(loading.map(load));
  };

  return {
    fill,
    async changed(view, user, isTyping) {
      const [metadata, filled] = [metadataOf(view), readForm(view)];
      if (!metadata?.live || !filled) return;
      const request = {};
      latest.set(view.id, request);
      if (isTyping) await pause(TYPING_MS);
      if (latest.get(view.id) !== request) return;

      const values = { ...filled.values };
      const stale: string[] = [];
      // A list reads only fields above it, so one pass finds those that depend on a cleared one too.
      for (const { block_id: key = '' } of view.blocks) {
        const reads = Object.hasOwn(metadata.live, key) ? (metadata.live[key] ?? []) : [];
        if (!reads.some((one) => stale.includes(one) || values[one] !== metadata.read?.[one])) continue;
        stale.push(key);
        delete values[key];
      }
      const loading = [...new Set([...(metadata.loading ?? []), ...stale])];
      const read = valuesAt(Object.values(metadata.live).flat(), values);
      const { callback_id, title, submit, blocks } = view;
      const drawing = redrawn(
        { callback_id, title, submit, blocks } as Drawing,
        { ...metadata, loading, read },
        stale,
        (block) => ({
          ...withControl(block, searchBox(LOADING), true),
          hint: undefined,
        }),
      );
      // With no hash, since what the person did last counts.
      const hash = await updates.run(view.id, () => update(view.id, drawing));
      if (hash) await fill({ id: view.id, hash }, drawing, user, values);
    },
    async suggest(view, user, key, search) {
      const metadata = metadataOf(view);
      if (!metadata) return [];
      const values = metadata.read ?? readForm(view)?.values ?? {};
      const query = { user, where: metadata.where, of: { form: view.callback_id }, key, values, search };
      const { options } = await inbound.choices({ ...query, limit: MAX.group, waitMs: PATIENCE_MS, shortens: true });
      return options.map(optionOf);
    },
  };
}
