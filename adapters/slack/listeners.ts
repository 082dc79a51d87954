import type { App, BlockAction } from '@slack/bolt';
import {
  type Card,
  type Form,
  type InboundHandler,
  messageOf,
  type Principal,
  type Reply,
  type Where,
} from '../../src/chat/port.ts';
import { drawSecret } from './cards.ts';
import type { Workspace } from './client.ts';
import { drawForm, placeErrors, readForm, valuesOf } from './forms.ts';
import { principal } from './ids.ts';
import { createLiveFields } from './live-fields.ts';
import { toMessage, type WireEvent } from './messages.ts';
import type { PrivateMessages } from './private-messages.ts';
import type { SetThreadStatus } from './status.ts';
import { cleanCommand } from './text.ts';

const ANY = /^/;
const FORM_FAILED: Card = { lines: [['Slack did not open the form. Please try again.']] };
const NOT_SHOWN: Card = { lines: [['Slack did not show it. Please press Show again.']] };

interface Trigger {
  trigger_id: string;
  response_url: string;
}

function cardOf(reply: Exclude<Reply, { form: Form } | undefined>): Card {
  if ('secret' in reply) return NOT_SHOWN;
  return 'card' in reply ? reply.card : { lines: Object.values(reply.errors).map((problem) => [problem]) };
}

/** `shownIn` is the thread that the person is looking at. A card at the top of its thread is seen in the channel. */
function sourceOf({ container, channel, message }: BlockAction): { where: Where; shownIn?: string } {
  const shownIn: string | undefined = container.thread_ts ?? message?.thread_ts;
  const thread = shownIn ?? message?.ts;
  return { where: { channel: channel?.id ?? container.channel_id, ...(thread && { thread }) }, shownIn };
}

/** Hands each delivery to the host. A listener that rejects leaves it unacknowledged. */
export function listen(
  app: App,
  inbound: InboundHandler,
  workspace: Workspace,
  privateMessages: PrivateMessages,
  signal: SetThreadStatus,
): void {
  const { client, log } = workspace;
  const liveFields = createLiveFields(client, inbound);

  /** Slack allows three seconds for the acknowledgement, so it never waits for a call that shows the reply. */
  function detach(showing: Promise<unknown>) {
    showing.catch((error) => log.warn({ error: messageOf(error) }, 'Could not show a reply in Slack.'));
  }

  /** Shows the reply to a command or a click. `thread` is the one that the person is looking at. */
  async function show(reply: Reply, user: Principal, where: Where, trigger: Trigger, thread?: string) {
    if (!reply) return;
    const answer = (card: Card) =>
      privateMessages.reply(trigger.response_url, { channel: where.channel, thread }, user, card);
    if (!('form' in reply || 'secret' in reply)) return answer(cardOf(reply));
    try {
      const view = 'form' in reply ? drawForm(reply.form, where) : drawSecret(reply.secret);
      const opened = await client.views.open({ trigger_id: trigger.trigger_id, view });
      if ('form' in reply) detach(liveFields.fill(opened.view ?? {}, view, user, valuesOf(reply.form)));
    } catch (error) {
      detach(answer('form' in reply ? FORM_FAILED : NOT_SHOWN));
      throw error;
    }
  }

  app.error(async (error) => {
    log.error({ error: messageOf(error) }, 'Could not take in a delivery from Slack.');
    throw error;
  });

  app.use(async ({ body, context, ack, next }) => {
    // Bolt's `teamId` is the installation's, which in a shared channel need not be the author's.
    const team = context.teamId ?? ('team_id' in body ? body.team_id : undefined);
    if (team === workspace.team) return next();
    log.warn({ team }, 'Dropped a delivery for another Slack workspace.');
    await ack?.();
  });

  app.event(/^(message|app_mention)$/, async ({ event, body, context }) => {
    const message = toMessage(workspace, event as WireEvent);
    // Slack tries again for five minutes, and for a day where the app has Delayed Events on.
    const delivery = { sentAt: body.event_time * 1000, ...(context.retryNum ? { late: true } : {}) };
    if (message) await inbound.message({ ...message, ...delivery });
  });

  app.event('agent_session_stopped', async ({ event, body }) => {
    const user = principal(event.user);
    const where = { channel: event.channel, thread: event.thread_ts };
    const reply = await inbound.command({ id: body.event_id, user, where, name: 'skein', text: 'stop' });
    // Slack waits for a new status, and a thread where nothing runs would never send one.
    detach(signal(where, 'idle'));
    if (reply && !('form' in reply)) detach(privateMessages.send(where, user, cardOf(reply)));
  });

  app.command(ANY, async ({ command, ack }) => {
    const user = principal(command.user_id);
    const where = { channel: command.channel_id };
    privateMessages.remember(where, user, command.response_url);
    const text = cleanCommand(command.text, workspace.botUser);
    const reply = await inbound.command({ id: command.trigger_id, user, where, name: command.command.slice(1), text });
    // A reply inside the acknowledgement would be lost with it, if that came late.
    await ack();
    detach(show(reply, user, where, command));
  });

  app.action<BlockAction>({ type: 'block_actions' }, async ({ body, action, ack }) => {
    if (action.type !== 'button') {
      await ack();
      const isTyping = action.type.endsWith('_input');
      return body.view && detach(liveFields.changed(body.view, principal(body.user.id), isTyping));
    }
    const { where, shownIn } = sourceOf(body);
    const button = action.value ?? action.action_id;
    const user = principal(body.user.id);
    const reply = await inbound.click({ id: body.trigger_id, user, where, button });
    await ack();
    detach(show(reply, user, where, body, shownIn));
  });

  app.view({ type: 'view_submission' }, async ({ body, view, ack }) => {
    const filled = readForm(view);
    if (!filled || body.type !== 'view_submission') return ack();
    const user = principal(body.user.id);
    // The view's id would not do: it stays the same when a corrected form is sent again.
    const reply = await inbound.submit({ id: body.trigger_id, user, form: view.callback_id, ...filled });
    if (!reply) return ack();
    if ('form' in reply) return ack({ response_action: 'update', view: drawForm(reply.form, filled.where) });
    const errors = 'errors' in reply && placeErrors(view, reply.errors);
    if (errors) return ack({ response_action: 'errors', errors });
    await ack();
    detach(privateMessages.send(filled.where, user, cardOf(reply)));
  });

  app.options(ANY, async ({ options: { view, user, block_id, value }, ack }) =>
    ack({ options: view ? await liveFields.suggest(view, principal(user.id), block_id, value) : [] }),
  );

  // Skein does not ask for it, but one left unanswered would hold its request open.
  app.view({ type: 'view_closed' }, ({ ack }) => ack());
}
