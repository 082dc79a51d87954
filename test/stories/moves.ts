// All that can happen in a story. Each move has a `weight`, which is 0 where it makes no sense, and says what it did.
import { MINUTE, SECOND } from '../support/clock.ts';
import { RETRY_LABELS, requestOf } from './oracle.ts';
import { PEOPLE, RECIPES, WRITE_SCHEMA } from './setup.ts';

export const randomTerms = (random) => ({
  by: random.pick(['sre', 'listed']),
  count: random.pick([0, 1, 2, 2, 2]),
  requester: random.chance(0.2),
  reason: random.chance(0.2),
  jobs: random.pick(['auto', 'auto', 'own', 'group', 'group']),
});

/** What people do. These can also be done while Skein is in the middle of something. */
export function actions(story) {
  const { t, world, random, thread } = story;
  const active = PEOPLE.filter((name) => !world.deactivated.has(name));
  const anyone = () => random.pick(active);
  const showing = (...labels) => thread.replies().filter(({ buttons }) => buttons.some((one) => labels.includes(one)));
  const cards = world.history.filter(({ kind }) => kind === 'card');
  const live = cards.filter(({ message, revision }) => message.buttonIds.Deny === revision);
  const failures = showing(...RETRY_LABELS).filter(({ shown }) => !shown.includes('Stopped by'));
  const questions = showing('Continue', 'Undo');
  const unused = Object.keys(RECIPES).filter(
    (name) => /^r/.test(name) && !world.history.some(({ request }) => request === name),
  );
  const notes = () => [t.chat.file({ name: 'notes.txt', type: 'text/plain', content: 'Notes.' })];

  /** Its private answer, if it gets one, comes back to a place of its own, and marks the entry as refused. */
  async function press(entry, buttonIds, values = undefined) {
    if (!buttonIds[entry.kind]) return `${entry.user} finds no ${entry.kind}`;
    entry.pause = story.pause;
    entry.deniedByRule = t.fake.messages.filter(({ shown }) => /^Denied.*\nFrozen\.$/s.test(shown));
    const place = { channel: 'CGENERAL', thread: `press ${world.history.push(entry) - 1}`, buttonIds };
    const reply = await t.fake.click(place, entry.kind, { user: t.chat.ids[entry.user] });
    // Some buttons open a form only at times, to have an unknown outcome confirmed.
    if (reply?.form ? await t.fake.submit(t.fake.views.at(-1), values ?? {}) : values) entry.refused = true;
    return `${entry.user} presses ${entry.kind} for ${entry.card?.args.id ?? entry.request} ${JSON.stringify(values) ?? ''}`;
  }

  const vote = (kind, card, user, values = undefined) =>
    press({ kind, user, card, request: card.request, canary: Number(values?.canary) }, card.buttonIds, values);

  async function ask(how, request, text, files = []) {
    const user = anyone();
    const known = { isUnderCard: live.length > 0, hadReadStatus: world.hasRead };
    world.history.push({ kind: 'ask', how, request, user, hasFile: files.length > 0, ...known });
    await thread.mention(text, { user, files });
    return `${user} says "${text}"${files.length > 0 ? ', with a file' : ''}`;
  }

  const when = (possible, weight, make) => ({ weight: possible ? weight : 0, make });
  const offering = (label) => live.filter(({ message }) => message.buttonIds[label]);
  const isBusy = live.length + questions.length > 0 || story.pause !== undefined;
  const hasFailed = failures.length > 0;

  // The weights lead to where features meet: a recipe queued beside a failure, a Stop beside a slow input.
  return [
    when(unused.length > 0, isBusy === hasFailed ? 16 : 1.5, () => {
      const name = random.pick(unused);
      return ask('recipe', name, `run ${name}`, name === 'r4' ? notes() : []);
    }),
    when(true, isBusy ? 1 : hasFailed ? 12 : 5, () => {
      const request = `m${world.history.length}`;
      const text = `${random.pick(['deploy', 'job', 'job', 'delegate'])} ${request}m`;
      return ask('message', request, text, random.chance(0.3) ? notes() : []);
    }),
    when(hasFailed, !isBusy ? 12 : world.history.at(-1)?.how === 'recipe' ? 60 : 2, () => {
      const { buttons, buttonIds, shown } = random.pick(failures);
      const kind = random.pick(buttons.filter((label) => RETRY_LABELS.includes(label)));
      const request = requestOf(shown.match(/\b[rm]\d+/)?.[0] ?? 'x0');
      return press({ kind, user: anyone(), request, shown }, buttonIds, kind === 'Run again…' ? {} : undefined);
    }),
    when(live.length > 0, 12, () => vote('Approve', random.pick(live), anyone())),
    when(live.length > 0, 12, async () => {
      const card = random.pick(live);
      await Promise.all(active.map((user) => vote('Approve', card, user)));
      return `everyone presses Approve for ${card.args.id}`;
    }),
    when(cards.length > live.length, 1, () => vote('Approve', random.pick(cards), anyone())),
    when(live.length > 0, 3, () =>
      vote('Edit', random.pick(live), anyone(), { canary: `${random.pick([10, 20, 90])}` }),
    ),
    when(live.length > 0, 1, () => vote('Deny', random.pick(live), anyone())),
    when(offering('Break glass…').length > 0, 1, () =>
      vote('Break glass…', random.pick(offering('Break glass…')), anyone(), { reason: 'It is down.' }),
    ),
    when(offering('Approve without a preview…').length > 0, 20, async () => {
      const card = random.pick(offering('Approve without a preview…'));
      // One at a time, since each fills in the form that was opened last.
      const users = random.chance(0.5) ? active : [anyone()];
      for (const user of users) await vote('Approve without a preview…', card, user, { reason: 'It is urgent.' });
      return `${users} approve ${card.args.id} without a preview`;
    }),
    when(showing('Try clean-up again').length > 0, 10, () => {
      const { buttonIds, shown } = random.pick(showing('Try clean-up again'));
      const request = requestOf(shown.match(/\br\d+/)?.[0] ?? 'x0');
      return press({ kind: 'Try clean-up again', user: anyone(), request }, buttonIds);
    }),
    when(offering('Allow for this thread').length > 0, 10, () =>
      vote('Allow for this thread', random.pick(offering('Allow for this thread')), anyone()),
    ),
    when(offering('Give a reason…').length > 0, 30, () => {
      const card = random.pick(offering('Give a reason…'));
      const asker = world.history.findLast(({ kind, request }) => kind === 'ask' && request === card.request)?.user;
      return vote('Give a reason…', card, random.chance(0.8) && active.includes(asker) ? asker : anyone(), {
        reason: 'INC-1',
      });
    }),
    when(true, 0.4, async () => {
      await thread.mention('new', { user: anyone() });
      return 'someone says "new"';
    }),
    when(questions.length > 0, 20, () => {
      const { buttons, buttonIds, shown } = random.pick(questions);
      const kind = random.chance(0.75) ? buttons[0] : buttons[1];
      return press({ kind, user: anyone(), request: requestOf(shown.match(/\br\d+/)?.[0] ?? 'x0') }, buttonIds);
    }),
    when(showing('Try again').length > 0, 10, () => {
      const { buttonIds } = random.pick(showing('Try again'));
      return press({ kind: 'Try again', user: anyone(), request: 'its card' }, buttonIds);
    }),
    when(
      true,
      { 'a download': 16, 'a look-up': 8, 'a write': 3, 'a preview': 3 }[story.pause?.point] ?? 1,
      async () => {
        const user = anyone();
        await thread.mention('stop', { user });
        world.history.push({ kind: 'stop', user, pause: story.pause });
        return `${user} says "stop"`;
      },
    ),
  ];
}

