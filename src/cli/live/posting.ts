// The probes of a platform that need no person.
import { setTimeout as pause } from 'node:timers/promises';
import type { Attachment, Card, Content, Place } from '../../chat/port.ts';
import { systemClock } from '../../common/clock.ts';
import { newKey, patiently, type Visit } from './visit.ts';

const OPENING: Card = {
  lines: [
    [{ strong: 'Skein is checking itself' }],
    ['Nothing in this thread runs a tool. You can delete it afterwards.'],
  ],
};
const MARKDOWN = `## Sample answer

It has **bold** text, \`code\` and a list:

- one
- two

| Pod | State |
|---|---|
| web | ready |

\`\`\`sh
echo done
\`\`\``;
const [EDITED, REMOVED] = ['This card was edited.', 'This message should have been removed.'];
const FILE = { name: 'skein-check.txt', bytes: new TextEncoder().encode('Uploaded by skein doctor --live.\n') };
const HISTORY_LIMIT = 50;
const FILE_WAIT_S = 15;

/** Uses each kind of span and line. */
const sampleCard = (title: string): Content => ({
  card: {
    lines: [
      [{ strong: title }],
      [
        { code: 'replicas' },
        ' at ',
        { time: systemClock.now() },
        ', ',
        { link: 'https://example.com/', label: 'a link' },
      ],
      { block: '-replicas: 2\n+replicas: 3', language: 'diff' },
    ],
  },
});

export async function openThread({ adapter, probe }: Visit, channel: string): Promise<Place | undefined> {
  let place: Place | undefined;
  await probe('open a thread', async () => {
    const once = newKey();
    const opened = await patiently(() => adapter.open(channel, 'Skein check', OPENING, once));
    place = { channel: opened.channel, thread: opened.thread };
    // The link names the workspace, so it stays out of the report.
    if (opened.link) console.error(`      The thread is at ${opened.link}`);
    return undefined;
  });
  return place;
}

export async function checkPosting({ adapter, probe, skip, signal }: Visit, place: Place): Promise<void> {
  const post = (content: Content, once = newKey()) => patiently(() => adapter.post(place, content, once));
  const edit = (id: string, content: Content | null) => patiently(() => adapter.edit(place, id, content));
  const read = () => patiently(() => adapter.history(place, undefined, HISTORY_LIMIT));

  let card = '';
  const hasPosted = await probe('post a card', async () => {
    card = await post(sampleCard('This card should have been edited.'));
    return undefined;
  });
  const hasEdited = hasPosted && (await probe('edit a card', async () => void (await edit(card, sampleCard(EDITED)))));
  if (!hasPosted) skip('edit a card', 'no card was posted.');
  await probe('post Markdown', async () => void (await post({ markdown: adapter.format(MARKDOWN) })));
  const hasRemoved = await probe(
    'remove a message',
    async () => void (await edit(await post({ markdown: REMOVED }), null)),
  );
  await probe('find a post again', async () => {
    const [content, once] = [{ markdown: 'This message should appear once.' }, newKey()];
    const first = await post(content, once);
    if ((await post(content, { ...once, unsure: true })) !== first)
      throw new Error('it was posted a second time, so a message could repeat after a lost connection.');
    return undefined;
  });
  const hasUploaded = await probe('upload a file', async () => void (await post({ file: FILE })));
  const hasRead = await probe('read the thread', async () => {
    const posts = await read();
    const shows = (words: string) => posts.some(({ text }) => text.includes(words));
    if (posts.length === 0) throw new Error('it came back empty.');
    if (hasEdited && !shows(EDITED)) throw new Error("it does not show the card's edit.");
    if (hasRemoved && shows(REMOVED)) throw new Error('it still shows the message that was removed.');
    return undefined;
  });

  /** A platform may add the file's message some time after the upload. */
  async function findFile(): Promise<Attachment> {
    for (let waited = 0; waited < FILE_WAIT_S; waited++) {
      const file = (await read()).flatMap(({ files }) => files).find(({ name }) => name === FILE.name);
      if (file) return file;
      await pause(1000, undefined, { signal });
    }
    throw new Error(`the uploaded file was not in the thread after ${FILE_WAIT_S} s.`);
  }
  if (!hasUploaded || !hasRead) skip('download a file', 'that needs the upload, and reading the thread.');
  else
    await probe('download a file', async () => {
      const bytes = await adapter.download(await findFile(), adapter.limits.upload);
      if (Buffer.compare(bytes, FILE.bytes) !== 0) throw new Error('what came back is not what was uploaded.');
      return undefined;
    });

  const { permalink, signal: setStatus } = adapter;
  if (permalink)
    await probe('link to the thread', async () => {
      if (!(await patiently(() => permalink(place)))) throw new Error('no link came back.');
      return undefined;
    });
  if (setStatus)
    await probe("set the thread's status", async () => {
      for (const activity of ['working', 'waiting', 'idle'] as const) await patiently(() => setStatus(place, activity));
      return 'only an app that is declared an agent has one';
    });
}
