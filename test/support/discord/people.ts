import { addThread, botMay, changeThread, ID, nextId, TYPE } from './guild.ts';
import { interact, KIND } from './interactions.ts';
import { announce, compose, hostFile, onWire, threadFrom } from './messages.ts';
import { buttonsOf } from './reading.ts';

function check(condition, problem) {
  if (!condition) throw new Error(`Discord would not allow this: ${problem}`);
}

const attach = (state, file) => (file.url ? file : hostFile(state, file));

const stored = (state, { id }) => [...state.ephemerals, ...state.messages].find((message) => message.id === id);

/** Acting in the thread of a message that has none starts one, as a person would. */
function roomFor(state, user, channel = ID.general, thread = undefined) {
  const existing = state.channels.get(thread ?? channel);
  if (existing) return existing;
  const starter = stored(state, { id: thread });
  check(starter, `there is no channel, thread or message ${thread ?? channel}`);
  return threadFrom(state, state.channels.get(starter.channel_id), thread, 'A thread', user);
}

/** Any other field goes out as it is: `type` for a system message, `webhook_id`, `message_snapshots`. */
function write(
  state,
  { text = '', user = ID.dev, channel, thread, files = [], embeds, components, replyTo, ...extra },
) {
  const id = nextId(state);
  const target = roomFor(state, user, channel, thread);
  const room = target.type === TYPE.forum ? addThread(state, target, { id, name: 'A post', owner: user }) : target;
  check(!room.thread_metadata?.locked, 'the thread is locked');
  if (room.thread_metadata?.archived) changeThread(state, room.id, { archived: false });
  const reply = replyTo && {
    type: 19,
    message_reference: { message_id: replyTo.id, channel_id: room.id },
    referenced_message: onWire(state, stored(state, replyTo)),
  };
  const message = compose(state, room, user, {
    ...{ id: room === target ? undefined : id, content: text, embeds, components, extra: { ...reply, ...extra } },
    attachments: files.map((file) => attach(state, file)),
  });
  state.messages.push(message);
  return message;
}

const placeOf = ({ id, thread = id, channel }) => ({ id, thread, channel });

export const seed = (state, fields) => placeOf(write(state, fields));

/** Discord takes no acknowledgement for a message, so `acked` says only that a connected bot was sent it. */
export async function say(state, fields) {
  const message = write(state, fields);
  const acked = state.gateway.isListening() && botMay(state, state.channels.get(message.channel_id), 'ViewChannel');
  return { ...placeOf(message), acked, event: announce(state, 'MESSAGE_CREATE', message) };
}

function invocation(state, { text = '', command = '/skein', options }, focused?) {
  const definition = state.commands.find(({ name }) => `/${name}` === command);
  check(definition, `${command} is not registered`);
  check(!text || command === '/skein', `${command} takes options, not text`);
  const [, recipe, rest] = /^\s*(\S*)\s*([\s\S]*)$/.exec(text);
  const given = options ?? { ...((recipe || focused) && { recipe }), ...(rest && { arguments: rest }) };
  for (const { name, required } of definition.options ?? []) {
    check(!required || focused || name in given, `${name} is required`);
  }
  const attachments = {};
  const filled = Object.entries(given).map(([name, value]) => {
    const { type, choices, autocomplete } = definition.options?.find((option) => option.name === name) ?? {};
    check(
      typeof value === { 3: 'string', 5: 'boolean', 10: 'number', 11: 'object' }[type],
      `${name} cannot be ${value}`,
    );
    check(!choices || choices.some((choice) => choice.value === value), `${value} is not a choice of ${name}`);
    check(name !== focused || autocomplete, `${name} has no autocomplete`);
    if (type !== 11) return { name, type, value, focused: name === focused || undefined };
    const file = attach(state, value);
    attachments[file.id] = file;
    return { name, type, value: file.id };
  });
  return { id: definition.id, name: definition.name, type: 1, options: filled, resolved: { attachments } };
}

function invoke(state, type, { user = ID.dev, channel, thread, ...typed }, focused?) {
  const room = roomFor(state, user, channel, thread);
  return interact(state, { type, user, room, data: invocation(state, typed, focused) });
}

export const command = async (state, fields = {}) => invoke(state, KIND.command, fields);

/** The suggestions for the `focused` option, as `{name, value}`. */
export async function autocomplete(state, { focused = 'recipe', ...fields } = {}) {
  return (await invoke(state, KIND.autocomplete, fields, focused)).response?.data.choices;
}

export async function click(state, seen, label, options = {}) {
  const message = stored(state, seen);
  check(message && !message.deleted, `there is no message ${seen.id} to click on`);
  const owner = state.ephemerals.includes(message) ? message.user : undefined;
  const { user = owner ?? ID.dev } = options;
  check(!owner || owner === user, 'only its owner sees an ephemeral message');
  const button = buttonsOf(message).find((candidate) => candidate.label === label);
  check(button, `there is no button "${label}" among ${JSON.stringify(message.buttons)}`);
  const data = { component_type: 2, custom_id: button.custom_id };
  return interact(state, { type: KIND.click, user, room: state.channels.get(message.channel_id), message, data });
}

function fillInput(state, { label, component }, given, attachments) {
  const { type, custom_id, options, style, required = true, max_length = 4000 } = component;
  const answer =
    given ?? component.value ?? options?.filter((option) => option.default).map(({ value }) => value) ?? '';
  check(!required || `${answer}` !== '', `"${label}" is required`);
  if (type === 4) {
    const value = String(answer);
    check(value.length <= max_length && (style === 2 || !value.includes('\n')), `"${label}" cannot hold that`);
    return { type, custom_id, value };
  }
  if (answer === '') return { type, custom_id, values: [] };
  if (type === 19) {
    const file = attach(state, answer);
    attachments[file.id] = file;
    return { type, custom_id, values: [file.id] };
  }
  const chosen = [answer].flat().map((one) => options.find(({ value, label }) => [value, label].includes(String(one))));
  check(chosen.every(Boolean), `"${label}" has no option "${answer}"`);
  check(chosen.length <= (component.max_values ?? 1), `"${label}" takes fewer options`);
  return { type, custom_id, values: chosen.map(({ value }) => value) };
}

/** `answers` are by field key or label. The modal closes whatever the bot answers. */
export async function submit(state, view, answers = {}, { user = view.user } = {}) {
  const names = view.components.flatMap(({ label, component }) => [label, component?.custom_id]);
  for (const name of Object.keys(answers)) check(names.includes(name), `the form has no field "${name}"`);
  const attachments = {};
  const components = view.components.map((row, index) => {
    const given = row.component && (answers[row.component.custom_id] ?? answers[row.label]);
    return { type: row.type, id: index + 1, component: row.component && fillInput(state, row, given, attachments) };
  });
  if (state.views.includes(view)) state.views.splice(state.views.indexOf(view), 1);
  const data = { custom_id: view.custom_id, components, resolved: { attachments } };
  return interact(state, { type: KIND.submit, user, room: view.room, message: view.message, data });
}
