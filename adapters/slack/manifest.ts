import { type AppNeeds, clip, InputError, type Variables } from '../../src/chat/port.ts';

const CONVERSATIONS = ['channels', 'groups', 'im', 'mpim'];
const MAX_COMMANDS = 50;
const EVENTS_PATH = '/slack/events';

export const SCOPES = [
  'app_mentions:read',
  'chat:write',
  'commands',
  'files:read',
  'files:write',
  'usergroups:read',
  'users:read',
  ...CONVERSATIONS.flatMap((kind) => [`${kind}:history`, `${kind}:read`]),
].sort();

/** Held only by an app that is declared an agent. */
export const AGENT_SCOPE = 'assistant:write';

/** Asked for only where a recipe reads `requester.email`, or a group's tool gives addresses. */
export const EMAIL_SCOPE = 'users:read.email';

const EVENTS = ['app_mention', ...CONVERSATIONS.map((kind) => `message.${kind}`)];
const DESCRIPTION = 'An agent for your team, with tools, recipes and approvals';

type Shortcut = AppNeeds['shortcuts'][number];

export interface ManifestOptions extends AppNeeds {
  /** The public URL of `/slack/events`. Without it the app uses Socket Mode. */
  requestUrl?: string;
  /** Declares the app an agent, which has Slack's own status and stop control. */
  agent?: boolean;
}

/** As at start, an app token selects Socket Mode even beside a signing secret. */
function publicAddress(variable: Variables): string | undefined {
  if (variable('SLACK_APP_TOKEN') || !variable('SLACK_SIGNING_SECRET')) return undefined;
  const address = variable('SKEIN_PUBLIC_URL');
  if (address) return address;
  throw new InputError("Slack over HTTP needs Skein's public address. Set SKEIN_PUBLIC_URL.");
}

/** Where Slack is to send its events, unless it uses Socket Mode. */
export function requestUrlOf(variable: Variables, address = publicAddress(variable)): string | undefined {
  if (address === undefined) return undefined;
  const url = URL.parse(address);
  if (url?.protocol !== 'https:') throw new InputError(`Slack cannot call "${address}". Give an https:// URL.`);
  const base = url.origin + url.pathname.replace(/\/+$/, '');
  return base.endsWith(EVENTS_PATH) ? base : base + EVENTS_PATH;
}

function slashCommand({ name, description }: Shortcut, usage: string, url: string | undefined) {
  if (!/^[a-z0-9_-]{1,31}$/.test(name)) {
    throw new InputError(`"${name}" cannot be a Slack command. Use at most 31 lowercase letters, digits, - and _.`);
  }
  return {
    command: `/${name}`,
    ...(url && { url }),
    description: clip(description || `Run ${name}`, 100),
    usage_hint: usage,
    // Mentions then arrive as ids, as they do in a message.
    should_escape: true,
  };
}

export function slackManifest({ shortcuts, requestUrl, agent, email }: ManifestOptions) {
  if (shortcuts.length >= MAX_COMMANDS) {
    throw new InputError(`A Slack app has at most ${MAX_COMMANDS} commands. List fewer under commands: in skein.yaml.`);
  }
  const skein = { name: 'skein', description: 'Run a recipe, or see what Skein can do' };
  const endpoint = requestUrl ? { request_url: requestUrl } : {};
  return {
    display_information: { name: 'Skein', description: DESCRIPTION },
    features: {
      bot_user: { display_name: 'Skein', always_online: true },
      app_home: { home_tab_enabled: false, messages_tab_enabled: true, messages_tab_read_only_enabled: false },
      ...(agent && { agent_view: { agent_description: DESCRIPTION } }),
      slash_commands: [
        slashCommand(skein, 'help | recipes | RECIPE [arguments]', requestUrl),
        ...shortcuts.map((shortcut) => slashCommand(shortcut, '[arguments]', requestUrl)),
      ],
    },
    oauth_config: { scopes: { bot: [SCOPES, agent ? AGENT_SCOPE : [], email ? EMAIL_SCOPE : []].flat().sort() } },
    settings: {
      event_subscriptions: {
        ...endpoint,
        bot_events: agent ? [...EVENTS, 'agent_session_stopped'] : EVENTS,
      },
      interactivity: { is_enabled: true, ...endpoint, ...(requestUrl && { message_menu_options_url: requestUrl }) },
      socket_mode_enabled: !requestUrl,
      org_deploy_enabled: false,
      token_rotation_enabled: false,
    },
  };
}

/** The page that creates the app, with this manifest filled in. */
export function creationLink(options: ManifestOptions): string {
  const manifest = encodeURIComponent(JSON.stringify(slackManifest(options)));
  return `https://api.slack.com/apps?new_app=1&manifest_json=${manifest}`;
}
