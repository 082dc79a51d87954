// A chat platform in memory, behind the same port as Slack and Discord, with the verbs of `drivers.ts`.
import { randomUUID } from 'node:crypto';
import { toText } from '../../src/chat/cards/text.ts';
import { ChatError } from '../../src/chat/port.ts';
import { until } from './process.ts';

const IDS = { dev: 'UDEV', ops: 'UOPS', sre1: 'USRE1', sre2: 'USRE2', sre3: 'USRE3', guest: 'UGUEST', bot: 'UBOT' };
const CHANNELS = { general: 'CGENERAL', private: 'GSECRET', dm: 'DDEV' };
const MENTION = '@skein';
const UNPACED = { everyMs: 0, perMinute: Infinity };
const LIMITS = { text: 12_000, card: 12_000, buttons: 25, field: 3000, upload: 2 ** 20 };

const nameOf = (user) => Object.keys(IDS).find((name) => user === `slack:${IDS[name]}`) ?? user;

function view(content) {
  const buttons = content.card?.buttons ?? [];
  return {
    shown: content.card ? toText(content.card.lines) : (content.markdown ?? content.file.name),
    streaming: Boolean(content.streamingTo),
    buttons: buttons.map(({ label }) => label),
    buttonIds: Object.fromEntries(buttons.map(({ label, id }) => [label, id])),
    card: content.card,
  };
}

