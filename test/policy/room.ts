// The real runtime, store and gate in this process, behind a chat platform that lives in memory.

import { randomUUID } from 'node:crypto';
import { assemble } from '../../src/app/assemble.ts';
import { loadConfig } from '../../src/app/config.ts';
import { folderWith } from '../support/process.ts';

const PLACE = { channel: 'CROOM', thread: '1' };
const unpaced = { everyMs: 0, perMinute: Infinity };

/** `isMember` answers for the user group slack:SSRE. */
export function createRoom(recipe, isMember) {
  const { dir, write } = folderWith({ 'recipes/ship.yaml': { title: 'Ship', description: 'Ships.', ...recipe } });
  /** Each version of the approval card, as people saw it, oldest first. */
  const cards = [];
  let app;
  let host;

  function draw(content) {
    const buttons = Object.fromEntries((content?.card?.buttons ?? []).map(({ label, id }) => [label, id]));
    if (!buttons.Approve || cards.some((card) => card.buttons.Approve === buttons.Approve)) return;
    cards.push({ buttons, args: JSON.parse(content.card.lines.find((line) => line.block).block) });
  }

  const adapter = {
    platform: 'slack',
    limits: { text: 4000, card: 4000, buttons: 10, field: 3000, upload: 0, stream: unpaced, progress: unpaced },
    format: (markdown) => markdown,
    ready: () => true,
    start: async () => {},
    stop: async () => {},
    postPrivately: async () => {},
    history: async () => [],
    open: async () => ({ ...PLACE, private: false }),
    edit: async (_place, _id, content) => draw(content),
    async post(_place, content, { key }) {
      draw(content);
      return key;
    },
    identify: async (user, _where, groups) => ({ name: user, trusted: true, groups: isMember(user) ? groups : [] }),
  };

  const by = (user, where = PLACE) => ({ id: randomUUID(), user, where });

  /** As when it is killed: it stores nothing more, not even how its calls ended. */
  async function stop() {
    if (!app) return;
    app.database.write = () => Promise.reject(new Error('killed'));
    await app.close(0);
  }

  return {
    cards,
    stop,
    async start(settings) {
      await stop();
      write('skein.yaml', { recipes: ['recipes'], groups: { sre: ['slack:SSRE'] }, ...settings });
      app = await assemble(loadConfig({}, dir), [adapter], { logLevel: 'silent' });
      host = app.inboundHandlerFor(adapter);
    },
    async run(user) {
      app.runtime.serve('slack');
      await host.command({ ...by(user, { channel: PLACE.channel }), name: 'skein', text: 'ship' });
      const { id } = await app.database.db.selectFrom('threads').select('id').executeTakeFirstOrThrow();
      await app.runtime.settled(id);
    },
    settled() {
      // Sweeps now, so that a timer that has come due is not waited for.
      app.runtime.serve('slack');
      return host.settled(PLACE);
    },
    click: (user, card, label) => host.click({ ...by(user), button: card.buttons[label] }),
    async edit(user, card, changes) {
      const { form } = (await host.click({ ...by(user), button: card.buttons.Edit })) ?? {};
      if (!form) return;
      const values = Object.fromEntries(form.fields.map(({ key, value }) => [key, `${changes[key] ?? value}`]));
      await host.submit({ ...by(user), form: form.id, values });
    },
  };
}
