// A core with callers, and the means to call it as a pipeline or a coding agent would.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { onTestFinished } from 'vitest';
import { startCore } from './core.ts';
import { until } from './process.ts';
import { ASKS_TWO, giveTargets, set } from './targets.ts';

export const CI_TOKEN = 'ci-0123456789abcdefghijklmn';
export const OTHER_TOKEN = 'other-0123456789abcdefghijk';
export const CHANNEL = 'slack:CGENERAL';

export const ROLLOUT = {
  parameters: [{ key: 'version', input_type: 'string', requirement: 'required', pattern: '[0-9.]+' }],
  steps: [{ id: 'deploy', ...set('api', '{{ version }}') }],
  outputs: { deployed: '{{ version }}' },
};

const REACH = { channel: CHANNEL, recipes: ['rollout'], tools: ['ops__get', 'ops__set'] };

/** `send` and `connect` take the token of the caller `ci` unless they are given another. */
export function callersOf(url) {
  async function send(path, { body = undefined, token = CI_TOKEN, headers = {}, method = body ? 'POST' : 'GET' } = {}) {
    const response = await fetch(`${await url()}/api/v1${path}`, {
      method,
      headers: { authorization: `Bearer ${token}`, ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    return { status: response.status, ...(await response.json()) };
  }

  async function connect(token = CI_TOKEN, options = {}) {
    const client = new Client({ name: 'agent', version: '1.0.0' }, options);
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL(`${await url()}/mcp`), { requestInit }));
    onTestFinished(() => client.close());
    async function call(name, args = {}) {
      const { content, isError } = await client.callTool({ name, arguments: args });
      const { text } = content[0];
      return { text, isError, id: /Its id is ([\w-]+)/.exec(text)?.[1] };
    }
    return { client, call, names: async () => (await client.listTools()).tools.map(({ name }) => name) };
  }

  return { send, connect, post: (body, options = {}) => send('/runs', { ...options, body }) };
}

/** `ci` adds to the entry of that caller. `/mcp` does not wait, unless `wait` says so. */
export async function startApi({
  ci = {},
  people = {},
  wait = 0,
  recipes = {},
  values = {},
  faults = {},
  env = {},
  ...config
} = {}) {
  const api = {
    callers: {
      ci: { ...REACH, token_env: 'CI_TOKEN', by: ['sre'], ...ci },
      other: { ...REACH, token_env: 'OTHER_TOKEN' },
    },
    people: { ...REACH, allow: ['sre', 'slack:UDEV'], ...people },
    wait,
  };
  const t = await startCore({
    recipes: { rollout: ROLLOUT, ...recipes },
    env: { CI_TOKEN, OTHER_TOKEN, ...env },
    config: { rules: ASKS_TWO, api, aliases: { Octocat: 'slack:USRE1', dependabot: 'nobody' }, ...config },
  });
  const thread = async (index = -1) => {
    await t.idle();
    const { root, thread: id } = await until(() => t.chat.roots().at(index));
    return t.threadAt(id, root.channel, { root });
  };
  return {
    t,
    api,
    ...giveTargets(t, values, faults),
    ...callersOf(t.url),
    thread,
    /** In the newest thread. */
    async press(label, ...users) {
      for (const user of users) await (await thread()).click(label, user).then(t.idle);
    },
    async tokenOf(user, name = 'laptop') {
      return (await t.slash(`token ${name}`, { user })).secret;
    },
  };
}
