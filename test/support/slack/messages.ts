import { checkBlocks, checkMarkdown, withIds } from './blocks.ts';
import { must, refuse } from './errors.ts';
import { messageEnvelope, onWire } from './events.ts';
import { recordPings } from './pings.ts';
import { buttonsOf, shownText } from './reading.ts';
import { APP_ID, BOT_ID, nextId, nextTs } from './workspace.ts';

const labels = (message) => buttonsOf(message).map((button) => button.text.text);

export function storeMessage(state, fields) {
  const message = {
    streaming: false,
    deleted: false,
    ...fields,
    ts: fields.ts ?? nextTs(state),
    get shown() {
      return shownText(this);
    },
    get buttons() {
      return labels(this);
    },
  };
  state.messages.push(message);
  return message;
}

export function storeEphemeral(state, { user, channel, thread_ts }, content) {
  const ephemeral = { user, channel, thread_ts, shown: shownText(content) };
  // Hidden from equality checks, but there so that its buttons can be clicked.
  Object.defineProperties(ephemeral, {
    ts: { value: nextTs(state) },
    blocks: { value: content.blocks },
    buttons: { value: labels(content) },
  });
  state.ephemerals.push(ephemeral);
  return ephemeral;
}

export const findMessage = (state, channel, ts) =>
  state.messages.find((message) => message.channel === channel && message.ts === ts && !message.deleted);

export function ownMessage(state, { channel, ts }, foreignError) {
  const message = findMessage(state, channel, ts) ?? refuse('message_not_found');
  return message.bot_id === BOT_ID ? message : refuse(foreignError);
}

export function acceptBlocks(state, blocks) {
  checkBlocks(blocks);
  return withIds(blocks, () => nextId(state, 'auto'));
}

/** Checks the content arguments that every way of posting shares, and returns them as stored. */
export function acceptContent(state, { text, blocks, markdown_text, attachments }) {
  must(!attachments?.length, 'invalid_attachments', 'legacy attachments are not supported by this fake');
  if (markdown_text !== undefined) {
    must(text === undefined && !blocks, 'markdown_text_conflict', 'markdown_text excludes text and blocks');
    must(markdown_text.trim(), 'no_text', 'markdown_text is empty');
    must(markdown_text.length <= 12_000, 'msg_too_long', 'markdown_text is over 12000 characters');
    checkMarkdown(markdown_text);
    return { text: markdown_text, markdown: markdown_text, blocks: undefined };
  }
  const accepted = blocks === undefined ? undefined : acceptBlocks(state, blocks);
  must(text?.trim() || accepted?.length, 'no_text', 'a message needs text or blocks');
  if (text?.length > 40_000) state.violations.push(`text of ${text.length} characters was truncated at 40000`);
  return { text: (text ?? '').slice(0, 40_000), markdown: undefined, blocks: accepted };
}

export function acceptMetadata({ metadata }) {
  if (metadata === undefined) return {};
  const valid = typeof metadata.event_type === 'string' && metadata.event_payload?.constructor === Object;
  must(valid, 'invalid_metadata_format', 'metadata needs event_type and event_payload');
  return { metadata };
}

/** Nobody waits for an echo, so its failure is of no interest. */
function echo(state, message, fields) {
  void state.transport.send(messageEnvelope(state, message.channel, fields));
}

export function postAsBot(state, fields, args = {}) {
  const author = { user: state.botUser, bot_id: BOT_ID, app_id: APP_ID, team: state.team };
  const message = storeMessage(state, { ...author, ...fields });
  recordPings(state, message, args);
  echo(state, message, onWire(message));
  return message;
}

export function editAsBot(state, message, fields, args = {}) {
  const change = { subtype: 'message_changed', hidden: true, ts: nextTs(state), previous_message: onWire(message) };
  Object.assign(message, { plan: undefined, tasks: undefined }, fields);
  recordPings(state, message, args);
  echo(state, message, { ...change, message: onWire(message) });
}

export function deleteAsBot(state, message) {
  Object.assign(message, { deleted: true, streaming: false });
  const change = { subtype: 'message_deleted', hidden: true, ts: nextTs(state), deleted_ts: message.ts };
  echo(state, message, { ...change, previous_message: onWire(message) });
}