/** What happens around Skein. These are made only while it is idle, so that the oracle knows what it could know. */
export function events(story) {
  const { t, world, random, servers } = story;
  const waiting = world.history.findLast(({ kind, message }) => kind === 'card' && message.buttons.length > 0);
  const hasVote = waiting?.message.shown.includes('Approved by');
  const lastVoter = world.history.findLast(({ kind, refused }) => kind === 'Approve' && !refused)?.user;
  const someone = () => (lastVoter && random.chance(0.6) ? lastVoter : random.pick(PEOPLE));
  const move = (weight, make) => ({ weight: weight * (waiting ? 1 : 0.2), make });

  async function configure(changes) {
    Object.assign(world, changes);
    story.writeSettings();
    const restarts = random.chance(0.3);
    world.isReloading = true;
    await (restarts ? t.restart() : t.reload());
    await t.idle();
    world.isReloading = false;
    return `the settings get ${JSON.stringify(changes)}${restarts ? ', with a restart' : ''}`;
  }

  function changeTools(what, change) {
    for (const { tools } of servers) change(tools);
    return `the servers change ${what}`;
  }

  return [
    move(1, () => {
      const user = someone();
      world.sre = world.sre.includes(user) ? world.sre.filter((one) => one !== user) : [...world.sre, user];
      t.chat.setSre(world.sre);
      return `sre is now ${world.sre}`;
    }),
    move(
      world.deactivated.size === 0 ? (hasVote ? 14 : 4) : 0,
      () => `${[...world.deactivated.add(someone())]} is deactivated`,
    ),
    move(world.deactivated.size * (waiting ? 1 : 60), () => world.deactivated.clear() ?? 'everyone is active again'),
    move(1.5, async () => {
      const minutes = random.pick([20, 45]);
      await t.skip(minutes * MINUTE);
      return `${minutes} minutes pass`;
    }),
    move(1, () => configure({ terms: randomTerms(random), frozen: random.chance(0.15) })),
    move(world.previews ? (hasVote ? 14 : 5) : 0, () => `the cluster moves to ${++world.cluster}`),
    move(world.previews ? (world.previewFails ? 6 : 3) : 0, () => {
      world.previewFails = !world.previewFails;
      return `previews ${world.previewFails ? 'fail' : 'work again'}`;
    }),
    {
      weight: world.deactivated.has('sre1') ? 0 : world.freeze ? 3 : hasVote ? 3 : 0.6,
      async make() {
        const command = world.freeze ? 'unfreeze incident' : 'freeze incident 30d It is down.';
        // A freeze and a write of the same millisecond could be taken either way.
        await t.skip(1);
        await t.slash(command, { user: 'sre1', channel: 'private' });
        await t.idle();
        world.freeze = world.freeze ? undefined : { from: world.history.length };
        return `sre1 says "${command}"`;
      },
    },
    move(2, () => configure({ server: 1 - world.server })),
    move(0.5, () => configure({ note: `Described at ${world.history.length}.` })),
    {
      weight: 0.5,
      make() {
        world.retired = !world.retired;
        return `the model ${world.retired ? 'is retired' : 'is back'}`;
      },
    },
    move(0.5, () => t.restart().then(() => 'Skein is restarted')),
    move(!world.readOnly && waiting?.message.shown.includes('ops__job') ? 12 : 1.5, () => {
      world.readOnly = !world.readOnly;
      return changeTools(`job to readOnlyHint: ${world.readOnly}`, ({ job }) => {
        job.annotations = { readOnlyHint: world.readOnly };
      });
    }),
    move(0.5, () =>
      changeTools('the schema of deploy', ({ deploy }) => {
        deploy.inputSchema = { ...WRITE_SCHEMA, title: `${world.history.length}` };
      }),
    ),
    {
      weight: world.away ? 12 : waiting ? 1.5 : 0.3,
      async make() {
        world.away = !world.away;
        await Promise.all(servers.map((server) => (world.away ? server.stop() : server.start())));
        await t.skip(10 * SECOND);
        return `the servers ${world.away ? 'go away' : 'come back'}`;
      },
    },
  ];
}
