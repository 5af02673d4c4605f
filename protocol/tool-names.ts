export const BUILT_IN_NAMES: readonly string[] = [
  'skip_reply',
  'think',
  'sleep',
  'channel_list',
  'channel_open',
  'channel_close',
  'channel_history',
  'channel_publish',
  'channel_acknowledge',
  'drafts',
  'code_execution',
  'schedule',
  'agent_ask',
  'tune_out',
];

/** A name in the characters that every provider takes. */
export const asOffered = (name: string): string => name.replace(/[^\w-]/g, '_');
