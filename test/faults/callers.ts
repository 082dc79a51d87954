// The kill test's callers. Like a pipeline or a coding agent, each sends its request again until it knows how it ended.
import { expect } from 'vitest';
import { CI_TOKEN, callersOf } from '../support/api.ts';
import { until } from '../support/process.ts';

/** `write` runs unasked, `job` has a card, and `runbook` undoes its writes. */
export const CALLER_KINDS = { holder: ['ci', 'person'], door: ['http', 'mcp'], what: ['write', 'job', 'runbook'] };

/** The named caller's threads are on Discord, and the person's on Slack. */
export function apiOn({ discord }) {
  const reach = { recipes: ['runbook'], tools: ['ops__write', 'ops__job'], per_minute: 10_000 };
  const ci = {
    token_env: 'CI_TOKEN',
    channel: `discord:${discord.channels.general}`,
    by: `discord:${discord.ids.dev}`,
  };
  const people = { allow: 'slack:UDEV', channel: 'slack:CGENERAL' };
  return { callers: { ci: { ...reach, ...ci } }, people: { ...reach, ...people }, wait: 0 };
}

export async function tokenOn({ fake, ids, channels }, user) {
  const seen = fake.views.length;
  await fake.command({ text: 'token laptop', user: ids[user], channel: channels.general });
  return until(() => JSON.stringify(fake.views.slice(seen)).match(/skein_pt_[\w-]+/)?.[0]);
}

export function createCallers(personalToken) {
  const requests = [];
  const tokenOf = ({ holder }) => (holder === 'ci' ? CI_TOKEN : personalToken);
  let [api, clients] = [undefined, undefined];

  async function start(request) {
    const { id, door, what, holder } = request;
    const token = tokenOf(request);
    if (door === 'http') {
      const body = what === 'runbook' ? { recipe: what, values: { id } } : { tool: `ops__${what}`, args: { id } };
      return api.post(body, { token, headers: { 'idempotency-key': id } });
    }
    clients[holder] ??= api.connect(token);
    return (await clients[holder]).call(what === 'runbook' ? 'run__runbook' : `ops__${what}`, { id });
  }

  async function read(request) {
    const run = await api.send(`/runs/${request.runs[0]}`, { token: tokenOf(request) });
    if (run.ending) request.endings.push(`${run.ending}: ${run.text}`);
  }

  /** A kill may cut off any answer. */
  async function send(request) {
    try {
      const { id } = await start(request);
      if (id) await read(Object.assign(request, { runs: [...request.runs, id] }));
    } catch (error) {
      request.lastError = error.message;
    }
  }

  const open = () => requests.filter(({ endings }) => endings.length === 0);

  return {
    requests,
    turnTo({ url }) {
      [api, clients] = [callersOf(() => url), {}];
    },
    ask: (kind) => send(requests[requests.push({ ...kind, id: `c${requests.length}`, runs: [], endings: [] }) - 1]),
    /** Resolves with the requests that have no ending yet. */
    repeat: () => Promise.all(open().map(send)).then(open),
    readAll: () => Promise.all(requests.map(read)),
  };
}

/** `writes` are the ids that the server got, in order. */
export function expectTrueEndings(requests, writes) {
  for (const request of requests) {
    const { id, what, runs, endings } = request;
    const own = writes.filter((write) => write.split(' ')[0] === id);
    const story = `${JSON.stringify(request)} wrote ${own}`;
    expect([new Set(runs).size, new Set(endings).size], story).toEqual([1, 1]);
    const [told] = endings;
    // Only a kill keeps a request from its whole work, and the caller then hears of it.
    if (/outcome is unknown|Outcome unknown|Skein stopped each time/.test(told)) continue;
    const whole = what === 'runbook' ? ['a', 'b', 'b undo', 'a undo'].map((step) => `${id} ${step}`) : [id];
    expect([told.split(':')[0], own], story).toEqual([what === 'runbook' ? 'check_failed' : 'finished', whole]);
  }
}
