// All that can happen in a story of callers. Each move has a `weight`, which is 0 where it makes no sense, and says what it did.
import { MINUTE } from '../../support/clock.ts';
import { until } from '../../support/process.ts';
import { isAlive, isInDoubt, NEW_RUN_LABELS, wrongWords } from './oracle.ts';
import { HOLDERS, PEOPLE, RECIPES, REQUESTERS, TOOLS } from './setup.ts';

const when = (possible, weight, make) => ({ weight: possible ? weight : 0, make });
/** Several runs may go on at once after it, so none is held: a kill would cut the others short unseen. */
const movingMany = (move) => ({ ...move, movesMany: true });
const isOpen = ({ runs }) => runs.some(({ ending }) => !ending);

export async function newToken({ t, world, seed }, holder) {
  const name = `${holder}-${world.history.push({ kind: 'token' })}`;
  const value = holder === 'ci' ? ciToken(seed, name) : (await t.slash(`token ${name}`, { user: holder })).secret;
  world.tokens[holder] = { holder, name, value, made: world.now() };
}

export const ciToken = (seed, name) => `the-token-of-story-${seed}-${name}`;

async function start({ random, calls }, request, door, of = undefined) {
  const isLost = random.chance(0.25);
  await calls.start(request, door, { of, isLost });
  const how = { http: 'by HTTP', mcp: 'by /mcp', again: `with skein__again of ${of}` }[door];
  const whose = door === 'http' && request.requester ? ` for ${request.requester}` : '';
  return `${request.holder} asks ${how} for ${request.what} ${request.id}${whose}${isLost ? ', and loses the answer' : ''}`;
}

/** What can be done about one request, also while its write is held. */
function about(story, request, weight = 1) {
  const { t, world, random, calls } = story;
  const token = calls.tokenOf(request.token);
  const threads = world.threads.filter((thread) => thread.request === request);
  const isBusy = threads.some(isOpen) || story.held;
  const { door, known } = request;
  // While a write is held, a second run of its request could not be told from the first.
  const doors = story.held ? ['mcp', ...(door === 'http' ? [door] : [])] : [door, door, 'mcp', 'http'];
  const share = weight * (isAlive(world, token) ? 1 : 0.15);
  return [
    when(true, share * 4, () => start(story, request, random.pick(doors))),
    when(known.length > 0 && !story.held, share * (isBusy ? 1 : 6), () =>
      start(story, request, 'again', random.pick(known)),
    ),
    when(known.length > 0, share * (story.held ? 6 : isBusy ? 1.5 : 0.5), async () => {
      const id = random.pick(known);
      const thread = threads.find(({ key }) => id.startsWith(`${key}-`));
      const answer = await calls.stop(request, id, random.pick(['http', 'mcp']));
      // Only that run is stopped, and never a Retry of it.
      const hasEnded = thread?.runs.some((run) => run.id === id && run.ending);
      if (thread && !hasEnded && answer.status !== 401) world.history.push({ kind: 'stop', thread });
      return `${request.holder} stops ${id}`;
    }),
    movingMany(
      when(isAlive(world, token) && !(story.held && request.holder === 'ci'), share * (isBusy ? 2 : 0.5), async () => {
        const { holder } = request;
        if (holder !== 'ci') await t.slash(`tokens revoke ${token.name}`, { user: holder });
        token.isRevoked = true;
        await newToken(story, holder);
        if (holder === 'ci') {
          t.options.env.CI_TOKEN = world.tokens.ci.value;
          await t.restart();
        }
        return `the token ${token.name} is replaced`;
      }),
    ),
  ];
}

export const whileHeld = (story) => about(story, story.held.request);

