/** The bot's scopes, each with what fails without it. */
export const SCOPES: Record<string, string> = {
  'chat:write': 'post',
  'channels:read': 'list public channels',
  'groups:read': 'list private channels',
  'im:read': 'list DMs',
  'mpim:read': 'list group DMs',
  'channels:history': 'hear public channels',
  'groups:history': 'hear private channels',
  'im:history': 'hear DMs',
  'mpim:history': 'hear group DMs',
  'users:read': "tell the workspace's members from strangers",
  'files:read': 'read files',
  'files:write': 'post files',
  'reactions:read': 'see reactions',
  'reactions:write': 'acknowledge a message',
};

/** Each of these may change the channels that the bot is in, or their names. */
export const CHANNEL_EVENTS = [
  'member_joined_channel',
  ...['channel', 'group'].flatMap((kind) =>
    ['left', 'rename', 'archive', 'unarchive', 'deleted'].map((change) => `${kind}_${change}`),
  ),
];

export const TOKEN_EVENTS = ['tokens_revoked', 'app_uninstalled'];

const EVENTS = [
  ...['channels', 'groups', 'im', 'mpim'].map((kind) => `message.${kind}`),
  'reaction_added',
  'reaction_removed',
  'user_change',
  ...CHANNEL_EVENTS,
  ...TOKEN_EVENTS,
];

/** Each workspace makes its own app from this, since Slack lets a distributed one read history only very slowly. */
export const MANIFEST = {
  display_information: { name: 'Sayso' },
  features: {
    bot_user: { display_name: 'sayso', always_online: true },
    app_home: { messages_tab_enabled: true, messages_tab_read_only_enabled: false },
  },
  oauth_config: { scopes: { bot: Object.keys(SCOPES) } },
  settings: {
    socket_mode_enabled: true,
    interactivity: { is_enabled: true },
    event_subscriptions: { bot_events: EVENTS },
  },
};
