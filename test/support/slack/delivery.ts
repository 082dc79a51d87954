import { attempt } from './errors.ts';
import { rehostFile } from './files.ts';
import { storeMessage } from './messages.ts';
import { issueResponseUrl, respond } from './responses.ts';
import { kindOf } from './transports.ts';
import { adoptChannel } from './workspace.ts';

const sourceOf = (payload) => ({
  user: payload.user_id ?? payload.user?.id,
  channel: payload.channel_id ?? payload.channel?.id,
  ts: payload.container?.message_ts,
});

/** A copy of the payload whose URLs all lead back to the fake. */
function localised(state, payload) {
  return JSON.parse(JSON.stringify(payload), function (key, value) {
    if (key === 'files' && Array.isArray(value)) return value.map((file) => rehostFile(state, file));
    if (key !== 'response_url') return value;
    const source = sourceOf(payload);
    // Each entry of `response_urls` names a channel of its own.
    return issueResponseUrl(state, { ...source, channel: this.channel_id ?? source.channel });
  });
}

/** A replayed message has to exist, or its thread could not be read. */
function remember(state, event) {
  if (!['message', 'app_mention'].includes(event?.type) || !event.channel) return;
  adoptChannel(state, event);
  const known = state.messages.some(({ channel, ts }) => channel === event.channel && ts === event.ts);
  const { type, event_ts, channel_type, ...fields } = event;
  if (!known && !event.hidden) storeMessage(state, fields);
}

export async function deliver(state, original, retry = 0) {
  const payload = localised(state, original);
  remember(state, payload.event);
  if (payload.trigger_id) state.triggers.set(payload.trigger_id, { issuedAt: Date.now(), used: false });
  const outcome = await state.transport.send(payload, retry);
  const { response } = outcome;
  if (kindOf(payload) === 'slash_commands' && (response?.text || response?.blocks || response?.markdown_text)) {
    attempt(state, 'command ack', () => respond(state, sourceOf(payload), response));
  }
  return outcome;
}