export function createMemoryChat() {
  const messages = [];
  const posts = [];
  const hosted = new Map();
  let sre = ['sre1', 'sre2', 'sre3'];
  let inbound;

  const by = (user, { channel, thread }) => ({ id: randomUUID(), user: `slack:${user}`, where: { channel, thread } });

  function follow(reply, { user, where }) {
    const id = user.split(':')[1];
    if (reply?.card) {
      fake.ephemerals.push({ user: id, where, ...view(reply) });
      fake.onPrivate(fake.ephemerals.at(-1));
    }
    if (reply?.secret) fake.secrets.push({ user: id, text: reply.secret });
    if (reply?.form) fake.views.push({ ...reply.form, user: id, where });
    return reply;
  }

  const fake = {
    env: {},
    /** Skein's messages, each as it is now. */
    messages,
    /** Every version of every message and title, those since replaced too. */
    drawn: [],
    ephemerals: [],
    /** The forms that were opened. */
    views: [],
    /** What `Show` has shown, and to whom. */
    secrets: [],
    files: [],
    /** Names of the people whose accounts are closed. */
    deactivated: new Set(),
    /** The channels that Skein is not in. */
    closed: new Set(),
    /** By name, the e-mail addresses that are not the usual ones. */
    addresses: new Map(),
    /** Awaited before each look-up, download and post, so that a test can delay or fail it. */
    before: {
      direct: async (_name) => {},
      identify: async (_name) => {},
      download: async (_file) => {},
      post: async (_content, _how) => {},
    },
    /** Told of each message that is posted or edited. */
    onDrawn: (_message) => {},
    onPrivate: (_message) => {},
    /** The direct messages, each with the name of whom it is `to`. */
    directs: () => messages.filter(({ to }) => to),
    replies: (thread) => messages.filter((message) => message.thread === thread && message.id !== thread),

    async say({ text, channel, user, thread = undefined, files = [] }) {
      const id = randomUUID();
      const place = { channel, thread: thread ?? id };
      const post = { id, user: `slack:${user}`, bot: user === IDS.bot, text: text.replace(MENTION, '').trim(), files };
      const addressed = text.includes(MENTION) || channel === CHANNELS.dm;
      posts.push({ place, post });
      await inbound.message({ ...post, place, addressed, reply: Boolean(thread), private: !channel.startsWith('C') });
      return place;
    },
    async command({ text, user, channel, command = '/skein' }) {
      const act = by(user, { channel });
      return follow(await inbound.command({ ...act, name: command.slice(1), text }), act);
    },
    async click(message, label, { user = IDS.dev } = {}) {
      const act = by(user, message);
      return follow(await inbound.click({ ...act, button: message.buttonIds[label] }), act);
    },
    /** Fields that are not in `values` are sent as the form showed them. */
    async submit(form, values) {
      const act = by(form.user, form.where);
      const all = form.fields.map(({ key, value }) => [key, values[key] ?? value]).filter(([, value]) => value);
      return follow(await inbound.submit({ ...act, form: form.id, values: Object.fromEntries(all) }), act);
    },
  };

  /** One for each process. After `stop`, what that process still tries to draw reaches nobody. */
  function createAdapter() {
    let stopped = false;

    function draw(fields, content) {
      if (stopped) throw new Error('The process is gone.');
      const known = messages.find(({ id }) => id === fields.id);
      if (!content) return void (known && messages.splice(messages.indexOf(known), 1));
      const message = Object.assign(known ?? fields, view(content));
      if (!known) messages.push(message);
      fake.drawn.push(message.shown);
      if (content.file) fake.files.push({ name: content.file.name, content: Buffer.from(content.file.bytes) });
      fake.onDrawn(message);
    }

    return {
      platform: 'slack',
      limits: { ...LIMITS, stream: UNPACED, progress: UNPACED },
      format: (markdown) => markdown,
      ready: () => !stopped,
      async start(handler) {
        inbound = handler;
      },
      async stop() {
        stopped = true;
      },
      async open(channel, title, card, { key }) {
        if (fake.closed.has(channel)) throw new ChatError('refused', 'I am not in that channel.');
        fake.drawn.push(title);
        draw({ id: key, channel, thread: key }, { card });
        return { channel, thread: key, private: !channel.startsWith('C') };
      },
      async openDirect(user, card) {
        const id = randomUUID();
        await fake.before.direct(nameOf(user));
        draw({ id, channel: CHANNELS.dm, thread: id, to: nameOf(user) }, { card });
        return { channel: CHANNELS.dm, thread: id };
      },
      async post(place, content, { key, unsure }) {
        await fake.before.post(content, { unsure });
        draw({ id: key, ...place }, content);
        return key;
      },
      edit: async (place, id, content) => draw({ id, ...place }, content),
      postPrivately: async (where, user, card) => void follow({ card }, { user, where }),
      async identify(user, _where, groups) {
        const name = nameOf(user);
        await fake.before.identify(name);
        const active = !fake.deactivated.has(name);
        const isIn = (group) => group === 'slack:SSRE' && sre.includes(name);
        const address = fake.addresses.get(name) ?? `${name}@example.com`;
        const email = active ? { address } : { missing: 'they have left.' };
        const trusted = active && name !== 'guest';
        return { name, active, trusted, groups: groups.filter(isIn), timeZone: 'UTC', email };
      },
      async findByEmail(address) {
        const name = Object.keys(IDS).find((one) => (fake.addresses.get(one) ?? `${one}@example.com`) === address);
        return name && `slack:${IDS[name]}`;
      },
      membersOf: async (group) => (group === 'slack:SSRE' ? sre.map((name) => `slack:${IDS[name]}`) : []),
      async history({ thread }, before, limit) {
        const all = posts.filter(({ place }) => place.thread === thread).map(({ post }) => post);
        return all.slice(0, before && all.findIndex(({ id }) => id === before)).slice(-limit);
      },
      async download(file) {
        await fake.before.download(file);
        if (!hosted.has(file.url)) throw new ChatError('refused', 'There is no such file.');
        return hosted.get(file.url);
      },
    };
  }

  return {
    fake,
    createAdapter,
    platform: 'slack',
    ids: IDS,
    channels: CHANNELS,
    sreGroup: 'slack:SSRE',
    mention: MENTION,
    asBot: { user: IDS.bot },
    setSre(members) {
      sre = [...members];
    },
    file({ name, type, content }) {
      const url = randomUUID();
      hosted.set(url, Buffer.from(content));
      return { name, mediaType: type, size: hosted.get(url).length, url };
    },
    roots: () => messages.filter(({ id, thread }) => id === thread).map((root) => ({ root, thread: root.id })),
    async submit(user, values) {
      return (await fake.submit(await until(() => fake.views.findLast((form) => form.user === user)), values))?.errors;
    },
  };
}
