import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { slackManifest } from '../../../adapters/slack/manifest.ts';

const root = new URL('../../../', import.meta.url);
const read = (path) => readFileSync(new URL(path, root), 'utf8');
const each = (access) => ['channels', 'groups', 'im', 'mpim'].map((kind) => `${kind}:${access}`);

const NEEDS = {
  'auth.test': [],
  'apps.connections.open': [],
  'views.open': [],
  'views.update': [],
  'chat.getPermalink': [],
  'chat.postMessage': ['chat:write'],
  'chat.postEphemeral': ['chat:write'],
  'chat.update': ['chat:write'],
  'chat.delete': ['chat:write'],
  'chat.startStream': ['chat:write'],
  'chat.appendStream': ['chat:write'],
  'chat.stopStream': ['chat:write'],
  'conversations.history': each('history'),
  'conversations.replies': each('history'),
  'conversations.info': each('read'),
  'files.info': ['files:read'],
  filesUploadV2: ['files:write'],
  'users.info': ['users:read'],
  'usergroups.users.list': ['usergroups:read'],
  app_mention: ['app_mentions:read'],
  'message.channels': ['channels:history'],
  'message.groups': ['groups:history'],
  'message.im': ['im:history'],
  'message.mpim': ['mpim:history'],
};

const AGENT_NEEDS = { 'agents.sessions.setStatus': ['assistant:write'], agent_session_stopped: [] };

const EMAIL_NEEDS = { 'users.lookupByEmail': ['users:read.email'] };

const manifest = slackManifest({ shortcuts: [] });

test('slack-manifest.json is the default manifest', () => {
  expect(JSON.parse(read('slack-manifest.json'))).toEqual(manifest);
});

test('the scopes cover the methods and events in use, with none spare', () => {
  const source = readdirSync(new URL('adapters/slack', root)).map((file) => read(`adapters/slack/${file}`));
  const calls = source.join('').matchAll(/\b(?:client|uploader)((?:\s*\.\w+)+)\(/g);
  const methods = [...calls].map(([, path]) => path.replace(/\s/g, '').slice(1));
  const agent = slackManifest({ shortcuts: [], agent: true, email: true });
  const all = { ...NEEDS, ...AGENT_NEEDS, ...EMAIL_NEEDS };
  const scopesFor = (needs) => new Set(['commands', ...Object.values(needs).flat()]);
  expect(new Set([...methods, ...agent.settings.event_subscriptions.bot_events])).toEqual(new Set(Object.keys(all)));
  expect(new Set(agent.oauth_config.scopes.bot)).toEqual(scopesFor(all));
  expect(new Set(manifest.oauth_config.scopes.bot)).toEqual(scopesFor(NEEDS));
});

test('a request URL replaces Socket Mode everywhere', () => {
  const url = 'https://skein.example/slack/events';
  const { features, settings } = slackManifest({ shortcuts: [{ name: 'deploy', description: '' }], requestUrl: url });
  expect(features.slash_commands).toMatchObject([
    { command: '/skein', url },
    { command: '/deploy', url, description: 'Run deploy' },
  ]);
  const endpoint = { request_url: url };
  expect(settings).toMatchObject({
    socket_mode_enabled: false,
    event_subscriptions: endpoint,
    interactivity: { ...endpoint, message_menu_options_url: url },
  });
});

test('a name that Slack would refuse is explained', () => {
  expect(() => slackManifest({ shortcuts: [{ name: 'Two words', description: 'd' }] })).toThrow('lowercase');
});
