// The probes of a platform that need a person: one click, one form, and what Skein can then do for them.
import { setTimeout as pause } from 'node:timers/promises';
import type { Card, Click, Form, Identity, Place, Principal, Submission } from '../../chat/port.ts';
import { formatDuration } from '../../config/duration.ts';
import { newKey, patiently, type Visit } from './visit.ts';

const LABEL = 'Open the form';
const ASKING: Card = {
  lines: [[`Please press "${LABEL}", and send the form as it is. Skein will then send you two test messages.`]],
  buttons: [{ id: '?live-check', label: LABEL, style: 'primary' }],
};
const LISTED = { value: 'web', label: 'web' };
/** It has no intro, so that it fits one page on each platform. */
const FORM: Form = {
  id: 'live-check',
  title: 'Skein check',
  submit: 'Send',
  fields: [
    { key: 'text', label: 'Text', kind: 'text', required: true, value: 'hello' },
    { key: 'choice', label: 'Choice', kind: 'select', required: true, options: ['red', 'green'], value: 'green' },
    { key: 'list', label: 'Fetched list', kind: 'select', required: true, live: { reads: [] }, value: LISTED.value },
    { key: 'time', label: 'Time', kind: 'datetime', required: true, value: '2030-03-01T02:00:00Z' },
    { key: 'flag', label: 'Yes or no', kind: 'boolean', required: true, value: 'true' },
  ],
};
const ELSEWHERE = 'another Skein with the same app may have taken it';
const FOR_A_PERSON = 'streaming, private messages and look-ups';

function awaited<T>() {
  let resolve: (value: T) => void = () => {};
  const promise = new Promise<T>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

/** `groups` are the platform's own, to look up. */
export async function checkPerson(visit: Visit, place: Place, options: { waitMs: number; groups: Principal[] }) {
  const user = await askForForm(visit, place, options.waitMs);
  if (!user) return visit.skip(FOR_A_PERSON, 'they need the person who presses the button.');
  await checkMessages(visit, place, user);
  await checkLookUps(visit, place, user, options.groups);
}

/** Resolves with whoever pressed the button. */
async function askForForm(visit: Visit, place: Place, waitMs: number): Promise<Principal | undefined> {
  const { adapter, probe, signal } = visit;
  const [clicked, submitted] = [awaited<Click>(), awaited<Submission>()];
  visit.answerIn(place, {
    async click(click) {
      clicked.resolve(click);
      return { form: FORM };
    },
    submit: async (submission) => void submitted.resolve(submission),
    choices: async () => ({ state: 'listed', options: [LISTED], total: 1, chosen: LISTED }),
  });

  async function waitFor<T>(event: Promise<T>, otherwise: string): Promise<T> {
    const late = pause(waitMs, undefined, { signal, ref: false }).then(() => Promise.reject(new Error(otherwise)));
    return Promise.race([event, late]);
  }

  const wait = formatDuration(waitMs);
  let card: string | undefined;
  let user: Principal | undefined;
  await probe('click', async () => {
    const once = newKey();
    card = await patiently(() => adapter.post(place, { card: ASKING }, once));
    console.error(`      Press "${LABEL}" in the thread, and send the form. This waits for ${wait}.`);
    const advice = `If nobody pressed the button, run this again, perhaps with a longer --wait. If someone did, check where the app sends its clicks, or ${ELSEWHERE}.`;
    ({ user } = await waitFor(clicked.promise, `none arrived in ${wait}. ${advice}`));
    return undefined;
  });
  if (!user) visit.skip('form', 'no click arrived.');
  else
    await probe('form', async () => {
      const advice = `If it was not sent, run this again. If it did not open, ${ELSEWHERE}.`;
      const { values } = await waitFor(submitted.promise, `none arrived in ${wait}. ${advice}`);
      const lost = FORM.fields.filter(({ key }) => values[key] === undefined).map(({ label }) => label);
      if (lost.length > 0) throw new Error(`it came back without ${lost.join(', ')}.`);
      return undefined;
    });

  // Also after Ctrl-C, since nothing would answer the button. A refused edit has failed on its own line.
  const closed: Card = { lines: [['This check no longer waits. Its report is in the terminal.']] };
  await patiently(async () => card && adapter.edit(place, card, { card: closed })).catch(() => {});
  return user;
}

async function checkMessages({ adapter, probe }: Visit, place: Place, user: Principal): Promise<void> {
  await probe('stream an answer', async () => {
    const once = newKey();
    const soFar = (text: string) => ({ markdown: adapter.format(text), streamingTo: user });
    const id = await patiently(() => adapter.post(place, soFar('This answer '), once));
    await patiently(() => adapter.edit(place, id, soFar('This answer came in ')));
    await patiently(() => adapter.edit(place, id, { markdown: adapter.format('This answer came in three parts.') }));
    return undefined;
  });
  await probe('show a private message', async () => {
    const card = { lines: [[{ mention: user }, ', only you can see this test message.']] };
    await patiently(() => adapter.postPrivately(place, user, card));
    return undefined;
  });
  const { openDirect } = adapter;
  if (openDirect)
    await probe('send a direct message', async () => {
      await patiently(() => openDirect(user, { lines: [['This is a test message from skein doctor --live.']] }));
      return undefined;
    });
}

/** No name or address goes in the report, so that it can be shared. */
async function checkLookUps({ adapter, probe, skip }: Visit, place: Place, user: Principal, groups: Principal[]) {
  const { nameOf, findByEmail, membersOf } = adapter;
  let identity: Identity | undefined;
  await probe('look up a person', async () => {
    identity = await patiently(() => adapter.identify(user, place, [], true));
    if (!identity.active) throw new Error('the platform does not know the person who pressed the button.');
    return identity.trusted ? undefined : 'they may use Skein here only if skein.yaml gives them access';
  });
  if (nameOf)
    await probe('name a mention', async () => {
      const mention = `@${user.slice(adapter.platform.length + 1)}`;
      if (!(await patiently(() => nameOf(mention)))) throw new Error('no name came back.');
      return undefined;
    });

  const email = identity?.email ?? { missing: 'the person was not found.' };
  if (findByEmail && 'missing' in email) skip('find a person by e-mail', email.missing);
  else if (findByEmail && 'address' in email)
    await probe('find a person by e-mail', async () => {
      if ((await patiently(() => findByEmail(email.address))) !== user)
        throw new Error('their own address did not lead to them.');
      return undefined;
    });

  const [group] = groups;
  if (!group) return skip('look up a group', 'no group in skein.yaml names one of this platform.');
  await probe('look up a group', async () => {
    const isIn = (await patiently(() => adapter.identify(user, place, [group], true))).groups.includes(group);
    const members = membersOf && (await patiently(() => membersOf(group)));
    if (members?.length === 0) throw new Error(`${group} has no members.`);
    return `the person who pressed the button is ${isIn ? 'in' : 'not in'} ${group}`;
  });
}
