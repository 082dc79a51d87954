import { must, refuse, requireArgs } from './errors.ts';
import { onWire } from './events.ts';
import { BOT_ID, findUser, joinedChannel, openDirect, visibleChannel } from './workspace.ts';

function inRange({ ts }, { oldest, latest, inclusive }) {
  if (ts === oldest || ts === latest) return Boolean(inclusive);
  return (!oldest || Number(ts) > Number(oldest)) && (!latest || Number(ts) < Number(latest));
}

function listed(message, args) {
  const { metadata, ...fields } = onWire(message);
  return args.include_all_metadata ? { ...fields, metadata } : fields;
}

function page(messages, args) {
  const start = args.cursor ? Number(args.cursor.match(/^from:(\d+)$/)?.[1]) : 0;
  must(Number.isInteger(start), 'invalid_cursor', 'the cursor did not come from Slack');
  const end = start + args.limit;
  const matching = messages.filter((message) => inRange(message, args));
  const has_more = end < matching.length;
  return {
    messages: matching.slice(start, end).map((message) => listed(message, args)),
    has_more,
    response_metadata: { next_cursor: has_more ? `from:${end}` : '' },
  };
}

export const directoryMethods = {
  'auth.test': (state) => ({
    url: `${state.origin}/`,
    team: 'Test workspace',
    team_id: state.team,
    user: state.users.get(state.botUser)?.name,
    user_id: state.botUser,
    bot_id: BOT_ID,
    is_enterprise_install: false,
  }),

  'apps.connections.open': (state) => ({ url: `${state.origin.replace('http', 'ws')}/socket` }),

  'users.info'(state, args) {
    requireArgs(args, 'user');
    const user = findUser(state, args.user);
    const { email: _email, ...profile } = user.profile ?? {};
    return { user: state.scopes.includes('users:read.email') ? user : { ...user, profile } };
  },

  'users.lookupByEmail'(state, args) {
    requireArgs(args, 'email');
    if (!state.scopes.includes('users:read.email')) refuse('missing_scope');
    const user = [...state.users.values()].find(({ profile, deleted }) => !deleted && profile?.email === args.email);
    return { user: user ?? refuse('users_not_found') };
  },

  'usergroups.users.list'(state, args) {
    requireArgs(args, 'usergroup');
    return { users: state.groups.get(args.usergroup) ?? refuse('no_such_subteam') };
  },

  'conversations.info'(state, args) {
    requireArgs(args, 'channel');
    return { channel: visibleChannel(state, args.channel) };
  },

  'conversations.open'(state, args) {
    requireArgs(args, 'users');
    return { channel: { id: openDirect(state, args.users).id } };
  },

  'conversations.history'(state, args) {
    requireArgs(args, 'channel');
    joinedChannel(state, args.channel);
    const top = state.messages.filter(({ channel, thread_ts, ts, deleted }) => {
      return channel === args.channel && !deleted && (thread_ts ?? ts) === ts;
    });
    return page(top.reverse(), { limit: 100, ...args });
  },

  'conversations.replies'(state, args) {
    requireArgs(args, 'channel', 'ts');
    joinedChannel(state, args.channel);
    const thread = state.messages
      .filter((message) => message.channel === args.channel && !message.deleted)
      .filter((message) => message.ts === args.ts || message.thread_ts === args.ts);
    if (thread.length === 0) refuse('thread_not_found');
    return page(thread, { ...args, limit: Math.min(args.limit || Infinity, state.limits.repliesPerPage) });
  },
};
