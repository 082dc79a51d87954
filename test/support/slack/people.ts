import { randomUUID } from 'node:crypto';
import { checkSuggestions } from './blocks.ts';
import { deliver } from './delivery.ts';
import { attempt } from './errors.ts';
import { envelope, messageEnvelope, onWire, typedBlocks } from './events.ts';
import { rehostFile } from './files.ts';
import { fillForm, memoryOf } from './forms.ts';
import { findMessage, storeMessage } from './messages.ts';
import { buttonsOf } from './reading.ts';
import { viewMethods } from './views.ts';
import { APP_ID, botIsIn, nextId, nextTs } from './workspace.ts';

// `deliver` swaps this for a working URL, so that the clock on it starts at delivery.
const UNISSUED_URL = 'unissued';

const teamOf = (state, user) => state.users.get(user)?.team_id ?? state.team;
const nameOf = (state, user) => state.users.get(user)?.name ?? user;
const channelName = (state, channel) => state.channels.get(channel)?.name ?? 'directmessage';

function write(state, { text = '', user, channel = 'CGENERAL', thread, ...extra }) {
  // Classic bots and webhooks post with no user at all.
  const author = user ?? (extra.subtype === 'bot_message' ? undefined : 'UDEV');
  const team = teamOf(state, author);
  const files = extra.files?.map((file) => rehostFile(state, file));
  return storeMessage(state, {
    channel,
    thread_ts: thread,
    parent_user_id: findMessage(state, channel, thread)?.user,
    user: author,
    team,
    text,
    ...(team !== state.team && { user_team: team, source_team: team }),
    ...(!extra.bot_id && { client_msg_id: randomUUID(), blocks: text ? typedBlocks(text) : undefined }),
    ...(files && { subtype: 'file_share' }),
    ...extra,
    ...(files && { files }),
  });
}

const placeOf = ({ ts, thread_ts, channel }) => ({ ts, thread: thread_ts ?? ts, channel });

function envelopesFor(state, message) {
  const channel = state.channels.get(message.channel);
  if (!botIsIn(channel)) return [];
  const fields = onWire(message);
  const envelopes = [messageEnvelope(state, message.channel, fields)];
  if (!channel.is_im && message.text.includes(`<@${state.botUser}>`)) {
    envelopes.push(envelope(state, { ...fields, type: 'app_mention', channel: message.channel }));
  }
  return envelopes;
}

function interaction(state, type, user) {
  const name = nameOf(state, user);
  return {
    type,
    api_app_id: APP_ID,
    team: { id: state.team, domain: 'test' },
    user: { id: user, username: name, name, team_id: teamOf(state, user) },
    trigger_id: nextId(state, 'trigger.'),
    enterprise: null,
    is_enterprise_install: false,
  };
}

export const seed = (state, fields) => placeOf(write(state, fields));

export async function say(state, fields) {
  const message = write(state, fields);
  const envelopes = envelopesFor(state, message);
  // Together, because Slack does not wait for one copy of a mention before it sends the other.
  const outcomes = await Promise.all(envelopes.map((payload) => deliver(state, payload)));
  return { ...placeOf(message), envelopes, acked: outcomes.length > 0 && outcomes.every(({ acked }) => acked) };
}

export function command(state, { text = '', command = '/skein', user = 'UDEV', channel = 'CGENERAL' } = {}) {
  return deliver(state, {
    command,
    text,
    api_app_id: APP_ID,
    team_id: state.team,
    team_domain: 'test',
    channel_id: channel,
    channel_name: channelName(state, channel),
    user_id: user,
    user_name: nameOf(state, user),
    is_enterprise_install: 'false',
    response_url: UNISSUED_URL,
    trigger_id: nextId(state, 'trigger.'),
  });
}

export function clickPayload(state, { channel, ts }, label, { user = 'UDEV' } = {}) {
  const ephemeral = state.ephemerals.find((candidate) => candidate.ts === ts);
  const message = ephemeral ?? findMessage(state, channel, ts);
  if (!message) throw new Error(`There is no message ${ts} in ${channel} to click on`);
  const button = buttonsOf(message).find(({ text }) => text.text === label);
  if (!button) throw new Error(`No button "${label}" among ${JSON.stringify(message.buttons)}`);
  const { type, action_id, block_id, text, value, style } = button;
  const { thread_ts } = message;
  return {
    ...interaction(state, 'block_actions', user),
    container: { type: 'message', message_ts: ts, channel_id: channel, thread_ts, is_ephemeral: Boolean(ephemeral) },
    channel: { id: channel, name: channelName(state, channel) },
    message: ephemeral ? undefined : onWire(message),
    state: { values: {} },
    response_url: UNISSUED_URL,
    actions: [{ type, action_id, block_id, text, value, style, action_ts: nextTs(state) }],
  };
}

export const click = async (state, ...choice) => deliver(state, clickPayload(state, ...choice));

function inputIn(state, seen, key) {
  const view = state.views.find(({ id }) => id === seen.id);
  const block = view.blocks.find(({ block_id }) => block_id === key);
  return { view, block, container: { type: 'view', view_id: view.id }, action_id: block.element.action_id };
}

/** Changes one field of an open form. The app hears of it only if it has asked to. */
export async function enter(state, seen, key, value, { user = 'UDEV' } = {}) {
  const { view, block, container, action_id } = inputIn(state, seen, key);
  const values = fillForm(view, { [key]: value }, { isFinal: false });
  memoryOf(view, block).entered = value;
  const { type, dispatch_action_config: config } = block.element;
  const waitsForEnter = type.endsWith('_input') && !config?.trigger_actions_on?.includes('on_character_entered');
  if (!block.dispatch_action || waitsForEnter) return;
  await deliver(state, {
    ...interaction(state, 'block_actions', user),
    ...{ container, view: { ...view, state: { values } } },
    actions: [{ ...values[key][action_id], action_id, block_id: key, action_ts: nextTs(state) }],
  });
}

/** Types into a menu with an external source. The request has none of the form's state: slackapi/bolt-js#1146. */
export async function suggest(state, seen, key, value, { user = 'UDEV' } = {}) {
  const { view, block, container, action_id } = inputIn(state, seen, key);
  const { type, min_query_length = 3 } = block.element;
  if (type !== 'external_select' || value.length < min_query_length)
    throw new Error(`Slack would not ask for the options of ${key}`);
  const { trigger_id: _none, ...about } = interaction(state, 'block_suggestion', user);
  const { response } = await deliver(state, { ...about, container, view, block_id: key, action_id, value });
  attempt(state, 'suggestions', () => checkSuggestions(response ?? {}));
  memoryOf(view, block).suggested = response?.options;
  return response?.options;
}

export async function submit(state, seen, answers = {}, { user = 'UDEV' } = {}) {
  const view = state.views.find(({ id }) => id === seen.id) ?? seen;
  const values = fillForm(view, answers);
  const { acked, response } = await deliver(state, {
    ...interaction(state, 'view_submission', user),
    view: { ...view, state: { values } },
    response_urls: [],
  });
  const errors = response?.response_action === 'errors' ? response.errors : undefined;
  for (const id of Object.keys(errors ?? {})) {
    if (!Object.hasOwn(values, id)) state.violations.push(`view ack: the error for ${id} names no input block`);
  }
  if (response?.response_action === 'update') {
    attempt(state, 'view ack', () => viewMethods['views.update'](state, { view_id: view.id, view: response.view }));
    return { acked, errors };
  }
  const index = state.views.findIndex(({ id }) => id === view.id);
  if (!errors && index >= 0) state.views.splice(index, 1);
  return { acked, errors };
}
