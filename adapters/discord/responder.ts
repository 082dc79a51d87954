import {
  type APIInteraction,
  type APIInteractionResponse,
  MessageFlags,
  type APIModalInteractionResponseCallbackData as Modal,
  InteractionResponseType as Response,
  Routes,
} from 'discord.js';
import { createQueue } from '../../src/chat/port.ts';
import type { Api } from './api.ts';
import type { Body } from './cards.ts';

/** The ways to answer one interaction. Each does what Discord still allows after those called before it. */
export interface Responder {
  /** Meets the three-second deadline, unless something already has. */
  defer(): Promise<void>;
  /** False when it is too late: a modal has to be the first response. */
  showModal(modal: Modal): Promise<boolean>;
  /** Shows a message to this person alone. */
  say(body: Body): Promise<void>;
  /** Ends with `body`, if Discord would otherwise show the interaction as failed or still loading. */
  finish(body: Body): Promise<void>;
}

export function createResponder(api: Api, { id, token, application_id, message }: APIInteraction): Responder {
  let phase: 'new' | 'loading' | 'answered' = 'new';
  // The deadline, Skein's reply and a private message can all come at once.
  const responses = createQueue();

  async function respond(body: APIInteractionResponse): Promise<void> {
    // Set first: a response that seems to fail may have arrived, and Discord takes only one.
    phase = body.type === Response.DeferredChannelMessageWithSource ? 'loading' : 'answered';
    await api.post(Routes.interactionCallback(id, token), { body, auth: false });
  }

  async function defer(): Promise<void> {
    if (phase !== 'new') return;
    // Only an interaction that came from a message can be acknowledged with nothing shown.
    if (message) return respond({ type: Response.DeferredMessageUpdate });
    return respond({ type: Response.DeferredChannelMessageWithSource, data: { flags: MessageFlags.Ephemeral } });
  }

  async function say(body: Body): Promise<void> {
    const data = { ...body, flags: body.flags | MessageFlags.Ephemeral };
    if (phase === 'new') return respond({ type: Response.ChannelMessageWithSource, data });
    if (phase === 'loading') await api.patch(Routes.webhookMessage(application_id, token), { body, auth: false });
    else await api.post(Routes.webhook(application_id, token), { body: data, auth: false });
    phase = 'answered';
  }

  return {
    defer: () => responses.run(id, defer),
    say: (body) => responses.run(id, () => say(body)),
    finish: (body) => responses.run(id, () => (message || phase === 'answered' ? defer() : say(body))),
    showModal: (data) =>
      responses.run(id, async () => {
        if (phase !== 'new') return false;
        await respond({ type: Response.Modal, data });
        return true;
      }),
  };
}
