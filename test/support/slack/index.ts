import { pressStop } from './agents.ts';
import { deliver } from './delivery.ts';
import { addFault, enforceRateLimits } from './faults.ts';
import { hostFile } from './files.ts';
import { click, clickPayload, command, enter, say, seed, submit, suggest } from './people.ts';
import { listen } from './server.ts';
import { expireStreams } from './streams.ts';
import { httpTransport, socketTransport } from './transports.ts';
import { BOT_ID, BOT_TOKEN, createState } from './workspace.ts';

const TRANSPORTS = { socket: socketTransport, http: httpTransport };

/** A Slack on loopback for the real SDKs to talk to. It enforces Slack's limits and records what the bot did. */
export async function startSlack({ transport = 'socket', botUser = 'UBOT', team = 'T1', agent = false } = {}) {
  const state = createState({ botUser, team, agent });
  const server = await listen(state);
  state.transport = TRANSPORTS[transport](state, server);

  const { users, groups, channels, scopes, limits } = state;
  const { messages, ephemerals, views, files, calls, pings, violations } = state;

  return {
    env: { SLACK_API_URL: `${state.origin}/api/`, SLACK_BOT_TOKEN: BOT_TOKEN, ...state.transport.env },
    pointAt: (url) => state.transport.pointAt(url),
    connected: () => state.transport.connected(),
    async close() {
      state.transport.close();
      await new Promise((resolve) => server.close(resolve).closeAllConnections());
    },

    // The workspace, for tests to change.
    users,
    groups,
    channels,
    scopes,
    limits,
    hostFile: (file) => hostFile(state, file),

    // What people do.
    say: (fields) => say(state, fields),
    seed: (fields) => seed(state, fields),
    deliver: (payload) => deliver(state, payload),
    retry: (payload, attempt) => deliver(state, payload, attempt),
    command: (fields?) => command(state, fields),
    click: (message, label, options?) => click(state, message, label, options),
    clickPayload: (message, label, options?) => clickPayload(state, message, label, options),
    submit: (view, answers?, options?) => submit(state, view, answers, options),
    enter: (view, key, value, options?) => enter(state, view, key, value, options),
    suggest: (view, key, text, options?) => suggest(state, view, key, text, options),
    pressStop: (place, options?) => pressStop(state, place, options),

    // What the bot did.
    socketsOpened: () => state.transport.opened?.() ?? 0,
    statuses: (thread) => state.statuses.get(thread) ?? [],
    messages,
    replies: (ts) =>
      messages.filter(({ thread_ts, bot_id, deleted }) => thread_ts === ts && bot_id === BOT_ID && !deleted),
    ephemerals,
    views,
    files,
    calls,
    pings,
    violations,

    // What goes wrong.
    fail: (method, fault) => addFault(state, method, fault),
    expireStreams: () => expireStreams(state),
    disconnect: (options?) => state.transport.disconnect(options),
    stall: () => state.transport.stall(),
    enforceRateLimits: (options?) => enforceRateLimits(state, options),
  };
}
