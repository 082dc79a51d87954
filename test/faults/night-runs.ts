// The kill test's runbook that is left alone: one card, a time, a block's lock, and a called recipe for each host,
// whose writes are a task and a call with tries, and carry a secret. The host `b` always fails, and its loop goes on.
import { setTimeout as pause } from 'node:timers/promises';
import { expect } from 'vitest';
import { parameter } from '../support/scenario.ts';
import { say } from '../support/servers/ops.ts';
import { AS_TASK } from '../support/servers/ops-tasks.ts';

export const NIGHT_KEY = 'Zq8v"Lm2 Xw9/Rt4&Kp7';

const TRIES = 2;
/** A write that is sent at the end of its window arrives a little later. */
const ON_ITS_WAY_MS = 2000;

/** By recipe, its `latest` in seconds. A kill often makes `brief` miss its time, and nobody approves `refused`. */
export const NIGHT_KINDS = { night: 3600, brief: 3, refused: 3600 };

const write = (tool, what, key = undefined) => ({ tool: `ops__night_${tool}`, args: { id: '{{ id }}', what, key } });

const HOST = {
  parameters: [parameter('id'), parameter('host'), parameter('key', 'secret')],
  steps: [
    { ...write('task', 'drain {{ host }}', '{{ key }}'), undo: write('task', 'undo {{ host }}', '{{ key }}') },
    { ...write('call', 'boot {{ host }}', '{{ key }}'), tries: TRIES, every: '1s' },
  ],
  finally: [write('call', 'leave {{ host }}', '{{ key }}')],
};

const night = (latest) => ({
  approve: 'together',
  parameters: [parameter('id'), parameter('lane'), parameter('when')],
  steps: [
    { id: 'key', tool: 'ops__night_key', secret: true },
    {
      ...{ at: '{{ when }}', latest: `${latest}s`, lock: 'lane-{{ lane }}', lock_wait: '1h' },
      steps: [
        {
          ...{ recipe: 'host', values: { id: '{{ id }}', host: '{{ item }}', key: '{{ steps.key.text }}' } },
          ...{ for_each: ['a', 'b', 'c'], at_once: 2, max_failures: 1 },
        },
      ],
    },
  ],
  finally: [write('call', 'end'), { notify: 'The night is over: {{ ending }}.', to: ['requester'] }],
});

export const NIGHT_RECIPES = {
  host: HOST,
  ...Object.fromEntries(Object.entries(NIGHT_KINDS).map(([kind, latest]) => [kind, night(latest)])),
};

const WRITES = ['ops__night_call', 'ops__night_task'];

export const NIGHT_RULES = [
  { tool: WRITES, approve: {} },
  { tool: WRITES, deny: 'Use a runbook.', except_in: Object.keys(NIGHT_RECIPES) },
];

/** What a run that nothing cuts short writes, in the order that holds for each host. */
const WHOLE_NIGHT = {
  a: ['drain', 'boot', 'boot', 'leave'],
  b: ['drain', 'boot', 'boot', 'undo', 'leave'],
  c: ['drain', 'boot', 'leave'],
};

/** Gives `ops` the runbook's tools. A task goes on for as long as `onTask` does, if that is set. */
export function serveNights(ops) {
  const nights = { writes: [], onTask: undefined };
  async function run({ id, what, key }, { polled }) {
    const [verb, host] = what.split(' ');
    const isFirst = !nights.writes.some((one) => one.id === id && one.what === what);
    const fails = verb === 'boot' && (host === 'b' || (host === 'a' && isFirst));
    nights.writes.push({ id, what, verb, host, key, at: Date.now() });
    await polled?.then(() => nights.onTask?.(id, what));
    await pause(100);
    return { ...say(`${fails ? 'It did not boot' : 'Done'}, with ${key}.`), isError: fails };
  }
  const fetchKey = { annotations: { readOnlyHint: true }, run: () => say(NIGHT_KEY) };
  Object.assign(ops.tools, { night_call: { run }, night_task: { run, ...AS_TASK }, night_key: fetchKey });
  return nights;
}

const verbsOn = (writes, id, host) =>
  writes.filter((write) => write.id === id && write.host === host).map(({ verb }) => verb);

/** `runs` have the `id`, `kind`, `lane` and `when` that they were asked for with, and their `replies`. */
export function expectSoundNights(runs, writes) {
  expect(
    writes.filter(({ id }) => !runs.some((run) => run.id === id)),
    'writes outside a runbook',
  ).toEqual([]);
  expect(
    writes.filter(({ host, key }) => host && key !== NIGHT_KEY),
    'writes without the secret',
  ).toEqual([]);
  for (const run of runs) expectSoundNight(run, writes);
  for (const lane of new Set(runs.map((run) => run.lane))) {
    const isInLane = ({ id, verb }) => verb !== 'end' && runs.find((run) => run.id === id).lane === lane;
    const holders = writes
      .filter(isInLane)
      .map(({ id }) => id)
      .filter((id, index, all) => id !== all[index - 1]);
    expect(holders, `who wrote under the lock of lane ${lane}`).toEqual([...new Set(holders)]);
  }
}

function expectSoundNight({ id, kind, when, replies }, writes) {
  const own = writes.filter((write) => write.id === id);
  const texts = replies().map(({ shown }) => shown);
  const story = `${kind} ${id} wrote ${own.map(({ what }) => what)}, and says:\n${texts.join('\n')}`;
  if (kind === 'refused') expect(own, story).toEqual([]);

  for (const [host, whole] of Object.entries(WHOLE_NIGHT)) {
    const verbs = verbsOn(writes, id, host);
    // A kill may cost a host any of its writes, but never adds one. A host that had ended well is undone after its finally.
    const cutShort = new RegExp(`^(drain (boot ){0,${host === 'c' ? 1 : TRIES}}(undo )?)?(leave )?$`);
    const wasUndoneLater = host !== 'b' && `${verbs}` === `${whole},undo`;
    if (!wasUndoneLater) expect(verbs.map((verb) => `${verb} `).join(''), story).toMatch(cutShort);
  }
  expect(own.filter(({ verb }) => verb === 'end').length, story).toBeLessThanOrEqual(1);

  const notes = texts.filter((text) => text.includes('The night is over'));
  expect(notes.length, story).toBeLessThanOrEqual(1);

  const first = own.find(({ verb }) => verb === 'drain');
  if (first) {
    expect(first.at, story).toBeGreaterThanOrEqual(when);
    expect(first.at, story).toBeLessThan(when + NIGHT_KINDS[kind] * 1000 + ON_ITS_WAY_MS);
  }
  if (texts.some((text) => text.startsWith('Finished'))) {
    for (const [host, verbs] of Object.entries(WHOLE_NIGHT)) expect(verbsOn(writes, id, host), story).toEqual(verbs);
    expect(notes.join(), story).toContain('over: finished.');
    expect(texts.join('\n'), story).toMatch(/\(b\): It did not boot/);
  }
}
