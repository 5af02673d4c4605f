import type { ToolSpec } from '../../protocol/messages.ts';

/** A fork reaches only its home, so it has no use for these, nor for any argument that names a place. */
const UNSHOWN = ['channel_list', 'channel_close'];

/** The arguments that a fork's model is shown, each with what is said of it. */
const BRIEF = new Map<string, { description?: string; shown: Record<string, string> }>([
  ['skip_reply', { shown: { reason: '' } }],
  ['sleep', { shown: { seconds: '', announce: '', message: '' } }],
  ['channel_history', { shown: { limit: '', beforeMessageId: '' } }],
  [
    'channel_publish',
    { description: 'Post a message.', shown: { content: '', replyTo: '', files: 'Ids from tools.' } },
  ],
  ['channel_acknowledge', { description: 'React to a message with an emoji.', shown: { messageId: '', value: '' } }],
  [
    'drafts',
    { description: 'Your text that was not posted.', shown: { action: '', draftIds: '', confirmDuplicate: '' } },
  ],
]);

/**
 * Forks are the default, and every request pays for its tools, so a fork is shown a brief form of each built-in one.
 * A call that uses more than was shown still runs.
 */
export function specInFork(spec: ToolSpec): ToolSpec | [] {
  if (UNSHOWN.includes(spec.name)) return [];
  const { description = spec.description, shown } = BRIEF.get(spec.name) ?? {};
  if (!shown) return spec;
  const whole = spec.inputSchema.properties as Record<string, Record<string, unknown>>;
  const properties = Object.entries(shown).map(([name, said]) => {
    const { type, enum: values, items } = whole[name]!;
    return [name, { type, enum: values, items, description: said || undefined }] as const;
  });
  return { ...spec, description, inputSchema: { ...spec.inputSchema, properties: Object.fromEntries(properties) } };
}
