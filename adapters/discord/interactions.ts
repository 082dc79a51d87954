import {
  type APIInteraction,
  ApplicationCommandType,
  type APIApplicationCommandAutocompleteInteraction as Autocomplete,
  InteractionResponseType,
  InteractionType,
  type APIChatInputApplicationCommandInteractionData as Invocation,
  RESTJSONErrorCodes,
  Routes,
} from 'discord.js';
import {
  createRecent,
  type InboundHandler,
  messageOf,
  opensForm,
  type Principal,
  type Where,
} from '../../src/chat/port.ts';
import type { Api } from './api.ts';
import { type Body, drawNote } from './cards.ts';
import { whereOf } from './channels.ts';
import { readCommand, refuseRounded, type Shortcuts, suggest, suggestChoices } from './commands.ts';
import { readId } from './custom-ids.ts';
import { hasCode } from './errors.ts';
import { createForms, type Step } from './forms.ts';
import { principalOf } from './ids.ts';
import { MENU_SIZE } from './modals.ts';
import { sendDirect } from './posting.ts';
import { createResponder, type Responder } from './responder.ts';

export interface Interactions {
  take(interaction: APIInteraction): void;
  postPrivately(where: Where, userId: string, body: Body): Promise<void>;
  /** Resolves when those under way have been answered. */
  close(): Promise<void>;
}

interface Actor {
  id: string;
  user: Principal;
  where: Where;
}

/** Discord allows three seconds for the first response, the way there and back included. */
const PATIENCE_MS = 2000;
/** Leaves time to say that a list is still loading. */
const LIST_PATIENCE_MS = 1500;
/** A minute short of a token's life. */
const TOKEN_LIFETIME_MS = 14 * 60_000;
const REMEMBERED = 5000;

const NOT_STORED = 'Skein could not take that, and nothing was stored. Please try again.';
const UNKNOWN = 'Skein no longer knows this button or command.';

const seatOf = (userId: string, { channel, thread }: Where) => `${userId}:${thread ?? channel}`;

export function createInteractions(api: Api, inbound: InboundHandler, shortcuts: Shortcuts): Interactions {
  const forms = createForms(inbound);
  const seen = createRecent<true>(TOKEN_LIFETIME_MS, REMEMBERED);
  const responders = createRecent<Responder>(TOKEN_LIFETIME_MS, REMEMBERED);
  const underWay = new Set<Promise<void>>();

  const warn = (error: unknown): undefined =>
    void inbound.log.warn({ error: messageOf(error) }, 'A Discord interaction could not be answered');

  /** Every replica hears an interaction. When another has answered it first, this one has nothing to add. */
  const answeredElsewhere = (error: unknown) =>
    hasCode(error, RESTJSONErrorCodes.InteractionHasAlreadyBeenAcknowledged) || warn(error);

  async function tell(responder: Responder | undefined, userId: string, body: Body): Promise<void> {
    const said = await responder?.say(body).then(() => true, answeredElsewhere);
    if (!said) await sendDirect(api, userId, body);
  }

  async function ask(interaction: APIInteraction, actor: Actor, responder: Responder): Promise<Step | undefined> {
    const { type, data } = interaction;
    if (type === InteractionType.ApplicationCommand && data.type === ApplicationCommandType.ChatInput) {
      const reply = refuseRounded(data) ?? (await inbound.command({ ...actor, ...readCommand(data, shortcuts) }));
      return forms.present(reply, actor);
    }
    const id = data && 'custom_id' in data ? readId(data.custom_id) : undefined;
    if (id?.kind === 'open') return forms.reopen(id);
    if (id?.kind === 'click') {
      // A click replayed after an outage is too old to acknowledge, but it still counts.
      if (!opensForm(id.button)) await responder.defer().catch(warn);
      return forms.present(await inbound.click({ ...actor, button: id.button }), actor);
    }
    if (!id || type !== InteractionType.ModalSubmit) return { body: drawNote(UNKNOWN) };
    return forms.accept(id, data, actor, (values, where) => inbound.submit({ ...actor, where, form: id.form, values }));
  }

  async function answer(interaction: APIInteraction, actor: Actor, userId: string): Promise<void> {
    const responder = createResponder(api, interaction);
    responders.set(seatOf(userId, actor.where), responder);
    const deadline = setTimeout(() => responder.defer().catch(warn), PATIENCE_MS);
    const step = await ask(interaction, actor, responder).catch((error): Step => {
      inbound.log.error({ error: messageOf(error) }, 'A Discord interaction could not be stored');
      return { body: drawNote(NOT_STORED) };
    });
    clearTimeout(deadline);
    if (!step) return responder.finish(drawNote('Got it.'));
    if (step.isSecret) return responder.say(step.body);
    const shown = step.modal && (await responder.showModal(step.modal).catch(answeredElsewhere));
    if (!shown) await tell(responder, userId, step.body);
  }

  async function suggestions(data: Autocomplete['data'], { user, where }: Actor) {
    const focused = data.options.find((option) => 'focused' in option && option.focused);
    const search = focused && 'value' in focused ? String(focused.value) : '';
    const field = shortcuts.get(data.name)?.fields.get(focused?.name ?? '');
    if (!field) return suggest(await inbound.completions(user, where), search);
    const { name: command, values = {} } = readCommand(data as Invocation, shortcuts);
    const query = { user, where, of: { command }, key: field.key, values, search, limit: MENU_SIZE };
    return suggestChoices(await inbound.choices({ ...query, waitMs: LIST_PATIENCE_MS, shortens: true }), search);
  }

  /** Suggestions cannot be deferred, so late ones are replaced by none. */
  async function complete({ id, token, data }: Autocomplete, actor: Actor): Promise<void> {
    const late = new Promise<undefined>((resolve) => setTimeout(resolve, PATIENCE_MS, undefined).unref());
    const choices = (await Promise.race([suggestions(data, actor).catch(warn), late])) ?? [];
    const body = { type: InteractionResponseType.ApplicationCommandAutocompleteResult, data: { choices } };
    await api.post(Routes.interactionCallback(id, token), { body, auth: false });
  }

  return {
    take(interaction) {
      const { id, type, channel } = interaction;
      const userId = (interaction.member?.user ?? interaction.user)?.id;
      if (!userId || !channel || seen.get(id)) return;
      seen.set(id, true);
      const where = whereOf(channel.id, channel.type, 'parent_id' in channel ? channel.parent_id : undefined);
      const actor = { id, user: principalOf(userId), where };
      const completing = type === InteractionType.ApplicationCommandAutocomplete;
      const work: Promise<void> = (completing ? complete(interaction, actor) : answer(interaction, actor, userId))
        .catch(warn)
        .finally(() => underWay.delete(work));
      underWay.add(work);
    },
    postPrivately(where, userId, body) {
      // A command typed in a channel is answered in a new thread, where the person has not acted yet.
      const responder =
        responders.get(seatOf(userId, where)) ?? responders.get(seatOf(userId, { channel: where.channel }));
      return tell(responder, userId, body);
    },
    close: async () => void (await Promise.all(underWay)),
  };
}
