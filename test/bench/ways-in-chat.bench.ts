// The features that only chat has, on each platform, at a usual size and at ten times that, in the real process.
import { expect, test } from 'vitest';
import { startProcess } from '../support/bot.ts';
import { parameter, stepsOf } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';
import { CHATS, check, eventually, medianOf, times, words } from './growth.ts';
import { timed } from './rig.ts';

const HOOK_TOKEN = 'hook-0123456789abcdefghijkl';
const ESCALATE_MS = 1000;

const shows = (thread, text) => eventually(() => thread.text().includes(text));

/** `measure` gives the time of one round, in ms. */
const FEATURES = {
  'A mention under earlier replies': {
    size: 5,
    async measure(t, size) {
      const { thread, channel } = await t.say(words(200));
      for (let count = 0; count < size; count++) await t.say(words(200), { user: 'ops', thread });
      t.model.script('It is over.');
      const place = t.threadAt(thread, channel);
      return timed(() => place.mention('What happened?').then(() => shows(place, 'It is over.')));
    },
  },

  "A form, by its value's characters": {
    size: 250,
    setUp: () => ({
      recipes: {
        go: { parameters: [parameter('note')], steps: [{ tool: 'ops__echo', args: { note: '{{ note }}' } }] },
      },
    }),
    measure: (t, size) =>
      timed(async () => {
        t.fake.views.length = 0;
        await t.slash('go');
        await shows(await t.opened(() => t.fill({ note: words(size) })), 'Finished');
      }),
  },

  'A search of a live list, by its choices': {
    size: 500,
    setUp(size) {
      const options_from = { tool: 'ops__watch', args: { size }, items: 'data' };
      const parameters = [{ ...parameter('service', 'select'), options_from }];
      const steps = [{ tool: 'ops__echo', args: { service: '{{ service }}' } }];
      return { recipes: { pick: { parameters, steps } }, config: { commands: { choose: 'pick' } } };
    },
    async measure(t, size, round) {
      t.ops.tools.watch.run = () => say(JSON.stringify(times(size, (n) => `${words(20)} #${n}.`)));
      const wanted = `#${size - 1 - round}.`;
      const search =
        t.chat.platform === 'slack'
          ? () => t.fake.suggest(t.fake.views.at(-1), 'service', wanted)
          : () => t.fake.autocomplete({ command: '/choose', focused: 'service', options: { service: wanted } });
      if (t.chat.platform === 'slack' && round === 0) {
        await t.slash('pick');
        await eventually(() => JSON.stringify(t.fake.views).includes('external_select'));
      }
      // The first round waits for the list.
      while (round === 0 && !JSON.stringify(await search()).includes(wanted));
      return timed(async () => expect(JSON.stringify(await search())).toContain(wanted));
    },
  },

  'A webhook, by its alerts': {
    size: 50,
    setUp: () => ({
      env: { HOOK_TOKEN },
      recipes: {
        triage: { parameters: [parameter('hosts')], steps: [{ tool: 'ops__echo', args: { hosts: '{{ hosts }}' } }] },
      },
      config: ({ chat }) => ({
        webhooks: {
          alerts: {
            recipe: 'triage',
            channel: `${chat.platform}:${chat.channels.general}`,
            token_env: 'HOOK_TOKEN',
            parameters: { hosts: "{{ body.alerts | map(attribute='host') | unique | length }}" },
          },
        },
      }),
    }),
    measure(t, size) {
      const body = JSON.stringify({ alerts: times(size, () => ({ host: words(10), summary: words(500) })) });
      const headers = { authorization: `Bearer ${HOOK_TOKEN}` };
      const post = () => fetch(`${t.bot.url}/hooks/alerts`, { method: 'POST', headers, body });
      return timed(async () => shows(await t.opened(post), 'Finished'));
    },
  },

  'The last page of cards that escalate together, past its time': {
    size: 1,
    setUp: () => ({
      recipes: { go: { steps: stepsOf('job') } },
      config: {
        default_approve: { by: 'sre', escalate: [{ after: `${ESCALATE_MS / 1000}s`, to: 'sre', tool: 'ops__status' }] },
      },
    }),
    async measure(t, size) {
      t.ops.calls.length = 0;
      const ms = await timed(async () => {
        await Promise.all(times(size, (n) => t.slash('go', { user: ['dev', 'ops'][n % 2] })));
        await eventually(() => t.ops.calls.length === size);
      });
      return ms - ESCALATE_MS;
    },
  },
};

test.each(Object.entries(FEATURES))('%s', async (title, { size: usual, setUp, measure }) => {
  const rows = {};
  for (const [way, platform] of Object.entries(CHATS))
    for (const [name, size] of Object.entries({ usual, large: usual * 10 })) {
      const t = await startProcess(platform, setUp?.(size));
      rows[way] = { ...rows[way], [name]: await medianOf((round) => measure(t, size, round)) };
      await t.bot.kill();
    }
  check(`${title}: ${usual} and ${usual * 10}, in ms`, rows);
});