function callers(story) {
  const { t, world, random, calls } = story;
  const open = world.threads.filter(isOpen);
  const runs = world.threads.flatMap((thread) => thread.runs.map((run) => ({ run, request: thread.request })));
  const readable = runs.filter(({ request }) => isAlive(world, calls.tokenOf(request.token)));
  const unended = readable.filter(({ run }) => !run.ending);
  return [
    when(true, world.requests.length === 0 ? 1000 : open.length > 0 ? 3 : 12, async () => {
      const holder = random.pick(['ci', ...HOLDERS]);
      if (!isAlive(world, world.tokens[holder])) await newToken(story, holder);
      const what = random.pick([...TOOLS, ...TOOLS, ...Object.keys(RECIPES)]);
      const requester = holder === 'ci' && random.chance(0.75) ? random.pick(Object.keys(REQUESTERS)) : undefined;
      const door = random.pick(['http', 'mcp', ...(requester ? ['http'] : [])]);
      const request = { id: `q${world.requests.length}`, holder, token: world.tokens[holder], what, requester, door };
      world.requests.push(Object.assign(request, { known: [] }));
      return start(story, request, door);
    }),
    ...world.requests.flatMap((request) => about(story, request, 1 / world.requests.length)),
    when(unended.length > 0, 3, async () => {
      const { run, request } = random.pick(unended);
      const count = t.app.runEndings.count();
      story.waits.push({ id: run.id, answer: calls.read(request, run.id, '?wait=45') });
      await until(() => t.app.runEndings.count() > count);
      return `${request.holder} waits for ${run.id}`;
    }),
    when(readable.length > 0, 2, async () => {
      const { run, request } = random.pick(readable);
      story.object(wrongWords(run, await calls.readInWords(request, run.id)));
      return `${request.holder} calls skein__wait for ${run.id}`;
    }),
  ];
}

function people({ t, world, random }) {
  const showing = (...labels) =>
    world.threads.flatMap((thread) =>
      thread.messages().flatMap((message) => {
        const offered = message.buttons.filter((label) => labels.includes(label));
        return offered.length > 0 ? { thread, message, offered, buttonIds: { ...message.buttonIds } } : [];
      }),
    );
  const [cards, failures, offers] = [showing('Approve'), showing(...NEW_RUN_LABELS), showing('Undo')];
  const open = world.threads.filter(isOpen);

  /** Its private answer, if it gets one, comes back to a place of its own, and marks the entry as refused. */
  async function press({ thread, buttonIds }, kind, user = random.pick(PEOPLE), values = {}) {
    const entry = { kind, user, thread, revision: buttonIds.Deny, size: Number(values.size) };
    entry.followsUnknown = isInDoubt(world, thread.request, thread);
    const place = { channel: 'CGENERAL', thread: `press ${world.history.push(entry) - 1}`, buttonIds };
    const reply = await t.fake.click(place, kind, { user: t.chat.ids[user] });
    if (reply?.form && (await t.fake.submit(t.fake.views.at(-1), values))) entry.refused = true;
    return `${user} presses ${kind} in ${thread.name}`;
  }

  return [
    when(cards.length > 0, 6, () => press(random.pick(cards), 'Approve')),
    when(cards.length > 0, 16, async () => {
      const card = random.pick(cards);
      // Those who asked come first, so that a vote of theirs that counted would send the write too soon.
      const { requester, request } = card.thread;
      const first = [requester, request.holder].find((name) => PEOPLE.includes(name)) ?? random.pick(PEOPLE);
      const users = [first, ...PEOPLE.filter((name) => name !== first && random.chance(0.7))];
      for (const user of users) await press(card, 'Approve', user);
      return `${users} press Approve in ${card.thread.name}`;
    }),
    when(cards.length > 0, 2, () => press(random.pick(cards), 'Deny')),
    when(showing('Edit').length > 0, 2, () => press(random.pick(showing('Edit')), 'Edit', undefined, { size: '2' })),
    when(failures.length > 0, 10, () => {
      const failure = random.pick(failures);
      return press(failure, random.pick(failure.offered));
    }),
    when(offers.length > 0, 10, () => {
      const offer = random.pick(offers);
      return press(offer, random.pick(offer.message.buttons.slice(0, 2)));
    }),
    when(open.length > 0, 1, async () => {
      const thread = random.pick(open);
      await stopInChat({ t, world }, thread);
      return `sre1 says "stop" in ${thread.name}`;
    }),
  ];
}

export async function stopInChat({ t, world }, thread) {
  world.history.push({ kind: 'stop', thread });
  await t.threadAt(thread.id, 'CGENERAL').mention('stop', { user: 'sre1' });
}

function surroundings({ t, world, random }) {
  const isPaused = world.threads.some(({ runs }) => /^\d/.test(runs.at(-1)?.waitingFor ?? ''));
  return [
    when(true, isPaused ? 10 : 2.5, async () => {
      const minutes = random.pick(isPaused ? [11, 11, 61] : [11, 50, 61]);
      await t.skip(minutes * MINUTE);
      return `${minutes} minutes pass`;
    }),
    when(true, 1.5, () => t.restart().then(() => 'Skein is restarted')),
    when(true, 0.5, () => t.reload().then(() => 'the settings are reloaded')),
  ];
}

export const moves = (story) => [...callers(story), ...people(story), ...surroundings(story).map(movingMany)];
